"""The options that scripts/linux takes on behalf of vnpu's subcommands."""

import argparse
import re
from collections.abc import Sequence

from regression.linux.cache import tool
from regression.runner import executable

_OPTION = re.compile(r"^  (?:-\w,)?(--[a-z-]+)( \S)?", re.MULTILINE)
# The script has its own of these, or gives them to vnpu itself.
_WITHHELD = {
    *("--help", "--output-dir", "--transport"),
    *("--output", "--qmp", "--qtest", "--raw-dir", "--skip-unknown", "--symbols"),
}
_ONLY_FOR_SERVE = {"--json"}


class Forwarding:
    """Adds their options to a parser, and then says what each subcommand was given."""

    def __init__(self, parser: argparse.ArgumentParser, subcommands: Sequence[str]) -> None:
        self._takers: dict[str, list[str]] = {}
        for subcommand in subcommands:
            for name, value in _OPTION.findall(tool(executable(), subcommand, "--help")):
                if name in _WITHHELD or (name in _ONLY_FOR_SERVE and subcommand != "serve"):
                    continue
                if name not in self._takers:
                    action = "append" if value else "store_true"
                    parser.add_argument(name, action=action, dest=name, help=argparse.SUPPRESS)
                self._takers.setdefault(name, []).append(subcommand)

    def words(self, arguments: argparse.Namespace, subcommand: str) -> list[str]:
        words = []
        for name, takers in self._takers.items():
            if subcommand in takers and (given := getattr(arguments, name)):
                words += [name] if given is True else [f"{name}={value}" for value in given]
        return words

    def given_only_for(self, arguments: argparse.Namespace, subcommand: str) -> list[str]:
        """The names of the options that no other subcommand has."""
        own = [name for name, takers in self._takers.items() if takers == [subcommand]]
        return [name for name in own if getattr(arguments, name)]
