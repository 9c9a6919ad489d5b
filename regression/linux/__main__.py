"""The command line of scripts/linux."""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from regression.linux import building, guest, packages
from regression.linux.cache import SetupFailed
from regression.linux.forwarding import Forwarding
from regression.linux.machine import MachineFailed
from regression.runner import executable

_PROGRAM_MAGIC = b"\x89VNPU\r\n\x1a"
_CAVEAT = re.compile(r"^(?:narrowed|note|warning)\b.*(?:\n +\S.*)*", re.MULTILINE)
# Those whose options each action takes too.
_SUBCOMMANDS = {"run": ("serve", "tensors", "compile"), "shell": ("serve",), "prepare": ()}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _parse() -> tuple[argparse.Namespace, Forwarding]:
    parser = argparse.ArgumentParser(
        prog="scripts/linux", description="Boots Linux with the NPU. See docs/guides/linux.md."
    )
    commands = parser.add_subparsers(dest="action", required=True)
    run = commands.add_parser(
        "run",
        help="run a model through the driver",
        epilog="It also takes --input NAME=FILE and --seed N, and the options of "
        "`vnpu compile` and `vnpu serve`.",
        allow_abbrev=False,
    )
    run.add_argument("model", metavar="MODEL", type=Path, help="an ONNX model or a program")
    run.add_argument("--output-dir", metavar="DIR", type=Path, help="write output_0.npy, ... there")
    shell = commands.add_parser(
        "shell",
        help="give a prompt in the guest",
        epilog="It also takes the options of `vnpu serve`.",
        allow_abbrev=False,
    )
    shell.add_argument("-c", dest="command", help="run this instead, and end with its status")
    shell.add_argument(
        "--copy",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="put a file or folder in /work; a C file is built with the library, into /bin",
    )
    shell.add_argument("--output-dir", metavar="DIR", type=Path, help="gets the files of /out")
    prepare = commands.add_parser("prepare", help="get the kernel, and build the driver")
    for each in (run, shell, prepare):
        each.add_argument("--no-install", action="store_true", help="fail if a package is missing")
        each.add_argument(
            "--module",
            metavar="DIR|FILE.ko",
            type=Path,
            default=building.DRIVER,
            help="your own driver: a folder with a Kbuild file, or a built module",
        )
    for each in (run, shell):
        add = each.add_argument
        for name, metavar, text in (
            ("module", "NAME=VALUE", "a parameter of the driver"),
            ("kernel", "WORD", "for the kernel's command line"),
            ("qemu", "WORDS", "for QEMU, such as --qemu-option='-smp 2'"),
        ):
            add(f"--{name}-option", metavar=metavar, action="append", default=[], help=text)
        add("--transport", choices=("proxy", "vfio-user"), default="proxy", help="default: proxy")
        add("--qemu", metavar="FILE", help="your own qemu-system-x86_64")
        add("--memory", metavar="MIB", type=_positive, help="default: 512, and room for the files")
        add("--gdb", metavar="FILE", type=Path, help="write a script with which gdb attaches")
        add(
            "--time-limit",
            metavar="SECONDS",
            type=_positive,
            default=600,
            help="of the host's time, unless there is a prompt or gdb (default: 600)",
        )
    action = sys.argv[1] if len(sys.argv) > 1 else ""
    # The help needs no vnpu.
    subcommands = () if {"-h", "--help"} & set(sys.argv) else _SUBCOMMANDS.get(action, ())
    forwarding = Forwarding(commands.choices.get(action, parser), subcommands)
    return parser.parse_args(), forwarding


def _vnpu(*arguments: str | Path) -> None:
    """Of its report, shows only what bears on the results."""
    done = subprocess.run([executable(), *arguments], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    for caveat in _CAVEAT.findall(done.stdout.decode(errors="replace")):
        print(caveat, flush=True)


def _run(arguments: argparse.Namespace, forwarding: Forwarding, folder: Path) -> int:
    with arguments.model.open("rb") as file:
        is_program = file.read(len(_PROGRAM_MAGIC)) == _PROGRAM_MAGIC
    shares = {name: forwarding.words(arguments, name) for name in _SUBCOMMANDS["run"]}
    if is_program and (idle := forwarding.given_only_for(arguments, "compile")):
        raise SetupFailed(f"{idle[0]} is for the compiler, but {arguments.model} is a program")
    if arguments.output_dir and "--mode=timing" in shares["serve"]:
        raise SetupFailed("--mode timing computes no values for --output-dir")
    program = arguments.model if is_program else folder / "model.vnpu"
    if not is_program:
        _vnpu("compile", arguments.model, "-o", program, *shares["compile"])
        shares["tensors"].append("--skip-unknown")  # the compiler has checked the names
    _vnpu("tensors", program, "--raw-dir", folder / "in", *shares["tensors"])
    files = {"work/model.vnpu": program, **guest.files_to_copy([folder / "in"])}
    command = "vnpu-run -i in -o /out model.vnpu"
    status = guest.boot(arguments, shares["serve"], folder, files, command)
    if arguments.output_dir and (folder / "out/output_0.raw").exists():
        _vnpu("tensors", program, "--raw-dir", folder / "out", "--output-dir", arguments.output_dir)
    return status


def _shell(arguments: argparse.Namespace, forwarding: Forwarding, folder: Path) -> int:
    options = forwarding.words(arguments, "serve")
    files = guest.files_to_copy(arguments.copy)
    status = guest.boot(arguments, options, folder, files, arguments.command)
    if arguments.output_dir:
        guest.copy_results(folder, arguments.output_dir)
    return status


def _prepare(arguments: argparse.Namespace, _forwarding: Forwarding, _folder: Path) -> int:
    kernel = packages.kernel(not arguments.no_install)
    print(f"kernel: {kernel.image}\nheaders: {kernel.headers}")
    print(f"driver: {building.driver(arguments.module, kernel).path}")
    print(f"program: {building.program(building.LINUX / 'lib/vnpu-run.c')}")
    return 0


def main() -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda caught, _frame: sys.exit(128 + caught))
    try:
        arguments, forwarding = _parse()
        action = {"run": _run, "shell": _shell, "prepare": _prepare}[arguments.action]
        with tempfile.TemporaryDirectory(prefix="vnpu-") as folder:
            return action(arguments, forwarding, Path(folder))
    except (SetupFailed, OSError, MachineFailed) as error:
        print(f"scripts/linux: {error}", file=sys.stderr)
        return error.status if isinstance(error, MachineFailed) else 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
