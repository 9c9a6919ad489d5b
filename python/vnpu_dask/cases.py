"""vnpu says which cases are left, the workers run them, and vnpu judges the results."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker

PLAN_FORMAT = 1

# Is told how many cases are done, about once a second. It may raise, to end the run.
Watcher = Callable[[int], None]


def run(
    client: Client,
    arguments: Sequence[str],
    vnpu: str | Path = "vnpu",
    *,
    watchers: Sequence[Watcher] = (),
) -> int:
    """Does what `vnpu ARGUMENTS` does, with its cases on the workers. Returns its exit status.

    The workers must see the executable and the suite's files under the same paths as this process.
    """
    command = [str(vnpu), *arguments]
    planned = subprocess.run([*command, "--plan"], stdout=subprocess.PIPE, check=False)
    if planned.returncode != 0:
        return planned.returncode
    plan = json.loads(planned.stdout)
    if plan["plan_format"] != PLAN_FORMAT:
        raise ValueError(
            f"{vnpu} makes plans of format {plan['plan_format']}, but this package reads "
            f"{PLAN_FORMAT}; install the one that came with it"
        )
    _run_cases(client, plan, watchers)
    return subprocess.run(command, check=False).returncode


def _run_cases(client: Client, plan: dict[str, Any], watchers: Sequence[Watcher]) -> None:
    # A function of the standard library, so that the workers need not have this package.
    call = partial(
        subprocess.run,
        cwd=plan["directory"],
        timeout=plan["timeout_s"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    cases = {client.submit(call, case["command"], pure=False): case for case in plan["cases"]}
    for done, future in enumerate(_as_completed(list(cases), watchers), start=1):
        case = cases.pop(future)
        kind, content = _outcome_of(future)
        _write_whole(Path(case[kind]), content)
        if sys.stderr.isatty():
            end = "" if cases else "\n"
            print(f"\r{done} of {done + len(cases)} cases done", end=end, file=sys.stderr)


def _as_completed(futures: Sequence[Future], watchers: Sequence[Watcher]) -> Iterator[Future]:
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    done, watched_at = 0, time.monotonic()
    while done < len(futures):
        if time.monotonic() - watched_at >= 1 and finished.empty():
            for watcher in watchers:
                watcher(done)
            watched_at = time.monotonic()
        with contextlib.suppress(queue.Empty):
            yield finished.get(timeout=1)
            done += 1


def _outcome_of(future: Future) -> tuple[str, bytes]:
    """Which of a case's two files to write, and what. A lost scheduler is no case's fault."""
    try:
        ended = future.result()
    except subprocess.TimeoutExpired as error:
        return "error", f"it did not end within {error.timeout:g} s".encode()
    except KilledWorker:
        return "error", b"every worker that tried it died; it may need more time or memory"
    except (FileNotFoundError, PermissionError) as error:
        return "error", f"a worker cannot start it; do they share its files? {error}".encode()
    if ended.returncode == 0:
        return "report", ended.stdout
    if ended.returncode < 0:
        return "error", f"it was ended by signal {-ended.returncode}".encode()
    return "error", ended.stderr


def _write_whole(path: Path, content: bytes) -> None:
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    unfinished.write_bytes(content)
    unfinished.replace(path)
