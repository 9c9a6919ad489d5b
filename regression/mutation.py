"""Plants faults in compiled programs, and counts which checker catches each.

    scripts/long-run mutants MODEL.onnx... [--count 1000] [--set KEY=VALUE]

A mutant that neither checker reports is run again under timings that pull the engines apart. If
its outputs ever differ, a checker has missed a real fault.
"""

import argparse
import json
import random
import re
import struct
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from regression import long_run
from regression.runner import ROOT, Argument, Vnpu

ENCODINGS = json.loads((ROOT / "docs/commands.json").read_bytes())["commands"]

# Offsets in the file's header (docs/reference/program-format.md).
CHECKSUM, CHECKED_FROM, PEAK_VTCM, SPILL_BUFFER, COMMAND_SECTION = 12, 16, 88, 112, 200

ADDRESS_FIELDS = {
    "dma.copy": ("source", "destination"),
    "matrix.multiply": ("input", "weights", "parameters", "output"),
    "vector.stream": ("address",),
}
SKEWED_TIMINGS = (
    ("--set", "matrix.clock=10MHz"),
    ("--set", "vector.clock=10MHz"),
    ("--set", "dma.bytes_per_cycle=1"),
    ("--set", "interconnect.latency_cycles=5000", "--jitter", "1"),
)
EQUIVALENT = "survives"
MISSED = "MISSED ORDERING"
_LEAST_CAUGHT_SHARE = 0.99


@dataclass(frozen=True)
class Mutation:
    kind: str
    place: str
    position: int  # in the file
    size: int
    change: Callable[[int], int]

    @property
    def loses_order(self) -> bool:
        return self.kind.endswith("wait")

    def _old_value(self, program: bytes) -> int:
        field = program[self.position : self.position + self.size]
        return int.from_bytes(field, "little", signed=True)

    def alters(self, program: bytes) -> bool:
        return self.change(self._old_value(program)) != self._old_value(program)

    def apply(self, program: bytes) -> bytes:
        image = bytearray(program)
        value = self.change(self._old_value(program)) % 256**self.size
        image[self.position : self.position + self.size] = value.to_bytes(self.size, "little")
        struct.pack_into("<I", image, CHECKSUM, zlib.adler32(image[CHECKED_FROM:]))
        return bytes(image)


def field_mutation(
    kind: str, name: str, field_name: str, start: int, change: Callable[[int], int]
) -> Mutation:
    field = next(each for each in ENCODINGS[name]["fields"] if each["name"] == field_name)
    place = f"{field_name} of the {name} at byte {start} of the file"
    return Mutation(kind, place, start + field["offset"], field["bytes"], change)


def mutations_of(program: bytes, listing: str) -> Iterator[Mutation]:
    (stream,) = struct.unpack_from("<Q", program, COMMAND_SECTION)
    for name, offset in re.findall(r"^  ([a-z.]+) .*; (0x\w+)$", listing, re.MULTILINE):
        start = stream + int(offset, 16)
        if name == "wait":
            yield field_mutation("drop a wait", name, "value", start, lambda _: -(2**40))
            yield field_mutation("weaken a wait", name, "value", start, lambda value: value - 1)
        for field in ADDRESS_FIELDS.get(name, ()):
            yield field_mutation("shift an address", name, field, start, lambda value: value + 128)
        if name == "dma.copy":
            yield field_mutation("shrink a buffer", name, "bytes", start, lambda size: size // 2)
    for position in (PEAK_VTCM, SPILL_BUFFER):
        if any(program[position : position + 8]):
            place = f"byte {position} of the header"
            yield Mutation("shrink a buffer", place, position, 8, lambda size: size // 2)


class Subject:
    """A compiled model, which must pass both checkers, and the outputs that it gives."""

    def __init__(
        self,
        vnpu: Vnpu,
        model: Path,
        options: list[Argument],
        compile_options: Sequence[Argument] = (),
    ) -> None:
        self._vnpu = vnpu
        self._options = options
        self._path = vnpu.folder / "mutant.vnpu"
        vnpu.succeed("compile", model, "-o", self._path, *options, *compile_options)
        vnpu.succeed("verify", self._path, *options)
        self._program = self._path.read_bytes()
        run = vnpu.run(self._path, {}, "--check", *options)
        self._outputs = run.output_bytes
        self.cores = int(run.report["resolved_target"]["cores"])
        listing = vnpu.succeed("disasm", self._path, "--no-constants")
        self._mutations = [
            each for each in mutations_of(self._program, listing) if each.alters(self._program)
        ]

    def sample(self, count: int, seed: int) -> list[Mutation]:
        return random.Random(seed).sample(self._mutations, min(count, len(self._mutations)))

    def judge(self, mutation: Mutation) -> str:
        """Names what catches the mutant. The checkers never look at its outputs."""
        self._path.write_bytes(mutation.apply(self._program))
        verifier = self._status("verify") == 1
        status = self._status("run", "--check")
        if status == 1:
            return "verifier and detector" if verifier else "detector"
        if verifier and mutation.loses_order:
            return MISSED
        if status != 0:
            return "verifier and device" if verifier else "device"
        if verifier:
            return "verifier"
        for timing in SKEWED_TIMINGS if mutation.loses_order else ((),):
            run = self._vnpu.run(self._path, {}, *self._options, *timing)
            if run.output_bytes != self._outputs:
                return MISSED if mutation.loses_order else "only the outputs differ"
        return EQUIVALENT

    def _status(self, subcommand: str, *options: Argument) -> int:
        done = self._vnpu.call(subcommand, self._path, *self._options, *options)
        if done.returncode not in (0, 1, 3):
            raise RuntimeError(f"{subcommand} ended with status {done.returncode}: {done.stderr}")
        return done.returncode


def _print_tally(tally: Counter[tuple[str, str]]) -> None:
    verdicts = sorted({verdict for _, verdict in tally} | {EQUIVALENT}, reverse=True)
    long_run.print_header("mutation", *verdicts)
    for kind in sorted({kind for kind, _ in tally}):
        long_run.print_row(kind, *(str(tally[kind, verdict]) for verdict in verdicts))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/long-run mutants", description="Plant faults in compiled programs."
    )
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=1000, help="mutants in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if arguments.count < len(arguments.models):
        parser.error("--count must be at least the number of models")
    options = [word for setting in arguments.set for word in ("--set", setting)]
    tally: Counter[tuple[str, str]] = Counter()
    has_spare_waits = False
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            subject = Subject(Vnpu(Path(folder)), model, options)
            has_spare_waits |= subject.cores > 1
            for mutation in subject.sample(
                arguments.count // len(arguments.models), arguments.seed
            ):
                verdict = subject.judge(mutation)
                tally[mutation.kind, verdict] += 1
                if verdict in (EQUIVALENT, MISSED):
                    print(f"{model.name}: {mutation.kind}, {mutation.place}: {verdict}", flush=True)
    _print_tally(tally)
    verdicts = Counter(verdict for _, verdict in tally.elements())
    caught = tally.total() - verdicts[EQUIVALENT] - verdicts[MISSED]
    print(f"\n{caught} of {tally.total()} are caught.")
    faults = [f"the checkers miss {verdicts[MISSED]} lost orderings"] if verdicts[MISSED] else []
    # The compiler trims waits only on one core. Dropping a spare wait is no fault to be caught.
    if not has_spare_waits and caught < _LEAST_CAUGHT_SHARE * tally.total():
        faults.append(f"fewer than {_LEAST_CAUGHT_SHARE:.0%} are caught")
    long_run.finish(faults)


if __name__ == "__main__":
    main()
