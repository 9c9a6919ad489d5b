"""The per-user cache, and the tools that fill it."""

import fcntl
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from regression.runner import CACHE


class SetupFailed(Exception):
    """A package cannot be had, or a source does not build."""


def tool(*command: str | Path, folder: Path | None = None) -> str:
    """Returns the standard output of a command that must succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    except OSError as error:
        raise SetupFailed(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise SetupFailed(f"{shlex.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cached(name: str, fill: Callable[[Path], None], doing: str, may_fill: bool = True) -> Path:
    """That folder of the cache. If it is missing, `fill` gets it empty."""
    folder = CACHE / name
    if (folder / "complete").exists():
        return folder
    if not may_fill:
        raise SetupFailed(f"{folder} is missing; run the command without --no-install")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            print(f"{doing} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / "complete").touch()
    return folder
