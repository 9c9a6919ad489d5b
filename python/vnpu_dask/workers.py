"""Keeps a run supplied with workers, and ends it when none can come."""

import getpass
import itertools
import math
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any

from dask_jobqueue import JobQueueCluster, SLURMCluster
from dask_jobqueue.core import Job
from distributed import Client, Scheduler, SchedulerPlugin

_RESTART_S = 5  # within which a job's nanny brings its worker back
_QUEUE_POLL_S = 3
_BLIND_WAIT_S = 120
# Dask fails a case once four workers have died of it, so this must be more.
_FRUITLESS_ROUNDS = 5


class NoWorkers(RuntimeError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"no worker can come: {cause}\nThe same command resumes the run.")


class Patience:
    """Gives up on a cluster that has had no worker for `wait_s`."""

    def __init__(self, client: Client, wait_s: float) -> None:
        self._client = client
        self._wait_s = wait_s
        self._last_worker = time.monotonic()

    def __call__(self, _cases_done: int) -> None:
        if self._client.nthreads():
            self._last_worker = time.monotonic()
        elif time.monotonic() - self._last_worker > self._wait_s:
            raise NoWorkers(f"none has been connected for {self._wait_s:g} s, the limit of --wait")


class _Roll(SchedulerPlugin):
    """By its name, when each worker left; infinity while it is connected."""

    def __init__(self) -> None:
        self.left_at: dict[str, float] = {}
        self._names: dict[str, str] = {}

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        self._names[worker] = name = str(scheduler.workers[worker].name)
        self.left_at[name] = math.inf

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        name = self._names.pop(worker, None)
        if name is not None and name not in self._names.values():
            self.left_at[name] = time.monotonic()


@dataclass
class _Submission:
    job: Job
    heard_of_at: float  # from the batch system


class BatchJobs:
    """`count` jobs of a batch system, each of which is replaced when it ends."""

    def __init__(self, cluster: JobQueueCluster, count: int, wait_s: float | None) -> None:
        self._cluster = cluster
        self._count = count
        self._blind_wait_s = wait_s or _BLIND_WAIT_S
        self._roll = _Roll()
        self._jobs: dict[str, _Submission] = {}
        self._numbers = itertools.count()
        self._polled_at = time.monotonic()
        self._cases_done = 0
        self._fruitless = 0  # jobs that have ended since a case last finished
        self._any_connected = False  # of those

    def __enter__(self) -> "BatchJobs":
        self._cluster.sync(self._watch_scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self._jobs):
            self._cancel(name)

    def submit(self) -> None:
        """Brings the jobs up to their count. Raises RuntimeError if one is refused."""
        while len(self._jobs) < self._count:
            name = f"vnpu-{next(self._numbers)}"
            self._jobs[name] = _Submission(self._cluster.sync(self._start, name), time.monotonic())

    def __call__(self, cases_done: int) -> None:
        if cases_done > self._cases_done:
            self._cases_done, self._fruitless, self._any_connected = cases_done, 0, False
        now = time.monotonic()
        for name, left_at in self._roll.left_at.copy().items():
            if name in self._jobs and now - left_at > _RESTART_S:
                self._any_connected = True
                self._drop(name, "has ended")
        if now - self._polled_at > _QUEUE_POLL_S:
            self._polled_at = now
            self._drop_those_that_never_came()
            self._replace()

    def _drop_those_that_never_came(self) -> None:
        awaited = [name for name in self._jobs if name not in self._roll.left_at]
        listed = self._listed_jobs() if awaited else None
        now = time.monotonic()
        for name in awaited:
            submission = self._jobs[name]
            if listed is not None and submission.job.job_id in listed:
                submission.heard_of_at = now
            elif listed is not None and name not in self._roll.left_at:
                self._drop(name, "ended before its worker connected")
        if awaited and len(awaited) == len(self._jobs):
            silent_s = now - max(each.heard_of_at for each in self._jobs.values())
            if silent_s > self._blind_wait_s:
                raise NoWorkers(
                    f"none has connected in {silent_s:.0f} s, and {self._queue_command()[0]} does "
                    "not say whether the jobs are still queued; --wait sets how long to wait"
                )

    def _replace(self) -> None:
        if self._fruitless >= _FRUITLESS_ROUNDS * self._count:
            advice = (
                "a case may need a longer --walltime, or more --memory"
                if self._any_connected
                else "no worker connected, so see the jobs' logs, and check --host"
            )
            raise NoWorkers(f"{self._fruitless} jobs ended without finishing a case; {advice}")
        try:
            self.submit()
        except (OSError, RuntimeError, ValueError) as error:
            if not self._jobs:
                raise NoWorkers(f"every job has ended, and a new one is refused. {error}") from None

    def _drop(self, name: str, what: str) -> None:
        print(f"vnpu-dask: job {self._jobs[name].job.job_id} {what}", file=sys.stderr)
        self._fruitless += 1
        self._cancel(name)

    def _cancel(self, name: str) -> None:
        self._cluster.sync(self._jobs.pop(name).job.close)

    def _queue_command(self) -> list[str]:
        if isinstance(self._cluster, SLURMCluster):
            return ["squeue", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]
        return ["bjobs", "-noheader", "-o", "jobid"]

    def _listed_jobs(self) -> set[str] | None:
        """Those that are queued or running. None if the batch system does not answer."""
        try:
            done = subprocess.run(
                self._queue_command(), capture_output=True, text=True, timeout=60, check=False
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        has_answered = done.returncode == 0 or "No unfinished job" in done.stderr
        return set(done.stdout.split()) if has_answered else None

    async def _watch_scheduler(self) -> None:
        self._cluster.scheduler.add_plugin(self._roll)

    async def _start(self, name: str) -> Job:
        scheduler, spec = self._cluster.scheduler, self._cluster.new_spec
        address = scheduler.contact_address or scheduler.address
        job = spec["cls"](address, **{**spec["options"], "name": name})
        await job.start()
        return job
