"""The batch script under a real Slurm, whose nodes are namespaces."""

import json
import os
import shlex
import signal
import time

import pytest
from job_files import (
    BENCH,
    VALIDATE,
    VALIDATE_SLOWLY,
    assert_went_on_without,
    good_hosts,
    only_in_full,
    written,
)
from job_pods import first_tutti
from samples import find
from tutti_command import (
    FULL,
    PATIENCE,
    ROCM,
    SUPPORT,
    TUTTI,
    finish,
    launch,
    needs_root,
    script,
    started,
)

pytestmark = needs_root


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Slurm:
    def __init__(self, process):
        self.pid, self.settings = process.pid, process.stdout.readline().strip()
        assert self.settings, process.stderr.read()

    def ask(self, command, folder="/"):
        path = f"{TUTTI.parent}:{os.environ['PATH']}"
        inside = f"nsenter --target={self.pid} --net --mount env -C {folder} {command}"
        done = launch(
            inside, SLURM_CONF=self.settings, PATH=path, NCCL_SOCKET_IFNAME="eth0", NCCL_IB_DISABLE="1"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")


class Job:
    def __init__(self, slurm, folder, flags, *words, nodes=3, gpus=0):
        (folder / "job").write_text(written("slurm", flags, *words, nodes=nodes, gpus=gpus))
        self.slurm, self.id = slurm, slurm.ask("sbatch --parsable job", folder)
        self.log, self.results = folder / f"slurm-{self.id}.out", folder / f"tutti-{self.id}"

    def field(self, name):
        return self.slurm.ask(f"squeue --noheader --states=all --jobs={self.id} --Format={name}:")

    def await_inventory(self):
        wait_for(lambda: self.log.exists() and " inventory: " in self.log.read_text())

    def finish(self):
        """Returns the exit status and the result."""
        wait_for(lambda: self.field("State") in ("COMPLETED", "FAILED"))
        assert (self.results / "result.json").exists(), self.log.read_text()
        status = os.waitstatus_to_exitcode(int(self.field("exit_code")))
        return status, json.loads((self.results / "result.json").read_text())


@pytest.fixture(scope="module")
def slurm():
    with started(
        f"3 {SUPPORT}/with-slurm {script('echo $SLURM_CONF; cat')}", SUPPORT / "with-hosts"
    ) as process:
        yield Slurm(process)
        finish(process)


def test_bench_gets_a_rank_for_each_gpu_under_a_hostile_name(slurm, tmp_path):
    name = "a\" --nodes=1 '$(touch leak)' `touch leak` \\ # \u00e9"
    rocm = f"--vendor amd --env LD_LIBRARY_PATH={ROCM} --env TEST_HIP_DEVICES=2"
    job = Job(
        slurm, tmp_path, f"{rocm} --name {shlex.quote(name)} --time-limit 100 -- {BENCH}", nodes=2, gpus=2
    )
    status, result = job.finish()
    ranks = [(each["host"], each["gpu"]) for each in result["topology"]["ranks"]]
    assert (status, ranks) == (0, [("node0", 0), ("node0", 1), ("node1", 0), ("node1", 1)])
    assert job.field("Name") == name and not list(tmp_path.rglob("leak"))
    assert "Out of bounds values : 0 OK" in job.log.read_text() and "TUTTI_SECRET" not in job.log.read_text()


def test_validate_passes_sound_nodes(slurm, tmp_path):
    job = Job(slurm, tmp_path, f"-- {VALIDATE}", nodes=2)
    assert job.finish()[0] == 0, job.log.read_text()
    assert "link gbit s" not in job.log.read_text(), "a veth has no rate to be held to"
    assert good_hosts(job.results) == ["node0", "node1"] and (job.results / "exclude").read_text() == ""


@pytest.mark.parametrize("victim", [1, *[0] * FULL])
def test_srun_goes_on_without_a_killed_rank(victim, slurm, tmp_path):
    job = Job(slurm, tmp_path, f"-- {VALIDATE_SLOWLY}")
    job.await_inventory()
    os.kill(first_tutti(slurm.pid, f"TUTTI_NODE_NAME=node{victim}"), signal.SIGKILL)
    assert job.finish()[0] == 1, job.log.read_text()
    others = [f"node{index}" for index in range(3) if index != victim]
    assert_went_on_without(f"node{victim}", others, job.results)
    excluded = (job.results / "exclude").read_text().strip()
    assert sorted(slurm.ask(f"srun -N 2 --exclude={excluded} printenv SLURMD_NODENAME").split()) == others


@only_in_full
def test_the_time_limit_gives_a_partial_verdict(slurm, tmp_path):
    status, result = Job(slurm, tmp_path, f"--time-limit 15 -- {VALIDATE} --soak 1h", nodes=2).finish()
    assert status == 1 and "signal 15" in find(result, "interrupted")["message"]
