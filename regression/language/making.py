"""The command line of the scripts that make language models."""

import argparse
from collections.abc import Callable
from pathlib import Path

from regression.files import staged
from regression.language import catalogue


def make_chosen(
    parser: argparse.ArgumentParser, known: list[str], make: Callable[[str, Path], None]
) -> None:
    """Has `make` fill the folder of each named model that is missing, and prints every folder."""
    parser.add_argument("models", nargs="*", help=f"default: all of {', '.join(known)}")
    names = parser.parse_args().models or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"unknown model {unknown[0]}; choose from {', '.join(known)}")
    for name in names:
        folder = catalogue.folder(name)
        if not folder.is_dir():
            with staged(folder) as scratch:
                scratch.mkdir()
                make(name, scratch)
        print(folder)
