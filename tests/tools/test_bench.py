"""`tutti bench` on host memory, when all goes well."""

import csv
import json
import os
import shlex
from pathlib import Path
from typing import Any

import pytest
from job_by_address import SMALL
from tutti_command import COLLECTIVES, FAULTY, TUTTI, assert_all_right, document, rows, succeed, tutti

NESTED = f"{shlex.quote(str(TUTTI))} bench all_reduce {SMALL}"


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_every_collective_is_right_from_nothing_to_several_chunks(collective: str) -> None:
    ranks = 4 if collective == "hypercube" else 3
    table = succeed(f"bench {collective} --device cpu --ranks {ranks} -b 3 -e 4M -f 32 -n 2 -r 1 -u 1")
    assert_all_right(table, 5)
    assert (rows(table)[0][12] == "N/A") == (collective in ("alltoall", "alltoallv", "sendrecv"))


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_ranks_may_be_processes_threads_and_groups_at_once(collective: str) -> None:
    table = succeed(f"bench {collective} {SMALL} --ranks 2 -t 2 -g 2 -m 2")
    assert_all_right(table, 1)
    assert [int(line.split()[2]) for line in table.splitlines() if " Rank " in line] == list(range(8))


@pytest.mark.parametrize("collective", ["alltoall", "alltoallv", "gather", "scatter"])
def test_sends_and_receives_stand_in_for_a_missing_function(collective: str) -> None:
    assert_all_right(
        succeed(f"bench {collective} {SMALL} --ranks 3 -r -1 --lib {FAULTY}"), 1 if "all" in collective else 3
    )


@pytest.mark.parametrize("ranks", [1, 5])
def test_every_type_and_operator(ranks: int) -> None:
    table = succeed(f"bench all_reduce {SMALL} --ranks {ranks} -d all -o all")
    assert_all_right(table, 60)
    assert len({(row[2], row[3]) for row in rows(table)}) == 60


def test_a_full_node() -> None:
    assert_all_right(succeed(f"bench reduce_scatter {SMALL} --ranks 4 -g 16 -d bfloat16 -o avg"), 1)


@pytest.mark.parametrize("flags", ["-t 2 -p 1", "-z 1", "-z 2", "-a 0", "-a 2", "-a 3", "-w 0"])
def test_other_ways_to_measure(flags: str) -> None:
    assert_all_right(succeed(f"bench broadcast {SMALL} --ranks 2 {flags}"), 1)


def test_makes_as_many_calls_as_the_flags_say() -> None:
    flags = "--iters 5 --warmup_iters 2 --agg_iters 3 --check 4 --repeat 2 --run_cycles 2"
    done = tutti(f"bench all_reduce {SMALL} --ranks 2 {flags} --lib {FAULTY}", TEST_FAULT="count")
    halves = 2 * 2
    assert f"all-reduces: {halves * (2 * (5 + 2) * 3 + 4)}\n" in done.stderr


def test_defaults_are_those_of_nccl_tests() -> None:
    result = document("bench broadcast --device cpu -c 0 -n 1 -t 1")
    (row,) = result["runs"][0]["rows"]
    assert (row["bytes"], row["type"], row["root"], result["runs"][0]["ranks"]) == (32 << 20, "float", 0, 1)
    assert row["out_of_place"]["wrong"] is None


def test_binds_to_cores_only_within_the_inherited_affinity() -> None:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        alone, crowded = (document(f"bench all_reduce {SMALL} --ranks {n}")["topology"] for n in (1, 2))
    finally:
        os.sched_setaffinity(0, allowed)
    assert [rank["cpus"] for rank in alone["ranks"]] == [str(max(allowed))]
    assert [rank["cpus"] for rank in crowded["ranks"]] == [None, None]


def test_additions_keep_the_table_parseable_and_agree_with_the_files(tmp_path: Path) -> None:
    files = f"-o {tmp_path}/a.json -o max --output {tmp_path}/a.csv"
    table = succeed(f"bench all_reduce {SMALL} --ranks 4 --repeat 3 --copy-floor {files}")
    assert_all_right(table, 1)
    (row,) = json.loads((tmp_path / "a.json").read_text())["runs"][0]["rows"]
    half = row["out_of_place"]
    assert row["op"] == "max"
    assert half["algbw"] == pytest.approx(1024 / half["time_us"] / 1000)
    assert half["busbw"] == pytest.approx(half["algbw"] * 1.5)
    assert f"{half['time_us']:.3f} +- {half['time_stddev_us']:9.3f}" in table
    assert f" {row['copy_floor_us']:.3f} " in table
    lines = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    times = {line["placement"]: float(line["time_us"]) for line in lines}
    assert times == {name: row[name]["time_us"] for name in ("out_of_place", "in_place")}


def assert_keeps_shape(sample: Any, actual: Any, path: str) -> None:
    """Keys may be added, but none may go or change its type. A null in the sample fixes no type."""
    if sample is None:
        return
    assert type(actual) is type(sample), path
    if isinstance(sample, dict):
        for key, value in sample.items():
            assert key in actual, f"{path}.{key}"
            assert_keeps_shape(value, actual[key], f"{path}.{key}")
    elif isinstance(sample, list) and sample:
        assert_keeps_shape(sample[0], actual[0], f"{path}[0]")


def test_document_keeps_the_shape_of_schema_1() -> None:
    sample = json.loads(Path(__file__).with_name("result-schema-1.json").read_text())
    flags = f"--device cpu --ranks 2 -b 256 -e 256 --repeat 2 --copy-floor --lib {FAULTY} --json"
    actual = json.loads(tutti(f"bench all_reduce {flags}", TEST_FAULT="flip").stdout)
    assert actual["schema"] == sample["schema"] == 1
    assert_keeps_shape(sample, actual, "document")


def test_document_records_settings_but_no_secret() -> None:
    secrets = dict.fromkeys(["TUTTI_SECRET", "NCCL_PLUGIN_TOKEN", "DATABASE_URL"], "hush")
    result = document(f"bench all_reduce {SMALL}", NCCL_IB_PKEY="1", **secrets)
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert result["environment"] == {"NCCL_IB_PKEY": "1", "NCCL_SOCKET_IFNAME": "lo"}
    assert "hush" not in json.dumps(result)


def test_joins_a_job_of_tutti_run() -> None:
    result = document(f"run -n 3 -- {NESTED}")
    assert len({rank["pid"] for rank in result["topology"]["ranks"]}) == result["runs"][0]["ranks"] == 3
    assert "TUTTI_RUN_JOB" not in result["environment"]


def test_one_job_may_run_several_benchmarks() -> None:
    assert_all_right(succeed(f"run -n 3 -- sh -c {shlex.quote(' && '.join([NESTED] * 3))}"), 3)


def test_a_batch_script_is_not_mistaken_for_a_launcher() -> None:
    assert_all_right(succeed(f"bench all_reduce {SMALL}", SLURM_NTASKS="8", WORLD_SIZE="1"), 1)


def test_version_is_that_of_the_library() -> None:
    versions = document(f"bench all_reduce {SMALL}")["versions"]
    assert succeed("--version") == f"tutti {versions['tutti_library']}\n"
