"""`tutti validate` on hosts in network namespaces, with faults planted in the network."""

import json
import os
from pathlib import Path

import pytest
from samples import states
from tutti_command import EMULATOR, FAULTY, FOREIGN, FULL, ROCM, TUTTI, needs_root
from validation import errors, good_hosts, on_hosts, validate_hosts

pytestmark = needs_root

# A full run takes every step with every fault.
STEPS = "" if FULL else "--steps pairs"
HOSTS = [f"host{number}" for number in range(8)]
PYTHON = os.environ.get("TEST_PYTHON")
PACKAGE = TUTTI.parent.parent / "python"


def blamed(result):
    """Every error, and every warning that names a node."""
    found = [
        f
        for f in result["findings"]
        if f["severity"] == "error" or (f["severity"] == "warning" and f["host"])
    ]
    return [(finding["id"], finding["host"] or finding["subject"]) for finding in found]


def without(*names):
    return [host for host in HOSTS if host not in names]


def shape(host, rate, rail=0):
    limit = f"root tbf rate {rate} burst 128kb latency 20ms"
    return (
        f"tc qdisc change dev port{host}-{rail} {limit}; tc -n host{host} qdisc change dev eth{rail} {limit}"
    )


def drop(host, rule):
    """Of the packets that come to the host."""
    chain = "add table inet t; add chain inet t in { type filter hook input priority 0; }"
    return f"ip netns exec host{host} nft '{chain}; add rule inet t in {rule} drop'"


@pytest.mark.parametrize("run", range(20 if FULL else 1))
def test_a_healthy_cluster_passes_every_step_and_nobody_is_blamed(run: int, tmp_path: Path) -> None:
    result = validate_hosts(8, f"--hostfile {tmp_path}/hosts --exclude-list {tmp_path}/bad")
    assert blamed(result) == [], result["findings"]
    assert [step for step, state in states(result).items() if state == "skipped"] == ["training", "soak"]
    assert (tmp_path / "hosts").read_text().splitlines()[1:] == [f"{host} slots=1" for host in HOSTS]
    assert (tmp_path / "bad").read_text() == ""
    assert [(rail["rail"], rail["pairs"]) for rail in result["tables"]["rails"]] == [
        ("TCP eth0", 28),
        ("Tutti", 28),
    ]
    assert all(
        0 < rail["latency_us"] <= rail["p90_us"] <= rail["p99_us"] for rail in result["tables"]["rails"]
    )
    assert [row["nodes"] for row in result["tables"]["scaling"]] == [2, 4, 8]
    assert [(run["ranks"], run["parameters"]["algorithm"]) for run in result["runs"]] == [
        (8, algorithm) for algorithm in ("default", "ring", "tree")
    ]


def test_a_host_that_is_a_fifth_slower(tmp_path: Path) -> None:
    result = validate_hosts(
        8, f"{STEPS} --hostfile {tmp_path}/hosts --exclude-list {tmp_path}/bad", shape(5, "160mbit")
    )
    assert blamed(result) == [("slow-node", "host5")]
    assert (tmp_path / "hosts").read_text().splitlines()[1:] == [
        f"{host} slots=1" for host in without("host5")
    ]
    assert (tmp_path / "bad").read_text() == "host5\n"
    assert all(run["hosts"] == without("host5") for run in result.get("runs", []))


def test_a_lossy_link() -> None:
    result = validate_hosts(8, STEPS, drop(6, "ip saddr 10.0.0.3 numgen random mod 100 < 2"))
    assert blamed(result) == [("lossy-link", "host2 and host6")]
    assert good_hosts(result) == without("host6")


def test_a_blocked_pair() -> None:
    result = validate_hosts(8, STEPS, drop(4, "ip saddr 10.0.0.2"))
    assert blamed(result) == [("blocked-pair", "host1 and host4")]
    assert good_hosts(result) == without("host4")


def test_a_different_mtu() -> None:
    result = validate_hosts(8, STEPS, "ip -n host3 link set eth0 mtu 1400")
    assert blamed(result) == [("mtu-mismatch", "host3")]
    assert "its MTU is 1400, where 7 other nodes have 1500" in errors(result)[0]["message"]


