#!/usr/bin/env python3
"""Measures all-reduce on CUDA memory beside a plain copy, and beside NCCL if that runs with as many ranks.
Ranks that share a GPU need NCCL 2.30 or later. The libraries take turns, and each result is checked."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from compare import Failure, output_of, positive

SWEEPS = ("-b 8 -e 256K -f 8 -w 20 -n 200", "-b 1M -e 256M -f 4 -w 5 -n 20")


def runs_with(command: list[str]) -> bool:
    flags = ["-b", "8", "-e", "8", "-n", "1", "-T", "30"]
    return subprocess.run([*command, *flags], capture_output=True).returncode == 0


def rows_of(command: list[str]) -> list[Any]:
    outputs = (output_of([*command, *sweep.split(), "--copy-floor", "--json"]) for sweep in SWEEPS)
    return [row for output in outputs for row in json.loads(output)["runs"][0]["rows"]]


def measure(commands: dict[str, list[str]], trials: int) -> list[dict[str, float]]:
    runs = [{name: rows_of(command) for name, command in commands.items()} for _ in range(trials)]
    return [
        {
            "bytes": row["bytes"],
            "floor_us": statistics.median(run["tutti"][index]["copy_floor_us"] for run in runs),
        }
        | {
            f"{name}_us": statistics.median(run[name][index]["out_of_place"]["time_us"] for run in runs)
            for name in commands
        }
        for index, row in enumerate(runs[0]["tutti"])
    ]


def compare(options: argparse.Namespace) -> None:
    bench = [str(options.build / "bin" / "tutti"), "bench", "all_reduce", "--device", "cuda", "-a", "3"]
    if not runs_with(bench):
        print("Skipping CUDA memory: there is no GPU, or this build has no CUDA path", file=sys.stderr)
        return
    results = {}
    for ranks in options.ranks:
        commands = {"tutti": [*bench, "--ranks", str(ranks)]}
        nccl = ["env", "NCCL_MULTI_RANK_GPU_ENABLE=1", *commands["tutti"], "--lib", options.nccl]
        if runs_with(nccl):
            commands["nccl"] = nccl
        else:
            print(f"Skipping NCCL: {options.nccl} does not run with {ranks} ranks", file=sys.stderr)
        results[ranks] = measure(commands, options.trials)
        print(f"\nall_reduce on {ranks} ranks; medians of {options.trials} trials")
        print(f"{'bytes':>10}{'Tutti us':>11}{'floor us':>11}{'of floor':>10}{'NCCL us':>11}{'ratio':>8}")
        for row in results[ranks]:
            own, floor, theirs = row["tutti_us"], row["floor_us"], row.get("nccl_us")
            beside = f"{theirs:11.1f}{theirs / own:8.2f}" if theirs else ""
            print(f"{row['bytes']:>10}{own:11.1f}{floor:11.1f}{floor / own:10.0%}{beside}", flush=True)
    if options.output:
        options.output.write_text(json.dumps({"gpu": results}, indent=2) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build", help="build folder")
    add("--ranks", type=positive, nargs="+", default=[2, 4, 8], help="processes")
    add("--trials", type=positive, default=3)
    add("--nccl", default="libnccl.so.2", help="NCCL's library")
    add("-o", "--output", type=Path, help="also write JSON to this file, for plot.py")
    try:
        compare(parser.parse_args())
    except (Failure, OSError) as error:
        print(f"gpu.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
