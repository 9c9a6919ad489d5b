"""Runs libFuzzer targets in turn. scripts/fuzz builds them and starts this."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from regression.fuzz.seeds import SEEDS
from regression.runner import ROOT

_BUILD = ROOT / "build/fuzz"
_LONGEST_INPUT_BYTES = 32768
_LIMITS = (f"-max_len={_LONGEST_INPUT_BYTES}", "-timeout=60", "-rss_limit_mb=4096")


def _sow(target: str, corpus: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds = [each for each in SEEDS[target](Path(scratch)) if len(each) <= _LONGEST_INPUT_BYTES]
    if not seeds:
        sys.exit(f"there are no seeds for {target}; run scripts/test, which builds the firmware")
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (corpus / f"seed-{index}").write_bytes(seed)


def _fuzz(target: str, seconds: int) -> bool:
    """Prints how the run went, and returns whether it was clean."""
    folder = _BUILD / "runs" / target
    _sow(target, folder / "corpus")
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={folder}/", "-print_final_stats=1"]
    command = [f"{_BUILD}/bin/fuzz_{target}", *_LIMITS, *options, f"{folder}/corpus"]
    log = folder / "log.txt"
    started = time.monotonic()
    with log.open("wb") as output:
        status = subprocess.run(command, stdout=output, stderr=output, check=False).returncode
    executions = re.search(rb"number_of_executed_units: (\d+)", log.read_bytes())
    print(
        f"{target}: {time.monotonic() - started:.0f} s,",
        f"{int(executions[1]) if executions else 0:,} executions,",
        "no finding" if status == 0 else f"a finding; see {log}",
        flush=True,
    )
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("targets", nargs="+", choices=SEEDS)
    parser.add_argument("--seconds", type=int, required=True)
    arguments = parser.parse_args()
    clean = [_fuzz(target, arguments.seconds) for target in arguments.targets]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