@pytest.mark.parametrize("victim", [6, 0], ids=["agent", "conductor"])
def test_a_host_that_is_killed_leaves_the_rest_measured(victim: int) -> None:
    kill = f"await 'inventory: '; sleep 1; kill -KILL $(ip netns pids host{victim})"
    result = validate_hosts(8, STEPS, TEST_MEANWHILE=kill)
    assert blamed(result) == [("node-lost", f"host{victim}")]
    assert good_hosts(result) == without(f"host{victim}")
    assert {row["host"] for row in result["tables"]["node_links"]} == set(good_hosts(result))


@pytest.mark.sampled
def test_a_host_that_falls_silent() -> None:
    stop = "await 'inventory: '; kill -STOP ${pids[2]}; await 'counters: '; kill -CONT ${pids[2]}"
    result = validate_hosts(3, "--steps pairs", TEST_MEANWHILE=stop, TUTTI_PEER_TIMEOUT="2")
    assert blamed(result) == [("node-lost", "host2")]
    assert "fell silent" in errors(result)[0]["message"]


@pytest.mark.sampled
def test_a_host_that_never_starts() -> None:
    result = validate_hosts(3, "--steps pairs --timeout 3", TEST_ABSENT="1")
    assert [(error["id"], error["rank"]) for error in errors(result)] == [("node-missing", 1)]
    assert (good_hosts(result), states(result)["pairs"]) == (["host0", "host2"], "passed")


def test_without_rank_0_the_next_one_says_so(tmp_path: Path) -> None:
    (tmp_path / "hosts").write_text("stale slots=8\n")
    result = validate_hosts(3, f"--timeout 1 --hostfile {tmp_path}/hosts", TEST_ABSENT="0")
    assert [(error["id"], error["rank"]) for error in errors(result)] == [("node-missing", 0)]
    assert "slots" not in (tmp_path / "hosts").read_text()


def test_a_signal_to_all_gives_a_partial_verdict_that_blames_nobody(tmp_path: Path) -> None:
    signal = "await 'pairs: '; kill -TERM ${pids[@]}"
    done = on_hosts(3, f"--steps pairs --soak 1h --hostfile {tmp_path}/hosts", TEST_MEANWHILE=signal)
    result = json.loads(done.stdout)
    assert (done.returncode, blamed(result)) == (143, [("interrupted", None)])
    assert (states(result)["pairs"], states(result)["soak"]) == ("passed", "skipped")
    assert good_hosts(result) == HOSTS[:3]
    assert "cut short" in (tmp_path / "hosts").read_text()


@pytest.mark.sampled
def test_each_rail_is_judged_by_itself() -> None:
    plant = f"{shape(1, '100mbit', rail=1)}; ip -n host3 link set eth1 down"
    result = validate_hosts(4, "--steps pairs", plant, "--rails 2 --rate 200mbit")
    assert blamed(result) == [("rail-missing", "host3"), ("slow-node", "host1")]
    assert [error["subject"] for error in errors(result)] == ["TCP eth1"] * 2


@pytest.mark.sampled
def test_a_switch_port_that_drops_large_packets() -> None:
    result = validate_hosts(
        3, "--steps pairs", drop(2, "ip saddr 10.0.0.1 ip length > 1200"), TUTTI_PEER_TIMEOUT="30"
    )
    assert blamed(result) == [("stalled-link", "host0 and host2")]


@pytest.mark.sampled
def test_thresholds_link_rates_and_baselines_judge_a_whole_rail(tmp_path: Path) -> None:
    validate_hosts(2, f"--steps pairs -o {tmp_path}/accepted.json")
    (tmp_path / "limits.yaml").write_text("pairs:\n  tcp: {min_gbit_s: 0.15}\n  rdma: {min_gbit_s: 100}\n")
    flags = (
        f"--steps pairs --link-rate 0.2 --config {tmp_path}/limits.yaml --baseline {tmp_path}/accepted.json"
    )
    assert blamed(validate_hosts(2, flags, links="--rate 50mbit")) == [
        ("below-threshold", "TCP eth0"),
        ("below-link-rate", "TCP eth0"),
        ("regression", "TCP eth0"),
        ("threshold-not-evaluated", "pairs.rdma"),
    ]


