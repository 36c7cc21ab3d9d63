"""Starts the `tutti` command as a user would, and reads what it prints."""

import contextlib
import json
import os
import select
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

TUTTI = Path(os.environ["TEST_TUTTI"])
DROP_IN = TUTTI.resolve().parent.parent / "lib" / "tutti" / "libnccl.so.2"
BENCH = f"{shlex.quote(str(TUTTI))} bench all_reduce"
SHIMS = TUTTI.parent.parent / "tests" / "tools"
SUPPORT = Path(__file__).resolve().parent.parent / "support"
ROCM = SHIMS / "gpus" / "rocm"
# Empty in a build that has no CUDA path.
EMULATOR = os.environ.get("TEST_CUDA_EMULATOR", "")
FAULTY = shlex.quote(str(SHIMS / "libfaulty_library.so"))
FOREIGN = shlex.quote(str(SHIMS / "libforeign_library.so"))
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall", "alltoallv"]
COLLECTIVES += ["gather", "scatter", "sendrecv", "hypercube"]

# Only a hang takes this long.
PATIENCE = 120

FULL = os.environ.get("TUTTI_TEST_FULL") == "1"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="private namespaces need root")


def environment(arguments: str, settings: dict[str, str]) -> dict[str, str]:
    """Holds nothing of a launcher or a job that the tests themselves may be running under."""
    kept = ("PATH", "HOME", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
    result = {name: os.environ[name] for name in kept if name in os.environ}
    result |= {"NCCL_SOCKET_IFNAME": "lo"} | settings
    if arguments.startswith("run") and (runtime := os.environ.get("TEST_SANITIZER_RUNTIME")):
        result["LD_PRELOAD"] = ":".join(filter(None, [runtime, result.get("LD_PRELOAD")]))
        result["ASAN_OPTIONS"] = "detect_leaks=0"  # The shell's and Python's are not ours.
    return result


@contextlib.contextmanager
def started(arguments: str, program: Path = TUTTI, /, **settings: str) -> Iterator["subprocess.Popen[str]"]:
    pipe = subprocess.PIPE
    command = [str(program), *shlex.split(arguments)]
    variables = environment(arguments, settings)
    with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process: "subprocess.Popen[str]") -> "subprocess.CompletedProcess[str]":
    output, errors = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def tutti(arguments: str, program: Path = TUTTI, /, **settings: str) -> "subprocess.CompletedProcess[str]":
    """Returns once the output is closed, so a process that is left running makes it time out."""
    with started(arguments, program, **settings) as process:
        return finish(process)


def launch(command: str, /, **settings: str) -> "subprocess.CompletedProcess[str]":
    return tutti(command, Path("env"), **settings)


def script(words: str) -> str:
    return f"sh -c {shlex.quote(words)}"


def isolated(words: str) -> str:
    """torchrun's store listens on every interface, so it gets a network of its own."""
    return f"unshare --net --pid --mount-proc --kill-child {script(f'ip link set lo up || exit; {words}')}"


def succeed(arguments: str, program: Path = TUTTI, /, **settings: str) -> str:
    done = tutti(arguments, program, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def document(arguments: str, /, **settings: str) -> Any:
    return json.loads(succeed(f"{arguments} --json", **settings))


def rows(table: str) -> list[list[str]]:
    """Reads the table as scripts for nccl-tests do."""
    found = [line.split() for line in table.splitlines() if not line.startswith("#")]
    assert all(len(row) == 13 for row in found), table
    return found


def assert_all_right(table: str, row_count: int) -> None:
    assert len(rows(table)) == row_count
    assert all(row[8] == "0" and row[12] in ("0", "N/A") for row in rows(table)), table
    assert "# Out of bounds values : 0 OK\n" in table


def assert_one_job(table: str, ranks: int, row_count: int = 1) -> None:
    """One process has printed one right table, whose header has a process of its own for every rank."""
    assert_all_right(table, row_count)
    devices = [line.split() for line in table.splitlines() if " Rank " in line]
    assert [(int(words[2]), words[8]) for words in devices] == [
        (r, os.uname().nodename) for r in range(ranks)
    ]
    assert len({words[6] for words in devices}) == ranks


def descendants(pid: int) -> Iterator[int]:
    """Parents come before their children."""
    children = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += [int(child) for child in listing.read_text().split()]
    for child in children:
        yield child
        yield from descendants(child)


def assert_ended(pids: Iterable[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid)) as process:
            assert select.select([process], [], [], PATIENCE)[0], f"process {pid} is still running"
