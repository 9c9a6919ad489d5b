"""The guest's root file system, as a cpio archive that depends on its contents alone."""

import stat
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from regression.linux.building import LINUX, Driver
from regression.linux.cache import tool


class _Archive:
    """The `newc` format of the kernel's Documentation/driver-api/early-userspace."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}

    def add(self, path: str, contents: bytes = b"", mode: int = stat.S_IFREG | 0o755) -> None:
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            self._entries.setdefault(str(folder), (stat.S_IFDIR | 0o755, b""))
        self._entries[path] = (mode, contents)

    def write(self, path: Path) -> None:
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        with path.open("wb") as file:
            for inode, (name, (mode, contents)) in enumerate(entries, 1):
                label = name.encode() + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(contents), 0, 0, 0, 0, len(label), 0)
                header = "070701" + "".join(f"{field:08x}" for field in fields)
                for part in (header.encode() + label, contents):
                    file.write(part)
                    file.write(bytes(-len(part) % 4))


def write_initramfs(
    path: Path,
    driver: Driver,
    parameters: Sequence[str],
    files: Mapping[str, Path],
    command: str | None,
) -> None:
    """`files` are by their paths in the guest, without the leading slash."""
    archive = _Archive()
    for folder in ("dev", "out", "proc", "sys", "tmp", "work"):
        archive.add(folder, mode=stat.S_IFDIR | 0o777)
    for applet in tool(driver.kernel.busybox, "--list").split():
        archive.add(f"bin/{applet}", b"busybox", stat.S_IFLNK | 0o777)
    archive.add("bin/busybox", driver.kernel.busybox.read_bytes())
    archive.add("init", (LINUX / "guest/init").read_bytes())
    archive.add("bin/load-driver", (LINUX / "guest/load-driver").read_bytes())

    dependencies = driver.dependencies()
    for name, image in dependencies.items():
        archive.add(f"driver/{name}.ko", image)
    archive.add("driver/module.ko", driver.path.read_bytes())
    texts = {
        "driver/dependencies": "".join(f"/driver/{name}.ko\n" for name in dependencies),
        "driver/name": f"{driver.name}\n",
        "driver/parameters": " ".join(parameters),
        "driver/symbols": driver.symbols(),
        **({} if command is None else {"command": command}),
    }
    for name, text in texts.items():
        archive.add(name, text.encode())
    for name, source in files.items():
        archive.add(name, source.read_bytes())
    archive.write(path)
