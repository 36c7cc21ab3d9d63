"""`tutti bench` under the real mpirun and srun, with no flag that tells it of them."""

import json
import re
import shlex
from pathlib import Path

import pytest
from job_by_address import OPEN, SMALL
from tutti_command import BENCH, FAULTY, SUPPORT, assert_all_right, assert_one_job, launch, needs_root, script
from validation import VALIDATE, errors, verdict_of

SCRIPTS = shlex.quote(str(SUPPORT))
WITH_SLURM = f"{SCRIPTS}/with-slurm"

OPEN_MPI = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n 3"
MPICH = "mpirun.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -n 3"
SRUN = f"{WITH_SLURM} srun --overcommit -n 3"


LAUNCHERS = [
    pytest.param(OPEN_MPI, 0, id="openmpi"),
    pytest.param(MPICH, 0, id="mpich"),
    pytest.param(SRUN, 1, id="srun", marks=needs_root),
    pytest.param(f"{SRUN} --mpi=pmix", 0, id="srun-pmix", marks=needs_root),
    pytest.param(f"{SRUN} --mpi=pmi2", 0, id="srun-pmi2", marks=needs_root),
]


@pytest.mark.parametrize(("launcher", "warnings"), LAUNCHERS)
def test_one_rank_prints_the_table_of_all(launcher: str, warnings: int) -> None:
    done = launch(f"{launcher} {BENCH} --device cpu -b 8 -e 2M -f 64 -n 2")
    assert done.returncode == 0, done.stderr
    assert_one_job(done.stdout, 3, 4)
    assert done.stderr.count(OPEN) == done.stderr.count("tutti") == warnings, done.stderr


@needs_root
@pytest.mark.parametrize(
    "launcher",
    [
        f"mpirun.openmpi --allow-run-as-root --bind-to none --mca plm_rsh_agent {SCRIPTS}/on-host --host",
        f"mpirun.mpich -iface switch0 -launcher rsh -launcher-exec {SCRIPTS}/on-host -hosts",
    ],
    ids=["openmpi", "mpich"],
)
def test_a_job_spans_hosts(launcher: str) -> None:
    job = f"{launcher} 10.0.0.1:2,10.0.0.2:1 -n 3 {BENCH} --device cpu -b 8 -e 2M -f 64 -n 2"
    done = launch(f"{SCRIPTS}/with-hosts 2 {job}", NCCL_SOCKET_IFNAME="eth0", NCCL_IB_DISABLE="1")
    assert done.returncode == 0, done.stderr
    assert_all_right(done.stdout, 4)
    hosts = [line.split()[8] for line in done.stdout.splitlines() if " Rank " in line]
    assert hosts == ["host0", "host0", "host1"]


@pytest.mark.parametrize(
    "launcher", [OPEN_MPI, MPICH, pytest.param(SRUN, marks=needs_root)], ids=["openmpi", "mpich", "srun"]
)
def test_the_result_is_written_before_the_launcher_ends_a_failed_job(launcher: str, tmp_path: Path) -> None:
    flags = f"--device cpu -b 128 -e 512 -f 2 -n 2 --lib {FAULTY} -o {tmp_path}/a.json"
    done = launch(f"{launcher} {BENCH} {flags}", TEST_FAULT="die", TUTTI_SECRET="hush")
    cause = json.loads((tmp_path / "a.json").read_text())["findings"][0]
    assert (done.returncode, cause["id"], cause["rank"]) == (1, "rank-died", 1)
    assert done.stderr.count("[rank-died]") == 1 and OPEN not in done.stderr


@pytest.mark.parametrize(
    ("launcher", "rank"), [(OPEN_MPI, "OMPI_COMM_WORLD_RANK"), (MPICH, "PMI_RANK")], ids=["openmpi", "mpich"]
)
def test_a_rank_that_never_starts_ends_the_wait_at_the_limit(launcher: str, rank: str) -> None:
    words = f"if [ ${rank} = 1 ]; then exec sleep 1000; fi; exec {BENCH} {SMALL} -T 1"
    done = launch(f"{launcher} {script(words)}")
    assert done.returncode != 0
    assert "not all 3 ranks reached the launcher's PMI" in done.stderr


def test_one_mpirun_may_run_several_benchmarks() -> None:
    done = launch(f"{OPEN_MPI} {script(f'{BENCH} {SMALL} && {BENCH} {SMALL}')}")
    assert done.returncode == 0, done.stderr
    assert_all_right(done.stdout, 2)


def test_says_that_pmi_serves_one_program() -> None:
    done = launch(f"{MPICH} {script(f'{BENCH} {SMALL} && {BENCH} {SMALL}')}")
    assert done.returncode != 0
    assert "launch each program by itself" in done.stderr


@pytest.mark.parametrize(
    "launcher", [OPEN_MPI, MPICH, pytest.param(SRUN, marks=needs_root)], ids=["openmpi", "mpich", "srun"]
)
def test_validate_takes_the_processes_of_a_node_for_its_ranks(launcher: str) -> None:
    result = verdict_of(
        launch(f"{launcher} {VALIDATE} --quick --json --steps collectives", TUTTI_SECRET="hush")
    )
    assert (errors(result), result["facts"]["nodes"], result["runs"][0]["ranks"]) == ([], 1, 3)


@pytest.mark.parametrize(
    ("before", "in_colour"),
    [("", True), ("NO_COLOR=1", False), (OPEN_MPI, False)],
    ids=["alone", "off", "mpirun"],
)
def test_colour_is_for_terminals_that_are_not_mpiruns(before: str, in_colour: bool) -> None:
    validate = f"{before} {VALIDATE} --quick --steps inventory"
    done = launch(f"script --quiet --return --command {shlex.quote(validate)} /dev/null")
    assert done.returncode == 0, done.stdout
    assert bool(re.search(r"\x1b\[[\d;]+m", done.stdout)) == in_colour


def test_validate_names_the_rank_whose_death_makes_mpirun_end_the_job(tmp_path: Path) -> None:
    validate = f"{VALIDATE} --quick --steps inventory --soak 1h -o {tmp_path}/a.json"
    victim = f"(until grep -qs soak {tmp_path}/a.json; do sleep 0.05; done; kill -KILL $$) &"
    node = "export NCCL_HOSTID=$OMPI_COMM_WORLD_RANK TUTTI_NODE_NAME=node$OMPI_COMM_WORLD_RANK"
    done = launch(
        f"{OPEN_MPI} {script(f'{node}; [ $OMPI_COMM_WORLD_RANK != 2 ] || {victim} exec {validate}')}"
    )
    result = json.loads((tmp_path / "a.json").read_text())
    assert done.returncode != 0
    assert [(error["id"], error["host"]) for error in errors(result)] == [
        ("node-lost", "node2"),
        ("interrupted", None),
    ]