@pytest.mark.sampled
def test_a_library_that_hangs_between_nodes_leaves_the_network_measured() -> None:
    result = validate_hosts(2, f"--steps pairs,collectives --timeout 3 --lib {FAULTY}", TEST_FAULT="hang")
    assert blamed(result) == [("library-hang", None)]
    assert (states(result)["pairs"], states(result)["collectives"]) == ("passed", "failed")


@pytest.mark.parametrize(
    ("library", "fault"),
    [(FAULTY, "die"), (FAULTY, "hang"), (FOREIGN, "hang")],
    ids=["crash", "named", "bisected"],
)
@pytest.mark.sampled
def test_the_node_that_spoils_a_collective_is_found_and_left_out(library: str, fault: str) -> None:
    gpus = {"LD_LIBRARY_PATH": EMULATOR} if library == FOREIGN else {}
    if gpus and not EMULATOR:
        pytest.skip("this build has no CUDA path")
    flags = f"--steps collectives --timeout 4 --lib {library} --config /dev/fd/3"
    small = "exec 3<<<'sizes: {largest: 64K}'"
    result = validate_hosts(4, flags, small, "", TEST_FAULT=fault, TEST_FAULTY_NODE="host2", **gpus)
    assert blamed(result) == [("library-crash" if fault == "die" else "library-hang", "host2")]
    assert [run["hosts"] for run in result["runs"]] == [["host0", "host1", "host3"]] * 3


@pytest.mark.parametrize(
    ("flags", "gpus", "subject"), [("", 0, "library"), ("--ranks-per-node 2", 1, "gpus")]
)
def test_a_node_that_has_lost_gpus_is_set_aside(flags: str, gpus: int, subject: str, tmp_path: Path) -> None:
    (tmp_path / "start").write_text(f'TEST_HIP_DEVICES=$((RANK == 0 ? {gpus} : 2)) exec "$@"')
    rocm = {"LD_LIBRARY_PATH": str(ROCM), "TEST_WRAPPER": f"sh {tmp_path}/start"}
    result = validate_hosts(2, f"--steps inventory {flags}", **rocm)
    assert [(error["id"], error["host"], error["subject"]) for error in errors(result)] == [
        ("odd-node", "host0", subject)
    ]
    assert (good_hosts(result), result["facts"]["library"]) == (["host1"], "RCCL 2.21.5")


@pytest.mark.skipif(not PYTHON, reason="this build has no PyTorch")
def test_training_names_a_slow_rank_and_fails_its_gate(tmp_path: Path) -> None:
    (tmp_path / "gates.yaml").write_text("expected_results: {max_time_variance_ratio: 0.2}")
    flags = (
        f"--steps inventory --train --python {PYTHON} --config {tmp_path}/gates.yaml --keep-traces {tmp_path}"
    )
    workload = "--layers 1 --width 64 --steps 3 --warmup 1 --slow-rank 1 --slow-ms 400"
    result = validate_hosts(2, f"{flags} -- {workload}", links="", PYTHONPATH=str(PACKAGE))
    assert blamed(result) == [("slow-node", "host1"), ("gate-failed", "max_time_variance_ratio")]
    assert [row["nodes"] for row in result["tables"]["training"]] == [1, 2]
    assert result["runs"][0]["parameters"]["algorithm"] == "torch.distributed"
    assert len(list((tmp_path / "2-ranks").glob("*.pt.trace.json"))) == 2


def test_an_interpreter_without_the_workload_is_named() -> None:
    result = validate_hosts(2, "--steps inventory --train --python /no/python")
    assert blamed(result) == [("training-error", None)]
    assert "cannot run /no/python" in errors(result)[0]["message"]
