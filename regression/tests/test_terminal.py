"""Progress and Ctrl-C, on a pseudo-terminal."""

import json
import os
import re
import signal
import subprocess

import pexpect
import pytest

from regression.runner import EXAMPLE, executable
from regression.tests.helpers import NO_WATCHDOG, assemble, link_rv32

# Hours of simulation in few commands.
LONG_COPIES = """
.input name=x type=i8 shape=[4194304]
.layer name=copies
.memory peak_vtcm_bytes=4194304
.span layer=0
  load.argument result=r1 index=2
again:
  scalar operation=add result=r2 a=r2 b=1
  dma.copy channel=0 source=r1 destination_space=vtcm bytes=64 rows=65536 planes=1
    source_row_stride=64 destination_row_stride=64
  branch condition=less a=r2 b=20000 distance=again
  end
"""
ERASE = "\r\x1b[K"


@pytest.fixture
def terminal():
    children = []

    def start(*arguments):
        children.append(
            pexpect.spawn(
                str(executable()),
                [str(each) for each in arguments],
                env=os.environ | {"TERM": "xterm"},
                encoding="utf-8",
                timeout=60,
            )
        )
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def press_control_c(child):
    child.sendintr()
    text = child.read()
    child.close()
    assert child.signalstatus == signal.SIGINT
    return text


def test_a_long_run_shows_progress_and_stops_in_good_order(vnpu, terminal, tmp_path):
    program = assemble(vnpu, LONG_COPIES)
    run = ["run", program, "--mode", "timing", "--json", tmp_path / "report.json"]
    with subprocess.Popen([executable(), *run], stderr=subprocess.PIPE, text=True) as piped:
        try:
            child = terminal(*run, "--trace", tmp_path / "trace.json")
            child.expect(re.escape(ERASE) + r"simulating \d+%, \d+ (s|min \d+ s|h \d+ min) left")
        finally:
            piped.send_signal(signal.SIGINT)
        assert piped.stderr.read().startswith("vnpu: interrupted: ")

    text = press_control_c(child)
    assert ERASE + "vnpu: interrupted: " in text
    assert re.search(r"at cycle [\d,]+ of the job:.*dma 0: [^\n]* in layer copies", text, re.DOTALL)
    assert not (tmp_path / "report.json").exists()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any(event.get("cat") == "dma.copy" for event in events)


def test_a_report_starts_on_a_clean_line(terminal):
    assert terminal("estimate", EXAMPLE).read().split(ERASE)[-1].startswith("model ")


def test_control_c_outside_a_simulation_ends_at_once(terminal, tmp_path):
    os.mkfifo(model := tmp_path / "model.onnx")
    child = terminal("compile", model, "-o", tmp_path / "model.vnpu")
    with model.open("wb"):  # returns once vnpu is reading
        assert press_control_c(child).endswith("vnpu: interrupted\r\n")
    assert list(tmp_path.iterdir()) == [model]


def test_control_c_says_where_the_firmware_was(terminal, tmp_path):
    source = """
        store VNPU_UART_BASE, 'A'; store VNPU_UART_BASE, 10
        counting: addi a0, a0, 1; j counting"""
    child = terminal("boot", link_rv32(tmp_path, NO_WATCHDOG + source))
    child.expect("A")
    assert re.search(r"interrupted: .* the CPU is at 0x8", press_control_c(child), re.DOTALL)
