"""The manual's commands run, and what it names exists. See docs/internals/testing.md."""

import re

import pytest

from regression import manual
from regression.runner import EXAMPLE, ROOT, Vnpu

TEXTS = {path: path.read_text(encoding="utf-8") for path in manual.PAGES}
WITH_COMMANDS = [
    path
    for path, text in TEXTS.items()
    if any(block.kind in ("sh", "console") for block in manual.blocks(text))
]


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    return manual.options_by_subcommand(Vnpu(tmp_path_factory.mktemp("help")))


@pytest.mark.parametrize("path", WITH_COMMANDS, ids=lambda path: path.name)
def test_the_commands_of_a_page_do_what_it_shows(tmp_path, path):
    faults = manual.Reader(tmp_path).faults(TEXTS[path])
    assert not faults, "\n\n".join(faults)


def test_the_conclusions_of_the_tutorial_hold(vnpu):
    """Its listings are compared without their numbers, on which its prose depends."""

    def timed(*settings):
        options = [word for setting in settings for word in ("--set", setting)]
        return vnpu.report("run", EXAMPLE, "--target", "edge16", "--mode", "timing", *options)

    plain, small = timed(), timed("vtcm.size=32KiB")
    assert 1.5 < small["cycles"] / plain["cycles"] < 2.5
    assert (small["bound_by"], small["memory"]["fits"]) == ("ddr", False)
    assert timed("vtcm.size=64KiB")["memory"]["fits"]
    assert plain["bound_by"] == "matrix"
    assert max(plain["layers"], key=lambda layer: layer["cycles"])["name"] == "Conv_5"
    assert timed("matrix.clock=2GHz")["cycles"] < timed("ddr.channels=2")["cycles"]


def test_what_the_pages_name_exists(options):
    faults = [
        f"{path.name}: {fault}"
        for path, text in TEXTS.items()
        for fault in (
            *manual.unknown_commands(text, options),
            *manual.broken_links(text, path),
            *manual.stale_listings(text),
        )
    ]
    assert not faults, "\n".join(faults)


def test_every_page_is_in_the_index():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link.partition("#")[0] for link in manual.links(TEXTS[index])}
    assert [path for path in TEXTS if path not in {*listed, index, ROOT / "README.md"}] == []


def test_every_file_of_tests_is_described():
    page = TEXTS[ROOT / "docs/internals/testing.md"]
    files = {path.name for path in (ROOT / "regression/tests").glob("test_*.py")}
    assert set(re.findall(r"`(test_\w+\.py)`", page)) == files


def test_every_subcommand_and_option_is_documented(options):
    table = TEXTS[ROOT / "docs/reference/command-line.md"]
    assert [name for name in options if f"`vnpu {name}" not in table] == []
    named = set(re.findall(r"--[a-z-]+", " ".join(TEXTS.values())))
    assert set().union(*options.values()) - named == set()


def test_a_wrong_page_is_caught(tmp_path, options):
    reader = manual.Reader(tmp_path)
    right = (
        "```sh\nvnpu inspect model.onnx  # status 2\n```\n"
        "```console\n$ vnpu --version\nvnpu 9.9\n```\n"
    )
    assert reader.faults(right) == []
    for part, wrong in [("# status 2", ""), ("status 2", "status 1"), ("9.9", "9.9 beta")]:
        assert len(reader.faults(right.replace(part, wrong))) == 1

    page = "`vnpu fly`, [a](targets.md#none)\n```sh by-hand\nvnpu run --fast && scripts/none\n```"
    assert manual.unknown_commands(page, options) == ["vnpu run --fast", "scripts/none", "vnpu fly"]
    assert manual.broken_links(page, ROOT / "docs/reference/page.md") == ["targets.md#none"]
    guide = TEXTS[ROOT / "docs/guides/programmers-guide.md"]
    assert len(manual.stale_listings(guide.replace("CONTROL, 0", "CONTROL, 1"))) == 1
