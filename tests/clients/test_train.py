"""`python -m tutti.train` on CPU ranks, and what `tutti trace` and `tutti report` make of its output."""

import os
import re
import shlex

import pytest
from samples import alarms, result
from torch_jobs import FROM_BUILD, PYTHON
from traces import save_gates
from tutti_command import FULL, isolated, launch, needs_root

TRAIN = f"{shlex.quote(PYTHON)} -m tutti.train --device cpu"
SMALL = "--layers 2 --width 128 --vocabulary 128"
WAYS = [("gloo", "ddp"), ("tutti", "fsdp2")]
if FULL:
    WAYS += [("gloo", "fsdp2"), ("tutti", "ddp")]


def on_two_nodes(words):
    """With no launcher but the variables, as `tutti validate` starts it. Returns what rank 0 prints."""
    first, second = (f"RANK={rank} TUTTI_NODE_NAME=node{rank} {TRAIN} {words}" for rank in range(2))
    meeting = {"WORLD_SIZE": "2", "LOCAL_RANK": "0", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500"}
    done = launch(
        isolated(f"{second} & {first} && wait $!"), GLOO_SOCKET_IFNAME="lo", **meeting, **FROM_BUILD
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_root
@pytest.mark.parametrize("backend, parallel", WAYS)
def test_a_planted_slow_rank_is_named_and_fails_its_gate(tmp_path, backend, parallel):
    slow = WAYS.index((backend, parallel)) % 2
    plant = f"--slow-rank {slow} --slow-ms 400 --steps 4 --warmup 1"
    printed = on_two_nodes(f"--output {tmp_path} --backend {backend} --parallel {parallel} {SMALL} {plant}")
    first_loss, last_loss = map(float, re.search(r"# loss (\S+) to (\S+)", printed).groups())
    assert last_loss < first_loss
    assert sorted(os.listdir(tmp_path)) == ["rank0.pt.trace.json", "rank1.pt.trace.json"]

    document = result("trace", tmp_path, "--config", save_gates(tmp_path, max_time_variance_ratio=0.2))
    assert alarms(document) == [("slow-node", "error"), ("gate-failed", "error")]
    blame, gate = document["findings"][:2]
    assert (blame["rank"], blame["host"], gate["subject"]) == (slow, f"node{slow}", "max_time_variance_ratio")
    assert blame["message"].endswith("most of the extra time is idle")
    for rank, trace in enumerate(document["traces"]):
        assert (trace["rank"], trace["world_size"], trace["steps"], trace["device"]) == (rank, 2, 4, "cpu")
        assert trace["collectives"] >= 4 and trace["compute_us"] > 0
    assert document["traces"][1 - slow]["wait_us"] > document["traces"][slow]["wait_us"]


@needs_root
def test_a_healthy_job_under_torchrun_blames_no_one(tmp_path):
    agent = f"{shlex.quote(PYTHON)} -m torch.distributed.run --nproc-per-node 2 -m tutti.train"
    # One core of a virtual machine can be a third slower than another, which makes a true straggler.
    on_one_core = f"taskset --cpu-list {min(os.sched_getaffinity(0))}"
    command = isolated(f"{on_one_core} {agent} --device cpu --backend tutti --output {tmp_path}/traces")
    done = launch(command, **FROM_BUILD)
    assert done.returncode == 0, done.stderr
    gates = save_gates(tmp_path, min_compute_ratio=0.01, max_time_variance_ratio=0.2)
    document = result("trace", tmp_path / "traces", "--config", gates)
    assert alarms(document) == []
    assert [trace["steps"] for trace in document["traces"]] == [6, 6]
    assert all(0 < trace["comm_us"] < trace["span_us"] for trace in document["traces"])


@needs_root
def test_report_reads_the_sweep(tmp_path):
    on_two_nodes(f"--output {tmp_path} --sweep -b 1K -e 256K -f 4 -n 2 -w 1")
    document = result("report", tmp_path)
    assert alarms(document) == []
    (run,) = document["runs"]
    assert (run["collective"], run["ranks"], run["hosts"]) == ("all_reduce", 2, ["node0", "node1"])
    assert [row["bytes"] for row in run["rows"]] == [1 << power for power in range(10, 19, 2)]
    for row in run["rows"]:
        half = row["in_place"]
        assert half["wrong"] == 0 and half["busbw"] == pytest.approx(row["bytes"] / half["time_us"] / 1000)


@pytest.mark.parametrize(
    "words, settings, status, message",
    [
        ("--width 100", {}, 2, "--width must be a multiple of 64"),
        ("--steps 0", {}, 2, "--steps: must be a whole number from 1"),
        ("--slow-rank 1", {}, 2, "the job's last rank is 0"),
        ("--sweep -e 1X", {}, 2, "must be a size"),
        ("--sweep -b 2M -e 1M", {}, 2, "above --maxbytes"),
        ("", {"RANK": "one", "WORLD_SIZE": "2"}, 2, "RANK must be a whole number"),
        ("", {"RANK": "2", "WORLD_SIZE": "2"}, 2, "must be below WORLD_SIZE"),
        ("", {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, 2, "MASTER_ADDR is not set"),
        ("--backend glue", {}, 1, "has no backend 'glue'"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, settings, status, message):
    done = launch(f"{TRAIN} --output {tmp_path} {words}", **settings, **FROM_BUILD)
    assert done.returncode == status and message in done.stderr and "Traceback" not in done.stderr
    assert os.listdir(tmp_path) == []
