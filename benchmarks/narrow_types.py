#!/usr/bin/env python3
"""Measures all-reduce of bfloat16 and float16 on host memory, in bytes a second over those of float32.
The types take turns."""

import argparse
import json
import statistics
import sys
from pathlib import Path

from compare import Failure, output_of, positive

TYPES = ("float", "bfloat16", "half")
# Sizes, how many calls are timed at each, and how many are checked. The largest takes the same path as the
# one before it, and making its test data would take most of the time.
RANGES = (("8", "4K", 2000, 1), ("32K", "2M", 100, 1), ("16M", "16M", 10, 1), ("256M", "256M", 2, 0))


def times_of(options: argparse.Namespace, data_type: str) -> dict[int, float]:
    times: dict[int, float] = {}
    for first, last, calls, checks in RANGES:
        flags = f"--device cpu --ranks {options.ranks} -d {data_type} -b {first} -e {last} -f 8"
        flags += f" -w {calls // 5 + 1} -n {calls} -c {checks} -a 3 --json"
        output = output_of([str(options.build / "bin" / "tutti"), "bench", "all_reduce", *flags.split()])
        times |= {
            row["bytes"]: row["out_of_place"]["time_us"] for row in json.loads(output)["runs"][0]["rows"]
        }
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build", help="build folder")
    add("--ranks", type=positive, default=2)
    add("--trials", type=positive, default=3)
    options = parser.parse_args()
    try:
        trials = [{name: times_of(options, name) for name in TYPES} for _ in range(options.trials)]
    except (Failure, OSError) as error:
        print(f"narrow_types.py: {error}", file=sys.stderr)
        return 1
    print(f"all_reduce on {options.ranks} ranks; medians of {options.trials} trials")
    print(f"{'bytes':>10}{'float32 us':>12}{'bfloat16':>10}{'float16':>10}")
    rows = []
    for size in trials[0]["float"]:
        wide, *narrow = (statistics.median(trial[name][size] for trial in trials) for name in TYPES)
        rows.append([wide / time for time in narrow])
        print(f"{size:>10}{wide:12.2f}" + "".join(f"{share:10.0%}" for share in rows[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    print(f"{'geometric mean':<22}" + "".join(f"{mean:10.0%}" for mean in means))
    return 0


if __name__ == "__main__":
    sys.exit(main())
