"""`tutti bench` on device memory, with the emulator in place of the CUDA driver."""

import json

import pytest
from job_by_address import Job
from tutti_command import COLLECTIVES, EMULATOR, FOREIGN, assert_all_right, document, succeed, tutti

EMULATED = {"LD_LIBRARY_PATH": EMULATOR}
SMALL = "--device cuda -b 1K -e 1K -n 2"

pytestmark = pytest.mark.skipif(not EMULATOR, reason="this build has no CUDA path")


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_every_collective(collective: str) -> None:
    assert_all_right(succeed(f"bench {collective} {SMALL} --ranks 2", **EMULATED), 1)


@pytest.mark.parametrize("ranks", ["--ranks 2", "-t 2", "-g 2"])
@pytest.mark.parametrize("replays", [0, 2])
def test_ranks_share_a_gpu_with_and_without_graphs(ranks: str, replays: int) -> None:
    assert_all_right(succeed(f"bench all_reduce {SMALL} {ranks} -G {replays}", **EMULATED), 1)


@pytest.mark.parametrize("flags", ["--ranks 2 -R 1", "-g 2 -R 2 -x 2"])
def test_registered_buffers_are_used_in_place(flags: str) -> None:
    done = succeed(f"bench all_gather {SMALL} {flags}", NCCL_DEBUG="INFO", **EMULATED)
    assert done.count("used in place") == 4


def test_refuses_to_register_with_a_library_that_cannot() -> None:
    done = tutti(f"bench all_reduce {SMALL} -R 2 --lib {FOREIGN}", **EMULATED)
    assert done.returncode == 2
    assert "-R needs ncclMemAlloc" in done.stderr


def test_cuda_is_the_default_and_has_a_copy_floor() -> None:
    result = document("bench all_reduce -b 2M -e 2M -n 1 --copy-floor", **EMULATED)
    assert result["parameters"]["device"] == "cuda"
    assert result["topology"]["ranks"][0]["gpu"] == 0
    assert result["runs"][0]["rows"][0]["copy_floor_us"] > 0


def test_measures_a_library_that_is_not_tutti() -> None:
    result = document(f"bench alltoall {SMALL} --ranks 2 --lib {FOREIGN}", **EMULATED)
    assert (result["verdict"], result["versions"]["tutti_library"]) == ("pass", None)


def test_refuses_buffers_that_exceed_the_gpu() -> None:
    done = tutti("bench all_reduce --device cuda --ranks 2 -e 100T", **EMULATED)
    assert (done.returncode, done.stdout) == (2, "")
    assert "'s memory" in done.stderr


@pytest.mark.parametrize(
    ("ranks", "given", "expected"),
    [
        ("--ranks 2", None, None),
        ("-g 2", None, "8"),
        ("-t 5", None, "10"),
        ("-g 17", None, "32"),
        ("-g 2", "6", "6"),
    ],
)
def test_asks_for_queues_where_a_process_shares_a_gpu(
    ranks: str, given: str | None, expected: str | None
) -> None:
    name = "CUDA_DEVICE_MAX_CONNECTIONS"
    settings = EMULATED | {"CUDA_EMULATOR_SMS": "64"} | ({name: given} if given else {})
    done = tutti(f"bench all_reduce {SMALL} {ranks} -n 1 -w 0 -c 0 --json", **settings)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["environment"].get(name) == expected
    assert (name in done.stderr) == (ranks == "-g 17")


@pytest.mark.parametrize(("local_ranks", "gpus"), [([], [0, 1, 0]), (["1", "1", "0"], [1, 1, 0])])
def test_a_launched_rank_takes_the_gpu_of_its_local_rank(local_ranks: list[str], gpus: list[int]) -> None:
    with Job(3, **EMULATED, CUDA_EMULATOR_DEVICES="2") as job:
        for rank in range(3):
            job.start(rank, f"{SMALL} --json", LOCAL_RANK=local_ranks[rank] if local_ranks else "")
        first, *_ = job.finish()
    assert [rank["gpu"] for rank in json.loads(first.stdout)["topology"]["ranks"]] == gpus
