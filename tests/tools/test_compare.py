"""The arithmetic of `make bench`, with scripts that print fixed times in place of the MPIs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

COMPARE = Path(__file__).resolve().parents[2] / "benchmarks" / "compare.py"


def add_mpi(folder: Path, name: str, times: list[tuple[float, float]]) -> None:
    (folder / "benchmarks").mkdir(exist_ok=True)
    (folder / "benchmarks" / f"beside_{name}").touch()
    lines = [json.dumps({"ranks": 1, "peer_us": mpi, "tutti_us": tutti}) for mpi, tutti in times]
    launcher = folder / f"mpirun.{name}"
    launcher.write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in lines))
    launcher.chmod(0o755)


def compare(folder: Path) -> "subprocess.CompletedProcess[str]":
    flags = [
        "--ranks=1",
        "--collectives=allreduce",
        "--sizes=8,1K",
        "--buffers=fresh",
        "--no-oversubscribed",
        "--json",
    ]
    command = [sys.executable, "-B", str(COMPARE), f"--build={folder}", *flags]
    return subprocess.run(command, env=os.environ | {"PATH": str(folder)}, capture_output=True, text=True)


def test_each_point_takes_the_smaller_ratio_of_its_pairs(tmp_path: Path) -> None:
    add_mpi(tmp_path, "openmpi", [(8, 1), (10, 20)])
    add_mpi(tmp_path, "mpich", [(9, 2), (30, 10)])
    result = json.loads(compare(tmp_path).stdout)
    assert [point["ratio"] for point in result["points"]] == [4.5, 0.5]
    assert result["geometric_means"] == pytest.approx({"all_reduce": 1.5, "fresh": 1.5, "overall": 1.5})
    assert [point["rival"] for point in result["points"]] == ["mpich", "openmpi"]
    assert result["worst"]["bytes"] == 1024


def test_an_absent_mpi_is_skipped_and_none_is_a_failure(tmp_path: Path) -> None:
    assert compare(tmp_path).returncode == 1
    add_mpi(tmp_path, "mpich", [(9, 2), (30, 10)])
    done = compare(tmp_path)
    assert done.returncode == 0
    assert "Skipping Open MPI" in done.stderr
