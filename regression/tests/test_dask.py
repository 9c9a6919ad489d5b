"""vnpu-dask, on a real scheduler and workers that listen on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client, LocalCluster

from regression.runner import EXAMPLE, ROOT, executable

SUITE = """
[[group]]
models = ["cnn.onnx", "missing.onnx"]
targets = ["sm8650", "sm8350", "edge16"]
[[group]]
models = "held.onnx"
[[group]]
models = "cnn.onnx"
options = { one = "--set ddr.channels=1", two = "--set ddr.channels=2" }
"""

# These stand for a batch system: a job is a local process, and its number the process's.
SUBMIT = """#!/bin/bash
cat "$@" >job.sh
setsid bash job.sh </dev/null >job.log 2>&1 &
echo "Job <$!>"
"""
CANCEL = '#!/bin/bash\nkill -KILL -- "-$1"\n'


def vnpu_dask(folder, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "vnpu_dask", "--vnpu", executable(), *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT / "python"), "PATH": f"{folder}:{os.defpath}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def start_worker(stack, address, folder):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    options = ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
    worker = stack.enter_context(psutil.Popen([*command, *options], cwd=folder))
    stack.callback(lambda: worker.poll() is None and worker.kill())
    return worker


def kill_reader(workers, name):
    """Kills the worker whose case reads the file `name`, and that case."""
    ((worker, case),) = [
        (worker, child) for worker in workers for child in worker.children() if reads(child, name)
    ]
    worker.kill()
    case.kill()
    while not has_ended(case):
        time.sleep(0.01)
    assert worker.wait() == -signal.SIGKILL


def has_ended(process):
    """A dying process loses its command line before it closes its files."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def reads(process, name):
    try:
        return name in process.cmdline()
    except psutil.NoSuchProcess:
        return False


def listening_addresses(processes):
    sockets = (socket for process in processes for socket in process.net_connections())
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


def files_of(folder, *names):
    return [(folder / name).read_text() for name in names]


def test_a_suite_survives_a_killed_worker_and_equals_the_local_run(vnpu, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "cnn.onnx")
    shutil.copy(EXAMPLE, held := tmp_path / "held.onnx")
    (suite := tmp_path / "suite.toml").write_text(SUITE)
    vnpu.call("regress", suite, "--output-dir", tmp_path / "local", "--update")
    local = vnpu.call("regress", suite, "--output-dir", tmp_path / "local")
    assert "9 cases: 6 passed, 3 error." in local.stdout

    held.unlink()
    os.mkfifo(held)  # holds its case until we write the model into it
    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        address = cluster.scheduler_address
        workers = [start_worker(stack, address, tmp_path) for _ in range(2)]
        stack.enter_context(Client(address)).wait_for_workers(2, timeout=120)
        run = vnpu_dask(tmp_path, "--scheduler", address, "regress", suite, "--output-dir", "dask")
        stack.callback(run.kill)
        with held.open("wb"):
            assert listening_addresses(workers) == {"127.0.0.1"}
            kill_reader(workers, held.name)
            with held.open("wb") as retried:
                retried.write(EXAMPLE.read_bytes())
        text, errors = run.communicate(timeout=120)

    assert "9 of 9 cases are already done" in errors
    assert (run.returncode, text) == (local.returncode, local.stdout)
    names = ("junit.xml", "summary.md")
    assert files_of(tmp_path / "dask", *names) == files_of(tmp_path / "local", *names)


def install_batch_system(folder, submit):
    scripts = {"sbatch": submit, "bsub": submit, "scancel": CANCEL, "bkill": CANCEL}
    for name, text in (scripts | {"lsid": "#!/bin/sh\necho 10.1\n"}).items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


JOB_OPTIONS = ("1", "--host", "127.0.0.1", "--cores", "2", "--memory", "2GiB", "--queue", "npu")
SWEEP = ("sweep", str(EXAMPLE), "--vary", "ddr.channels=1..8", "--fixed-program", "--output-dir")


