"""Unpacks Debian's packages into the cache, without root and without changing the machine's apt."""

import contextlib
import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from regression.linux.cache import SetupFailed, cached, tool

KERNEL_SERIES = "6.12"
# The first Debian release whose backports have a QEMU with vfio-user-pci.
_NEWER_RELEASE = "trixie"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class _Apt:
    """An apt with lists of its own, for a machine on which nothing is installed."""

    def __init__(self, folder: Path, sources: Sequence[str] = ()) -> None:
        """By default the sources are the machine's."""
        if platform.machine() != "x86_64":
            raise SetupFailed(f"the guest is built on an x86-64 host, not {platform.machine()}")
        self._folder = folder / "apt"
        for part in ("lists/partial", "archives/partial", "no-sources"):
            (self._folder / part).mkdir(parents=True)
        (self._folder / "status").touch()
        settings: dict[str, str | Path] = {
            "Dir::State::Lists": self._folder / "lists",
            "Dir::State::Status": self._folder / "status",
            "Dir::Cache": self._folder,
            "Dir::Cache::Archives": self._folder / "archives",
            "Debug::NoLocking": "true",
            "APT::Install-Recommends": "false",
        }
        if sources:
            (self._folder / "sources.list").write_text("\n".join(sources) + "\n")
            settings["Dir::Etc::SourceList"] = self._folder / "sources.list"
            settings["Dir::Etc::SourceParts"] = self._folder / "no-sources"
        # The machine's hooks would act on its own cache.
        hooks = ("APT::Update::Pre-Invoke", "APT::Update::Post-Invoke")
        (self._folder / "apt.conf").write_text(
            "".join(f"#clear {hook};\n#clear {hook}-Success;\n" for hook in hooks)
            + "".join(f'{key} "{value}";\n' for key, value in settings.items())
        )
        # One unreachable source fails the update, though the others may have all that is needed.
        with contextlib.suppress(SetupFailed):
            self.call("apt-get", "update")

    def call(self, program: str, *arguments: str) -> str:
        configuration = self._folder / "apt.conf"
        return tool(program, "-c", configuration, *arguments, folder=self._folder / "archives")

    def unpack(self, destination: Path) -> None:
        """Unpacks all that was downloaded. Nothing else is left."""
        for package in sorted((self._folder / "archives").glob("*.deb")):
            tool("dpkg-deb", "--extract", package, destination)
        shutil.rmtree(self._folder)


@dataclass(frozen=True)
class Kernel:
    """Debian's kernel with its headers and modules, and busybox."""

    root: Path
    release: str

    @property
    def image(self) -> Path:
        return self.root / f"boot/vmlinuz-{self.release}"

    @property
    def headers(self) -> Path:
        return self.root / f"usr/src/linux-headers-{self.release}"

    @property
    def common_headers(self) -> Path:
        return self.root / f"usr/src/linux-headers-{self.release.removesuffix('amd64')}common"

    @property
    def busybox(self) -> Path:
        return self._find("bin/busybox")

    def module(self, name: str) -> Path:
        modules = self._find(f"lib/modules/{self.release}")
        for line in (modules / "modules.order").read_text().splitlines():
            if Path(line).stem.replace("-", "_") == name.replace("-", "_"):
                return modules / f"{line}.xz"
        raise SetupFailed(f"the driver needs the module {name}, which Linux {self.release} lacks")

    def _find(self, path: str) -> Path:
        """Later releases have moved everything under /usr."""
        return self.root / path if (self.root / path).exists() else self.root / "usr" / path


def _fetch_kernel(folder: Path) -> None:
    apt = _Apt(folder)
    current = f"linux-headers-{KERNEL_SERIES}-amd64"
    try:
        dependencies = apt.call("apt-cache", "depends", current)
    except SetupFailed:
        dependencies = ""
    found = re.search(r"linux-headers-(\d+\.\d+\.\d+\S*)-amd64", dependencies)
    if found is None:
        raise SetupFailed(f"apt has no {current}; Debian 12 has it among its security updates")
    version = found[1]
    apt.call(
        "apt-get",
        "download",
        "busybox-static",
        f"linux-image-{version}-amd64-unsigned",
        f"linux-headers-{version}-amd64",
        f"linux-headers-{version}-common",
        f"linux-kbuild-{version}",
    )
    apt.unpack(folder)
    (folder / "release").write_text(f"{version}-amd64")


def kernel(may_install: bool = True) -> Kernel:
    folder = cached(f"linux-{KERNEL_SERIES}", _fetch_kernel, "Unpacking Linux", may_install)
    return Kernel(folder, (folder / "release").read_text())


def _fetch_newer_qemu(folder: Path) -> None:
    machine = _Apt(folder / "machine")
    mirrors = machine.call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    shutil.rmtree(folder / "machine")
    if not mirrors:
        raise SetupFailed("apt has no Debian mirror from which to take a newer QEMU")
    suites = (_NEWER_RELEASE, f"{_NEWER_RELEASE}-backports")
    mirror = mirrors.split()[0]
    apt = _Apt(folder, [f"deb [signed-by={_KEYRING}] {mirror} {each} main" for each in suites])
    apt.call("apt-get", "install", "--download-only", "--yes", "-t", suites[1], "qemu-system-x86")
    apt.unpack(folder)


def newer_qemu(may_install: bool = True) -> list[str]:
    """The command of a QEMU that has vfio-user-pci. It runs on its own release's libraries."""
    root = cached(f"qemu-{_NEWER_RELEASE}", _fetch_newer_qemu, "Unpacking QEMU", may_install)
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [
        *("env", f"QEMU_MODULE_DIR={libraries}/qemu"),
        *(f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)),
        f"{root}/usr/bin/qemu-system-x86_64",
        *("-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios"),
    ]


def _fetch_checkpatch(folder: Path) -> None:
    apt = _Apt(folder)
    apt.call("apt-get", "download", f"linux-source-{KERNEL_SERIES}")
    apt.unpack(folder)
    files = ("checkpatch.pl", "const_structs.checkpatch", "spelling.txt")
    tool(
        *("tar", "--extract", "--strip-components=2", "--directory", folder, "--file"),
        folder / f"usr/src/linux-source-{KERNEL_SERIES}.tar.xz",
        *(f"linux-source-{KERNEL_SERIES}/scripts/{name}" for name in files),
    )
    shutil.rmtree(folder / "usr")


def checkpatch() -> Path:
    """The kernel's style checker, which Debian ships only with the kernel's source."""
    name = f"checkpatch-{KERNEL_SERIES}"
    return cached(name, _fetch_checkpatch, "Unpacking checkpatch") / "checkpatch.pl"
