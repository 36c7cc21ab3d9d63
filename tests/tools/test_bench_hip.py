"""`tutti bench` on RCCL, with stand-ins for it and for the HIP runtime."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from tutti_command import COLLECTIVES, DROP_IN, ROCM, SHIMS, assert_all_right, document, succeed, tutti

TWO_GPUS = {"LD_LIBRARY_PATH": str(ROCM), "TEST_HIP_DEVICES": "2"}
SMALL = "--lib librccl.so.1 -b 1K -e 1K -n 2"


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_every_collective(collective: str) -> None:
    assert_all_right(succeed(f"bench {collective} {SMALL}", **TWO_GPUS), 1)


@pytest.mark.parametrize("ranks", ["--ranks 2", "-t 2", "-g 2"])
@pytest.mark.parametrize("replays", [0, 3])
def test_buffers_streams_and_graphs_come_from_hip_and_go_back(
    ranks: str, replays: int, tmp_path: Path
) -> None:
    log = tmp_path / "calls"
    assert_all_right(
        succeed(f"bench all_reduce {SMALL} {ranks} -G {replays}", **TWO_GPUS, TEST_HIP_LOG=str(log)), 1
    )
    calls = Counter(log.read_text().split())
    assert calls["hipStreamCreateWithFlags"] == calls["hipStreamDestroy"] == 2
    assert calls["hipMalloc"] == calls["hipFree"] > 0
    assert calls["hipHostMalloc"] == calls["hipHostFree"] > 0
    assert calls["hipStreamBeginCapture"] == calls["hipGraphDestroy"] == calls["hipGraphExecDestroy"]
    assert bool(calls["hipGraphLaunch"]) == bool(replays)


def test_there_is_a_rank_for_each_gpu() -> None:
    settings = TWO_GPUS | {"TEST_HIP_DEVICES": "3"}
    result = document("bench all_reduce --lib librccl.so.1 -b 3M -e 3M -n 1 --copy-floor", **settings)
    assert [(rank["gpu"], rank["device_name"]) for rank in result["topology"]["ranks"]] == [
        (gpu, f"Pretend Instinct {gpu}") for gpu in range(3)
    ]
    assert result["runs"][0]["rows"][0]["copy_floor_us"] > 0


def test_rccl_is_known_by_what_it_needs_and_brings_its_own_runtime(tmp_path: Path) -> None:
    disguised = shutil.copy(ROCM / "librccl.so.1", tmp_path / "libnccl.so.2")
    # A newer runtime in the path, which would fail.
    shutil.copy(SHIMS / "libforeign_library.so", tmp_path / "libamdhip64.so.7")
    table = succeed(f"bench all_reduce -b 1K -e 1K --lib {disguised}", LD_LIBRARY_PATH=f"{tmp_path}:{ROCM}")
    assert "Pretend Instinct 0" in table and "Library: 2.21.5" in table


def test_a_library_is_not_rccl_by_its_name(tmp_path: Path) -> None:
    shutil.copy(DROP_IN, tmp_path / "librccl.so.1")
    log = tmp_path / "calls"
    table = succeed(f"bench all_reduce {SMALL}", LD_LIBRARY_PATH=f"{tmp_path}:{ROCM}", TEST_HIP_LOG=str(log))
    assert "Library: Tutti" in table and not log.exists()


@pytest.mark.parametrize(
    ("flags", "settings", "message"),
    [
        ("", {"TEST_HIP_DEVICES": "0"}, "the HIP runtime finds no GPU"),
        ("", {"TEST_HIP_REFUSE": "hipGetDeviceCount"}, "cannot start HIP: unknown error (hipErrorUnknown)"),
        ("--device cpu", {}, "only Tutti works on host memory"),
        ("-e 3G", {}, "'s memory"),
    ],
)
def test_refuses_what_cannot_run(flags: str, settings: dict[str, str], message: str) -> None:
    done = tutti(f"bench all_reduce {SMALL} {flags}", **TWO_GPUS | settings)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("hipMalloc", "bytes of GPU memory: unknown error"),
        ("hipStreamSynchronize", "cannot wait for a stream"),
    ],
)
def test_a_failure_of_the_runtime_is_a_finding_on_the_named_machine(function: str, message: str) -> None:
    done = tutti(
        f"bench all_reduce {SMALL} --json", **TWO_GPUS, TEST_HIP_REFUSE=function, TUTTI_NODE_NAME="rack7"
    )
    cause = json.loads(done.stdout)["findings"][0]
    assert (done.returncode, cause["id"], cause["host"]) == (1, "call-failed", "rack7")
    assert message in cause["message"]
