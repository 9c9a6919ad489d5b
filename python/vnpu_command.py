"""The commands of the Python package. They do not import it, which would take time."""

import importlib.util
import os
import signal
import sys


def vnpu() -> None:
    package = importlib.util.find_spec("vnpu")
    if package is None or package.origin is None:
        sys.exit("vnpu: error: the package vnpu is missing; install it again")
    # Python ignores these, and the executable would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    executable = package.origin.removesuffix("__init__.py") + "bin/vnpu"
    os.execv(executable, ["vnpu", *sys.argv[1:]])


def vnpu_dask() -> int:
    if not all(map(importlib.util.find_spec, ("distributed", "dask_jobqueue"))):
        print("vnpu-dask: error: Dask is missing; install vnpu[cluster]", file=sys.stderr)
        return 2
    from vnpu_dask.command_line import main

    return main()
