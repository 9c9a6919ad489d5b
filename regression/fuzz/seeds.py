"""Makes each fuzzer's first inputs from small models, programs and firmware."""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path

from regression.conformance import DEBIAN_DATA
from regression.linux.messages import fuzzer_seeds
from regression.mutation import COMMAND_SECTION
from regression.random_graphs.trial import random_trial
from regression.runner import EXAMPLE, ROOT, Vnpu, build_folder

_RANDOM_MODELS = 60
_RANDOM_PROGRAMS = 24
_HANDWRITTEN = ROOT / "examples/assembly/product.s"


def _program_files(folder: Path) -> Iterator[Path]:
    vnpu = Vnpu(folder)
    program = folder / "program.vnpu"
    vnpu.succeed("asm", _HANDWRITTEN, "-o", program)
    yield program
    for seed in range(_RANDOM_PROGRAMS):
        model = random_trial(seed).case.save(folder / "model.onnx")
        vnpu.succeed("compile", model, "-o", program)
        yield program


def _models(folder: Path) -> Iterator[bytes]:
    yield EXAMPLE.read_bytes()
    for seed in range(_RANDOM_MODELS):
        case = random_trial(seed).case
        yield case.save(folder / "model.onnx", weights_file=f"{seed}.data").read_bytes()
    for model in sorted(DEBIAN_DATA.glob("*/*/model.onnx")):
        yield model.read_bytes()


def _programs(folder: Path) -> Iterator[bytes]:
    for program in _program_files(folder):
        yield program.read_bytes()


def _texts(folder: Path) -> Iterator[bytes]:
    yield _HANDWRITTEN.read_bytes()
    yield b'.data hex="00ff" words=[1,-2] repeat=3\n.raw hex="01000000"\n'
    for program in _program_files(folder):
        yield Vnpu(folder).succeed("disasm", program, "--no-constants").encode()


def _command_streams(folder: Path) -> Iterator[bytes]:
    for program in _programs(folder):
        offset, length = struct.unpack_from("<QQ", program, COMMAND_SECTION)
        yield program[offset : offset + length]


def _firmware(_folder: Path) -> Iterator[bytes]:
    for elf in sorted(build_folder().glob("firmware/*.elf")):
        yield elf.read_bytes()


# By target. Each takes a folder for its scratch files.
SEEDS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "importer": _models,
    "backend": _models,
    "assembler": _texts,
    "program": _programs,
    "decoder": _command_streams,
    "elf": _firmware,
    "messages": lambda _folder: iter(fuzzer_seeds()),
}
