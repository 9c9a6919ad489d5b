"""Builds a driver and programs for the guest. The results are cached by their sources."""

import contextlib
import hashlib
import lzma
import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from regression.linux.cache import SetupFailed, cached, tool
from regression.linux.packages import Kernel
from regression.runner import CACHE, ROOT, build_folder

LINUX = ROOT / "firmware/linux"
DRIVER = LINUX / "driver"

_KEPT_BUILDS = 24
_FUNCTION = re.compile(r"^([0-9a-f]+) .{6}F (\S+)\s+([0-9a-f]+) (\S+)$", re.MULTILINE)


def _include_roots() -> list[Path]:
    return [ROOT, build_folder() / "generated"]


def include_links(build: Path) -> dict[Path, Path]:
    """The link in a module's build to each include root, whose path make would split at a space."""
    return {build / f".include-{index}": root for index, root in enumerate(_include_roots())}


def _sources_in(folder: Path) -> list[Path]:
    """Without what an earlier build there has left."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and (path.suffix in (".c", ".h", ".S") or path.name in ("Kbuild", "Makefile"))
        and not path.name.endswith(".mod.c")
    )


def _digest(own_sources: Iterable[Path], context: str) -> str:
    """Of those files, and of all that they may include from the project."""
    shared = [
        *_sources_in(ROOT / "firmware/driver"),
        *_sources_in(ROOT / "firmware/runtime"),
        *_sources_in(LINUX / "include"),
        *_sources_in(ROOT / "spec"),
        *_sources_in(_include_roots()[1] / "spec"),
        Path(__file__),
    ]
    digest = hashlib.sha256(context.encode())
    for path in [*own_sources, *shared]:
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _built(digest: str, source: Path, build: Callable[[Path], None]) -> Path:
    """The folder of that build. Those that have been unused for longest are removed."""
    folder = cached(f"linux-builds/{digest}", build, f"Building {source}")
    os.utime(folder)
    with contextlib.suppress(FileNotFoundError):  # another script may be doing the same
        builds = sorted(filter(Path.is_dir, folder.parent.iterdir()), key=os.path.getmtime)
        for old in builds[:-_KEPT_BUILDS]:
            (old / "complete").unlink(missing_ok=True)
            shutil.rmtree(old)
            Path(f"{old}.lock").unlink()
    return folder


def _module_field(image: bytes, key: str) -> str:
    found = re.search(rb"\0" + key.encode() + rb"=([ -~]*)\0", image)
    return found[1].decode() if found else ""


@dataclass(frozen=True)
class Driver:
    path: Path
    kernel: Kernel

    @property
    def name(self) -> str:
        return _module_field(self.path.read_bytes(), "name")

    def dependencies(self) -> dict[str, bytes]:
        """The kernel's modules that it needs, in the order in which to load them."""
        found: dict[str, bytes] = {}

        def add_those_of(image: bytes) -> None:
            for name in filter(None, _module_field(image, "depends").split(",")):
                if name not in found:
                    needed = lzma.decompress(self.kernel.module(name).read_bytes())
                    add_those_of(needed)
                    found[name] = needed

        add_those_of(self.path.read_bytes())
        return found

    def symbols(self) -> str:
        """A line of SECTION OFFSET TYPE NAME for the start of each function, and for its end."""
        functions = _FUNCTION.findall(tool("objdump", "-t", self.path))
        return "".join(
            f"{section} {int(start, 16)} t {name}\n"
            f"{section} {int(start, 16) + int(size, 16)} e end\n"
            for start, section, size, name in sorted(functions, key=lambda each: each[1])
            if not name.startswith("__pfx_")
        )


def _build_module(source: Path, kernel: Kernel) -> Path:
    sources = _sources_in(source)
    if not any(path.parent == source and path.name in ("Kbuild", "Makefile") for path in sources):
        raise SetupFailed(f"{source} has no Kbuild or Makefile")
    if re.search(r"[\s:%]", str(CACHE.resolve())):
        raise SetupFailed(
            f"Kbuild cannot work in {CACHE}; set XDG_CACHE_HOME to a path without spaces, : or %"
        )

    def build(folder: Path) -> None:
        # Kbuild writes beside the sources, so it gets a copy.
        for path in sources:
            (folder / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / path.relative_to(source))
        links = include_links(folder)
        for link, root in links.items():
            link.symlink_to(root)
        tool(
            *("make", "--silent", f"-j{os.cpu_count()}"),
            *("-f", kernel.common_headers / "Makefile", "-C", kernel.headers, f"M={folder}"),
            f"VNPU_INCLUDES={' '.join(map(str, links))}",
            *("CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"),
        )

    modules = sorted(_built(_digest(sources, kernel.release), source, build).rglob("*.ko"))
    if len(modules) != 1:
        raise SetupFailed(f"{source} must build one module, not {len(modules)}")
    return modules[0]


def driver(source: Path, kernel: Kernel) -> Driver:
    """From a folder with a Kbuild file, or a module that is already built."""
    path = _build_module(source.resolve(), kernel) if source.is_dir() else source.resolve()
    built_for = _module_field(path.read_bytes(), "vermagic").split()
    if not built_for:
        raise SetupFailed(f"{source} is not a kernel module")
    if built_for[0] != kernel.release:
        raise SetupFailed(
            f"{source} was built for Linux {built_for[0]}, but the guest has {kernel.release}; "
            "give --module the folder of its sources"
        )
    return Driver(path, kernel)


def program(source: Path) -> Path:
    """A static executable of that C file's name, with the user-space library."""
    sources: Sequence[Path] = [
        source.resolve(),
        LINUX / "lib/libvnpu.c",
        *sorted((ROOT / "spec/program").glob("*.c")),
    ]

    def build(folder: Path) -> None:
        tool(
            *("gcc-12", "-O2", "-g", "-static", "-Wall", "-Wextra", "-I/usr/include/libdrm"),
            *(["-Wshadow", "-Werror"] if sources[0].is_relative_to(LINUX) else []),
            *(f"-I{root}" for root in _include_roots()),
            *sources,
            *("-o", str(folder / source.stem), "-lm"),
        )

    headers = [*sorted(source.parent.glob("*.h")), LINUX / "lib/libvnpu.h"]
    return _built(_digest([*sources, *headers], "program"), source, build) / source.stem
