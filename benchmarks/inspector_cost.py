#!/usr/bin/env python3
"""Measures what TUTTI_INSPECT adds to an all-reduce. Runs with and without it take turns, and
a second series without it shows how much of a difference is noise."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from compare import Failure, output_of, positive, size_list

# Long enough for several turns of the thread that writes, whose time counts where all cores are busy.
RUN_MICROSECONDS = 300_000
# A series of small calls must fit in the inspector's buffer: a record that is lost costs less.
MOST_CALLS = 25_000


def time_of(command: list[str], size: int, calls: int) -> float:
    flags = f"-b {size} -e {size} -w {calls // 10} -n {calls} -c 0 --json"
    row = json.loads(output_of([*command, *flags.split()]))["runs"][0]["rows"][0]
    return statistics.fmean(row[half]["time_us"] for half in ("out_of_place", "in_place"))


def measure(options: argparse.Namespace, size: int) -> dict[str, list[float]]:
    bench = [str(options.build / "bin" / "tutti"), "bench", "all_reduce", "--device", options.device]
    bench += ["--ranks", str(options.ranks)]
    off = ["env", "TUTTI_INSPECT=", *bench]
    calls = max(10, min(MOST_CALLS, round(RUN_MICROSECONDS / time_of(off, size, 200))))
    times: dict[str, list[float]] = {}
    for trial in range(options.trials):
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            series = [("off", off), ("off again", off), ("on", ["env", f"TUTTI_INSPECT={folder}", *bench])]
            if options.other:
                series.append(("other", [*off, "--lib", str(options.other)]))
            first = trial % len(series)
            for name, command in series[first:] + series[:first]:
                times.setdefault(name, []).append(time_of(command, size, calls))
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build", help="build folder")
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--ranks", type=positive, default=2)
    add("--sizes", type=size_list, default="8,1M", help="bytes, with commas")
    add("--trials", type=positive, default=15)
    add("--folder", type=Path, help="where the records go for a while; by default the temporary folder")
    add("--other", type=Path, help="another build's libnccl.so.2, to measure without the inspector too")
    options = parser.parse_args()
    print(f"all_reduce on {options.ranks} ranks; medians of {options.trials} trials")
    print(f"{'bytes':>10}  {'inspector':<10}{'time us':>10}{'change':>9}")
    try:
        for size in options.sizes:
            times = measure(options, size)
            for name, own in times.items():
                # Trials that ran next to each other met the same machine.
                ratio = statistics.median(one / off for one, off in zip(own, times["off"], strict=True))
                print(f"{size:>10}  {name:<10}{statistics.median(own):10.3f}{ratio - 1:+9.1%}", flush=True)
    except (Failure, OSError) as error:
        print(f"inspector_cost.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
