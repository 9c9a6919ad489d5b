"""What the long runs over the zoo share: their arguments, and how they end."""

import argparse
import resource
import sys
from collections.abc import Sequence
from typing import NoReturn

from regression.runner import executable
from regression.zoo import catalogue


def require_networks(parser: argparse.ArgumentParser, names: list[str]) -> list[catalogue.Network]:
    """Ends with a usage error unless their files and the executable are there."""
    try:
        networks = catalogue.select(names)
        catalogue.require_files(networks)
        executable()
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    return networks


def parse_models(
    parser: argparse.ArgumentParser,
) -> tuple[argparse.Namespace, list[tuple[catalogue.Network, str]]]:
    """Parses the command line. Returns it, and each chosen network with each chosen precision."""
    parser.add_argument("networks", nargs="*", help=catalogue.SELECTION_HELP)
    parser.add_argument("--precision", choices=catalogue.PRECISIONS, help="default: both")
    arguments = parser.parse_args()
    networks = require_networks(parser, arguments.networks)
    precisions = [arguments.precision] if arguments.precision else catalogue.PRECISIONS
    return arguments, [
        (network, precision)
        for network in networks
        for precision in precisions
        if precision in network.precisions
    ]


def children_seconds() -> float:
    """The processor time of the commands that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def finish(faults: Sequence[str]) -> NoReturn:
    print()
    for fault in faults:
        print(f"FAILED: {fault}")
    print(f"Failed checks: {len(faults)}." if faults else "All checks passed.")
    sys.exit(1 if faults else 0)
