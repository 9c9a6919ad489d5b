"""One boot of a guest, from its files to its results."""

import argparse
import re
import shlex
import shutil
import sys
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from regression.files import staged
from regression.linux import building, machine, packages
from regression.linux.cache import SetupFailed, tool
from regression.linux.initramfs import write_initramfs
from regression.linux.machine import Machine, MachineFailed

# Levels up to KERN_WARNING, apart from what any module from outside Debian causes.
_WARNING = re.compile(r"^<[0-4]>(?!.*taint(?:s|ing) kernel)(.*)", re.MULTILINE)
_BASE_MEMORY_MIB = 512
# Without lockstep the driver's timeout is in the host's time, in which the model is slow.
_UNSYNCHRONISED_TIMEOUT = "timeout_ms=600000"


def _qemu(arguments: argparse.Namespace) -> Sequence[str]:
    if arguments.qemu:
        return [arguments.qemu]
    if arguments.transport == "vfio-user":
        return packages.newer_qemu(not arguments.no_install)
    version = tool("qemu-system-x86_64", "--version").split()[3]
    if not version.startswith("7.2."):
        raise SetupFailed(f"lockstep needs QEMU 7.2, not {version}; use --transport vfio-user")
    return ["qemu-system-x86_64"]


def files_to_copy(paths: Sequence[Path]) -> dict[str, Path]:
    """By their paths in the guest. A C file is built, and a folder keeps its name."""
    files: dict[str, Path] = {}
    for path in paths:
        if path.is_dir():
            inside = sorted(each for each in path.rglob("*") if each.is_file())
            name = path.resolve().name
            files |= {f"work/{name}/{each.relative_to(path)}": each for each in inside}
        elif not path.exists():
            raise SetupFailed(f"cannot copy {path}: it does not exist")
        elif path.suffix == ".c":
            files[f"bin/{path.stem}"] = building.program(path)
        else:
            files[f"work/{path.name}"] = path
    return files


def _write_gdb_script(path: Path, folder: Path, driver: building.Driver) -> None:
    sections = shlex.quote(str(folder / machine.SECTIONS))
    adding = shlex.quote(f'add-symbol-file "{driver.path}"')
    path.write_text(
        "set architecture i386:x86-64\n"
        f"target remote {folder / machine.GDB_SOCKET}\n"
        "define driver-symbols\n"
        f"  shell echo {adding} $(tail -n 1 {sections}) > {sections}.gdb\n"
        f"  source {folder / machine.SECTIONS}.gdb\n"
        "end\n"
        "driver-symbols\n"
    )


def _read_results(archive: Path, destination: Path) -> tuple[int, list[str]] | None:
    """Unpacks the plain files of /out. Returns the status and the kernel's warnings."""
    try:
        with tarfile.open(archive) as results:
            files = {
                str(Path(member.name)): file.read()
                for member in results
                if member.isfile()
                and not {"/", "//", ".."} & set(Path(member.name).parts)
                and (file := results.extractfile(member))
            }
        status, log = int(files.pop(".status")), files.pop(".log").decode(errors="replace")
    except (OSError, tarfile.TarError, KeyError, ValueError):
        return None
    for name, contents in files.items():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        (destination / name).write_bytes(contents)
    return status, _WARNING.findall(log)


def boot(
    arguments: argparse.Namespace,
    serve_options: Sequence[str],
    folder: Path,
    files: Mapping[str, Path],
    command: str | None,
) -> int:
    """Runs `command`, or a prompt. Leaves the files of the guest's /out in `folder`/out."""
    kernel = packages.kernel(not arguments.no_install)
    driver = building.driver(arguments.module, kernel)
    parameters = list(arguments.module_option)
    if arguments.transport == "vfio-user" and arguments.module == building.DRIVER:
        parameters.insert(0, _UNSYNCHRONISED_TIMEOUT)
    files = {"bin/vnpu-run": building.program(building.LINUX / "lib/vnpu-run.c"), **files}
    write_initramfs(folder / machine.INITRAMFS, driver, parameters, files, command)
    # The archive, its files, and the device's copy of them.
    files_mib = 3 * ((folder / machine.INITRAMFS).stat().st_size >> 20)
    if arguments.gdb:
        _write_gdb_script(arguments.gdb, folder, driver)
    try:
        served = Machine(
            folder=folder,
            kernel=kernel,
            qemu=_qemu(arguments),
            transport=arguments.transport,
            serve_options=serve_options,
            qemu_options=[word for each in arguments.qemu_option for word in shlex.split(each)],
            kernel_options=arguments.kernel_option,
            memory_mib=arguments.memory or _BASE_MEMORY_MIB + files_mib,
            interactive=command is None,
            has_gdb=bool(arguments.gdb),
            time_limit_s=None if command is None or arguments.gdb else arguments.time_limit,
        ).run()
    finally:
        if arguments.gdb:
            arguments.gdb.unlink(missing_ok=True)

    (folder / "out").mkdir()
    results = _read_results(folder / machine.RESULTS, folder / "out")
    if results is None:
        if served != 0:
            raise MachineFailed("vnpu serve has stopped the guest", served)
        raise MachineFailed("the guest ended before its work was done")
    status, warnings = results
    for warning in warnings:
        print(f"kernel warning: {warning}", file=sys.stderr)
    return status or served


def copy_results(folder: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for path in filter(Path.is_file, (folder / "out").rglob("*")):
        with staged(destination / path.relative_to(folder / "out")) as copy:
            shutil.copyfile(path, copy)
