"""The vnpu-dask command."""

import argparse
import re
import shutil
import signal
import sys
import sysconfig
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack

import dask.config
from dask.utils import parse_timedelta
from dask_jobqueue import JobQueueCluster, LSFCluster, SLURMCluster
from distributed import Client

from .cases import Watcher, run
from .workers import BatchJobs, Patience

_BAD_INPUT = 2


def _job_count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a count of at least 1")
    return int(text)


def _wall_time(text: str) -> str:
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a wall time such as 04:00:00")
    return text


def _seconds(text: str) -> float:
    try:
        seconds = parse_timedelta(text)
    except (ValueError, KeyError, IndexError):
        seconds = 0
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 90s, 10m or 2h")
    return seconds


def _default_executable() -> str:
    """That of this Python environment need not be on the path."""
    beside = shutil.which("vnpu", path=sysconfig.get_path("scripts"))
    return beside if beside and not shutil.which("vnpu") else "vnpu"


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="vnpu-dask", description="Run `vnpu regress` or `vnpu sweep` on a Dask cluster."
    )
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--scheduler", metavar="ADDRESS", help="of a cluster that is running")
    where.add_argument("--slurm", metavar="JOBS", type=_job_count, help="submit workers to Slurm")
    where.add_argument("--lsf", metavar="JOBS", type=_job_count, help="submit workers to LSF")
    jobs = parser.add_argument_group("with --slurm or --lsf; Dask's jobqueue.yaml has the rest")
    jobs.add_argument("--host", help="this machine's address, for the workers to connect to")
    jobs.add_argument("--cores", type=_job_count, help="of each job; one case runs on each")
    jobs.add_argument("--memory", help="of each job, such as 16GiB")
    jobs.add_argument("--queue", help="the partition or queue")
    jobs.add_argument(
        "--walltime",
        metavar="TIME",
        type=_wall_time,
        help="of each job, which is then replaced: HH:MM:SS for Slurm, HH:MM for LSF",
    )
    parser.add_argument(
        "--wait", metavar="TIME", type=_seconds, help="give up after so long without any worker"
    )
    parser.add_argument(
        "--vnpu", default=_default_executable(), help="the executable, if it is not on the path"
    )
    parser.add_argument("subcommand", choices=("regress", "sweep"))
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="as for vnpu")
    options = parser.parse_args(words)
    if not options.scheduler and not options.host:
        parser.error("--slurm and --lsf need --host: where the scheduler may listen")
    if not shutil.which(options.vnpu):
        parser.error(f"cannot find the executable '{options.vnpu}'; give its path with --vnpu")
    return options


def _start_scheduler(options: argparse.Namespace) -> JobQueueCluster:
    configured = dask.config.get(
        f"jobqueue.{'slurm' if options.slurm else 'lsf'}.worker-extra-args"
    )
    return (SLURMCluster if options.slurm else LSFCluster)(
        cores=options.cores,
        memory=options.memory,
        queue=options.queue,
        walltime=options.walltime,
        processes=1,
        # A worker's status page would otherwise listen on every interface.
        worker_extra_args=["--dashboard-address", "127.0.0.1:0", *(configured or [])],
        scheduler_options={
            "host": options.host,
            "dashboard": False,
            "dashboard_address": f"{options.host}:0",
        },
    )


def main(words: Sequence[str] | None = None) -> int:
    options = _parse(words)
    try:
        with ExitStack() as stack:
            cluster = options.scheduler or stack.enter_context(_start_scheduler(options))
            client = stack.enter_context(Client(cluster))
            watchers: list[Watcher] = [Patience(client, options.wait)] if options.wait else []
            if not options.scheduler:
                count = options.slurm or options.lsf
                jobs = stack.enter_context(BatchJobs(cluster, count, options.wait))
                jobs.submit()
                watchers.append(jobs)
            arguments = [options.subcommand, *options.arguments]
            return run(client, arguments, options.vnpu, watchers=watchers)
    except KeyboardInterrupt:
        print("vnpu-dask: interrupted; the same command resumes", file=sys.stderr)
        return 128 + signal.SIGINT
    except (OSError, RuntimeError, ValueError, CancelledError) as error:
        print(f"vnpu-dask: error: {error}", file=sys.stderr)
        return _BAD_INPUT
