"""--log chooses loggers by pattern, and changes nothing else."""

import re

import pytest

from regression import manual
from regression.runner import EXAMPLE
from regression.tests.helpers import RELEASE

DRIVER = RELEASE / "driver.elf"


def loggers(text):
    return set(re.findall(r"^\[[a-z]+\] \[([\w.]+)\] \[\d+\.\d{3} ns\] ", text, re.MULTILINE))


def test_every_subcommand_has_the_option(vnpu):
    assert all("--log" in options for options in manual.options_by_subcommand(vnpu).values())


def test_a_pattern_chooses_modules_and_the_results_stay(vnpu):
    quiet = vnpu.call("run", EXAMPLE)
    logged = vnpu.call("run", EXAMPLE, "--log", "b?s=trace")
    assert quiet.stderr == ""
    assert {name.rpartition(".")[2] for name in loggers(logged.stderr)} == {"bus"}
    assert re.search("^cycles .*", quiet.stdout, re.MULTILINE)[0] in logged.stdout


def test_a_later_rule_overrides_an_earlier_one(vnpu):
    done = vnpu.call("boot", DRIVER, "--log", "debug", "--log", "bus=off")
    names = {name.rpartition(".")[2] for name in loggers(done.stderr)}
    assert "cpu" in names
    assert "bus" not in names


def test_a_pattern_that_matches_nothing_is_pointed_out(vnpu):
    done = vnpu.call("run", EXAMPLE, "--log", "buss=debug")
    assert done.returncode == 0
    assert "'buss' matched no logger" in done.stderr


@pytest.mark.parametrize(
    ("rule", "cause"),
    [("npu=debg", "did you mean 'debug'"), ("npu", "write PATTERN=LEVEL"), ("=info", "no pattern")],
)
def test_a_bad_rule_names_its_cause(vnpu, rule, cause):
    done = vnpu.call("targets", "--log", rule)
    assert done.returncode == 2
    assert cause in done.stderr
