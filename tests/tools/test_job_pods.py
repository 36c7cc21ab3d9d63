"""The pods of an MPIJob, run as they are written: real sshd, ssh and mpirun, on hosts that are namespaces."""

import contextlib
import json
import os
import signal
from pathlib import Path

import pytest
from job_files import (
    BENCH,
    HOSTILE_TO_SHELLS,
    VALIDATE,
    VALIDATE_SLOWLY,
    assert_went_on_without,
    good_hosts,
    load,
    only_in_full,
    written,
)
from job_pods import cluster_for, first_tutti
from samples import find
from tutti_command import FULL, ROCM, descendants, finish, needs_root

pytestmark = needs_root


@contextlib.contextmanager
def running(flags, folder, *words, nodes=3, gpus=0, absent=None, **image):
    """Yields the launcher and the workers."""
    job = load(written("mpijob", f"--volume results {flags}", *words, nodes=nodes, gpus=gpus))
    with cluster_for(job, folder, **image) as cluster:
        launcher = cluster.start_launcher()
        yield launcher, {index: cluster.start_worker(index) for index in range(nodes) if index != absent}


def run(flags, folder, *words, **more):
    with running(flags, folder, *words, **more) as (launcher, _):
        return finish(launcher)


def saved_in(folder):
    (results,) = folder.glob("claim/tutti-*")
    return results, json.loads((results / "result.json").read_text())


def await_step(launcher, step):
    assert any(f" {step}: " in line for line in launcher.stderr)


def test_bench_on_rccl_names_the_machines_in_the_log_and_on_the_volume(tmp_path):
    hostile = "".join(HOSTILE_TO_SHELLS) + "{{ a }}.json"
    rocm = {"LD_LIBRARY_PATH": str(ROCM), "TEST_HIP_DEVICES": "2"}
    done = run(f"--vendor amd -- {BENCH} --json", tmp_path, "-o", hostile, nodes=2, gpus=2, **rocm)
    assert (done.returncode, done.stderr.count("tutti job")) == (0, 1), done.stderr
    results, result = saved_in(tmp_path)
    assert json.loads(done.stdout) == result and results.name in done.stderr
    ranks = [(each["host"], each["device_name"]) for each in result["topology"]["ranks"]]
    assert ranks == [(f"rack{host}", f"Pretend Instinct {gpu}") for host in range(2) for gpu in range(2)]
    assert (tmp_path / "claim" / hostile).exists() and not list(tmp_path.rglob("leak"))


@only_in_full
def test_wrong_usage_on_a_worker_is_the_launchers_status(tmp_path):
    done = run(f"-- {BENCH} --lib absent.so", tmp_path, nodes=1)
    assert done.returncode == 2 and "cannot load the library" in done.stderr


@only_in_full
def test_validate_passes_sound_machines(tmp_path):
    done = run(f"-- {VALIDATE}", tmp_path, nodes=2)
    assert done.returncode == 0, done.stdout + done.stderr
    assert good_hosts(saved_in(tmp_path)[0]) == ["rack0", "rack1"]


def kill_rank(pod):
    """With the shell round it, which is the process that mpirun knows."""
    os.killpg(os.getpgid(first_tutti(pod)), signal.SIGKILL)


def kill_command(pod):
    os.kill(first_tutti(pod), signal.SIGKILL)


def kill_pod(pod):
    os.kill(pod, signal.SIGKILL)


KILLINGS = [(1, kill_rank), (0, kill_rank), (1, kill_command), (0, kill_pod), (1, kill_pod)]


@pytest.mark.parametrize(("victim", "kill"), KILLINGS if FULL else KILLINGS[:1])
def test_mpirun_goes_on_without_a_killed_rank(victim, kill, tmp_path):
    with running(f"-- {VALIDATE_SLOWLY}", tmp_path) as (launcher, workers):
        await_step(launcher, "inventory")
        kill(workers[victim].pid)
        done = finish(launcher)
    assert done.returncode == 1 and f"error [node-lost] rack{victim}" in done.stdout, (
        done.stdout + done.stderr
    )
    others = [f"rack{index}" for index in range(3) if index != victim]
    assert_went_on_without(f"rack{victim}", others, saved_in(tmp_path)[0])


@only_in_full
def test_the_rest_is_measured_when_the_first_worker_never_starts(tmp_path):
    done = run(f"--wait 15 -- {VALIDATE} --timeout 10", tmp_path, absent=0)
    assert done.returncode == 1 and "worker-0.tutti-validate.default.svc did not answer" in done.stderr
    results, result = saved_in(tmp_path)
    assert result["findings"][0]["id"] == "node-missing" and good_hosts(results) == ["rack1", "rack2"]


def test_a_launcher_that_is_ended_gives_a_partial_verdict(tmp_path):
    task = f"{VALIDATE} --soak 1h --json --train --python false -- --steps 1"
    with running(f"--time-limit 100 -- {task}", tmp_path, nodes=2) as (launcher, workers):
        await_step(launcher, "training")
        words = Path(f"/proc/{first_tutti(workers[1].pid)}/cmdline").read_text().split("\0")[:-1]
        assert "--master" in words and words[-3:] == ["--", "--steps", "1"]
        os.kill(next(descendants(launcher.pid)), signal.SIGTERM)
        done = finish(launcher)
    assert done.returncode == 1, done.stderr
    assert "signal 15" in find(json.loads(done.stdout), "interrupted")["message"]
