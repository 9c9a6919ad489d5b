"""Starts `vnpu serve` and QEMU, and sees that neither outlives the other."""

import contextlib
import json
import signal
import socket
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from regression.linux.packages import Kernel
from regression.runner import executable

# Files in the machine's folder. The guest writes the last three, through its virtio ports.
INITRAMFS = "initramfs"
DEVICE, GDB_SOCKET = "device", "gdb"
SYMBOLS, SECTIONS, RESULTS = "symbols", "sections", "results.tar"

_GRACE_S = 20


class MachineFailed(Exception):
    """The guest did not run to its end."""

    def __init__(self, message: str, status: int = 3) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Machine:
    folder: Path
    kernel: Kernel
    qemu: Sequence[str]
    transport: str
    serve_options: Sequence[str]
    qemu_options: Sequence[str]
    kernel_options: Sequence[str]
    memory_mib: int
    interactive: bool
    has_gdb: bool
    time_limit_s: float | None

    def run(self) -> int:
        """Returns the status of `vnpu serve`, once the guest has switched off."""
        with contextlib.ExitStack() as stack:
            if self.interactive and sys.stdin.isatty():  # a QEMU that is killed leaves it raw
                settings = termios.tcgetattr(sys.stdin)
                stack.callback(termios.tcsetattr, sys.stdin, termios.TCSADRAIN, settings)
            server = stack.enter_context(_child(self._serve_command(), stderr=subprocess.PIPE))
            assert server.stderr is not None
            for line in server.stderr:
                if line.startswith(b"vnpu: waiting for QEMU"):
                    break
                sys.stderr.buffer.write(line)
            else:
                raise MachineFailed("vnpu serve did not start", max(server.wait(), 2))
            relays = [_relay(server.stderr, sys.stderr)]
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
            with socket.socket(socket.AF_UNIX) as device:
                if self.transport == "proxy":  # it takes a connected socket, and no path
                    device.connect(str(self.folder / DEVICE))
                qemu = stack.enter_context(
                    _child(
                        self._qemu_command(device.fileno()),
                        pass_fds=[device.fileno()],
                        **({} if self.interactive else streams),
                    )
                )
            if qemu.stdout is not None:
                relays.append(_relay(qemu.stdout, sys.stdout))
            try:
                return self._supervise(server, qemu)
            finally:
                stack.close()
                for relay in relays:
                    relay.join()

    def _supervise(self, server: subprocess.Popen[bytes], qemu: subprocess.Popen[bytes]) -> int:
        start = time.monotonic()
        while server.poll() is None and qemu.poll() is None:
            if self.time_limit_s is not None and time.monotonic() - start > self.time_limit_s:
                raise MachineFailed(f"the guest still ran after {self.time_limit_s:g} s")
            time.sleep(0.02)
        if server.returncode is not None and server.returncode < 0:
            raise MachineFailed(f"vnpu serve {_fate(server)}, so the guest was stopped")
        # If QEMU never connected, the server still waits for a client, and this is one.
        with socket.socket(socket.AF_UNIX) as client, contextlib.suppress(OSError):
            client.setblocking(False)
            client.connect(str(self.folder / DEVICE))
        server.wait()  # it may still be writing its reports
        with contextlib.suppress(subprocess.TimeoutExpired):
            qemu.wait(_GRACE_S if server.returncode == 0 else 0.2)
        if qemu.returncode:
            raise MachineFailed(f"QEMU {_fate(qemu)}")
        if server.returncode < 0:
            raise MachineFailed(f"vnpu serve {_fate(server)}")
        return int(server.returncode)

    def _serve_command(self) -> list[str]:
        command = [str(executable()), "serve", f"{self.folder}/{DEVICE}", *self.serve_options]
        command += ["--transport", self.transport]
        if self.transport == "proxy":
            command += ["--qtest", f"{self.folder}/qtest", "--qmp", f"{self.folder}/qmp"]
            command += ["--symbols", f"{self.folder}/{SYMBOLS}"]
        return command

    def _qemu_command(self, device: int) -> list[str]:
        folder = str(self.folder).replace(",", ",,")
        memory = f"{self.memory_mib}M"
        kernel_options = ["console=ttyS0", "quiet", "panic=-1", "nokaslr", "hpet=disable"]
        command = [
            *self.qemu,
            *("-accel", "tcg", "-machine", "q35,memory-backend=ram,sata=off,smbus=off"),
            *("-m", memory, "-object", f"memory-backend-memfd,id=ram,size={memory},share=on"),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-serial", "mon:stdio" if self.interactive else "stdio"),
            *("-kernel", str(self.kernel.image), "-initrd", f"{self.folder}/{INITRAMFS}"),
            *("-append", " ".join([*kernel_options, *self.kernel_options])),
            *self.qemu_options,
            # Without an eventfd QEMU serves the ports at once, and so at the same guest time.
            *("-device", "virtio-serial-pci,addr=4,max_ports=4,ioeventfd=off"),
        ]
        for number, name in enumerate((SYMBOLS, SECTIONS, RESULTS), 1):
            command += ["-chardev", f"file,id=port{number},path={folder}/{name}"]
            command += ["-device", f"virtserialport,chardev=port{number},nr={number}"]
        if self.has_gdb:
            command += ["-gdb", f"unix:{folder}/{GDB_SOCKET},server=on,wait=off"]
        if self.transport == "vfio-user":
            properties = {
                "driver": "vfio-user-pci",
                "addr": "3",
                "socket": {"type": "unix", "path": str(self.folder / DEVICE)},
                "x-no-posted-writes": True,
                "x-msg-timeout": 600_000,
            }
            return [*command, "-device", json.dumps(properties)]
        return [
            *command,
            *("-device", f"x-pci-proxy-dev,id=npu,fd={device},addr=3"),
            *("-chardev", f"socket,id=qtest,path={folder}/qtest"),
            *("-object", "qtest,id=clock,chardev=qtest,log=/dev/null"),
            *("-chardev", f"socket,id=qmp,path={folder}/qmp", "-mon", "qmp,mode=control"),
            # At a prompt, an idle guest should not race through time.
            *("-icount", f"shift=0,sleep={'on' if self.interactive else 'off'}"),
            *("-global", "hpet.msi=on", "-rtc", "clock=vm,base=2026-01-01", "-seed", "1"),
        ]


@contextlib.contextmanager
def _child(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that ends with the block, or with this process, however that ends."""
    process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _relay(source: IO[bytes], destination: TextIO) -> threading.Thread:
    def copy() -> None:
        for line in source:
            with contextlib.suppress(BrokenPipeError):
                destination.buffer.write(line.replace(b"\r\n", b"\n"))
                destination.flush()

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    return thread


def _fate(process: subprocess.Popen[bytes]) -> str:
    if process.returncode < 0:
        return f"was killed by {signal.Signals(-process.returncode).name}"
    return f"ended with status {process.returncode}"