@pytest.mark.parametrize(
    ("system", "directive"), [("--slurm", "#SBATCH -p"), ("--lsf", "#BSUB -q")]
)
def test_a_sweep_through_a_batch_system_equals_the_local_one(vnpu, tmp_path, system, directive):
    install_batch_system(tmp_path, SUBMIT)
    vnpu.succeed(*SWEEP, tmp_path / "local")
    run = vnpu_dask(tmp_path, system, *JOB_OPTIONS, *SWEEP, "dask")
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 0, errors
    assert "4 of 4 cases are already done" in errors
    script = (tmp_path / "job.sh").read_text()
    assert f"{directive} npu" in script
    assert "--dashboard-address 127.0.0.1:0" in script
    names = ("sweep.csv", "sweep.html")
    assert files_of(tmp_path / "dask", *names) == files_of(tmp_path / "local", *names)


def test_a_refused_job_ends_the_run(tmp_path):
    install_batch_system(tmp_path, "#!/bin/sh\necho invalid partition >&2\nexit 1\n")
    run = vnpu_dask(tmp_path, "--slurm", *JOB_OPTIONS, *SWEEP, "dask")
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 2
    assert "invalid partition" in errors


def test_a_worker_that_reaches_its_wall_time_is_replaced(tmp_path):
    # The first job's worker connects, and ends as its first case starts.
    install_batch_system(tmp_path, SUBMIT.replace('echo "Job', 'echo $! >>jobs\necho "Job'))
    os.mkfifo(held := tmp_path / "held.onnx")
    (suite := tmp_path / "suite.toml").write_text('[[group]]\nmodels = "held.onnx"\n')
    arguments = ("--walltime", "02:00:00", "regress", suite, "--update")
    run = vnpu_dask(tmp_path, "--slurm", *JOB_OPTIONS, *arguments)
    with ExitStack() as stack:
        stack.callback(run.kill)
        with held.open("wb"):
            (first,) = (tmp_path / "jobs").read_text().split()
            cases = [
                each for each in psutil.Process(int(first)).children(True) if reads(each, held.name)
            ]
            os.killpg(int(first), signal.SIGKILL)
            while not all(map(has_ended, cases)):
                time.sleep(0.01)
            with held.open("wb") as retried:
                retried.write(EXAMPLE.read_bytes())
        _, errors = run.communicate(timeout=120)
    assert run.returncode == 0, errors
    assert f"job {first} has ended" in errors
    assert "#SBATCH -t 02:00:00" in (tmp_path / "job.sh").read_text()


ACCEPT = "#!/bin/sh\necho 2147483647\n"  # a job that never runs
ACCEPT_ONCE = "#!/bin/sh\nmkdir used || { echo quota exceeded >&2; exit 1; }\necho 2147483647\n"


@pytest.mark.parametrize(
    ("submit", "queue", "options", "cause"),
    [
        (ACCEPT_ONCE, "", (), "quota exceeded"),
        (ACCEPT, "", (), "5 jobs ended without finishing a case; no worker connected"),
        (ACCEPT, "echo 2147483647", ("--wait", "7s"), "connected for 7 s"),
    ],
    ids=["refused", "failing", "queued"],
)
def test_the_run_gives_up_when_no_worker_can_come(tmp_path, submit, queue, options, cause):
    install_batch_system(tmp_path, submit)
    (tmp_path / "scancel").write_text("#!/bin/sh\n")
    (squeue := tmp_path / "squeue").write_text(f"#!/bin/sh\n{queue}\n")
    squeue.chmod(0o755)
    run = vnpu_dask(tmp_path, "--slurm", *JOB_OPTIONS, *options, *SWEEP, "dask")
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 2
    assert "no worker can come" in errors
    assert cause in errors
    assert ("ended before its worker connected" in errors) == (not queue)
