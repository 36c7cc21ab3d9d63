#!/usr/bin/env python3
"""Compares Tutti's collectives on host memory with those of its peers, on this machine.
With --tcp, each rank is on a host of its own, which is a network namespace."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from peers import FLOOR, PEERS, interface

COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "broadcast", "all_to_all")
SIZES = "8,32,128,512,1000,2K,8K,12000,32K,100000,128K,512K,1M,3000000,8M,24000000,64M,256M"
BUFFERS = ("reused", "fresh")
FLOAT_BYTES = 4
CROWDED_RANKS = 8
CROWDED_CORES = 2
HERE = Path(__file__).resolve().parent


class Failure(Exception):
    """A measurement could not be made, or gave wrong results."""


@dataclass(frozen=True)
class Case:
    """A collective and its count argument, with the bytes that nccl-tests would report for it."""

    collective: str
    count: int
    bytes: int
    buffers: str


@dataclass(frozen=True)
class Pair:
    """One peer's time and Tutti's, from the same run."""

    peer_us: float
    tutti_us: float

    @property
    def ratio(self) -> float:
        return self.peer_us / self.tutti_us


@dataclass(frozen=True)
class Point:
    case: Case
    pairs: dict[str, Pair]
    floor: Pair | None

    @property
    def rival(self) -> str:
        """The peer with the smallest ratio, so that Tutti gains nothing from being measured beside each."""
        return min(self.pairs, key=lambda name: self.pairs[name].ratio)

    @property
    def ratio(self) -> float:
        return self.pairs[self.rival].ratio


def make_cases(collective: str, options: argparse.Namespace) -> list[Case]:
    blocks = 1 if collective in ("all_reduce", "broadcast") else options.ranks
    counts = sorted({max(1, size // FLOAT_BYTES // blocks) for size in options.sizes})
    return [
        Case(collective, count, count * blocks * FLOAT_BYTES, buffers)
        for buffers in options.buffers
        for count in counts
    ]


def output_of(command: Sequence[str], cpus: Sequence[int] | None = None, tcp: bool = False) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"NCCL_SOCKET_IFNAME": interface(tcp), "NCCL_IB_DISABLE": "1"},
        preexec_fn=None if cpus is None else lambda: os.sched_setaffinity(0, cpus),
    )
    if done.returncode != 0:
        raise Failure(f"{command[0]} ended with status {done.returncode}\n{done.stdout}".rstrip())
    return done.stdout


def run_beside(command: Sequence[str], cases: Sequence[Case], options: argparse.Namespace) -> list[Pair]:
    words = [str(options.trials), str(options.trial_ms / 1000)]
    words += [word for case in cases for word in (case.collective, str(case.count), case.buffers)]
    output = output_of([*command, *words], tcp=options.tcp)
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    if len(rows) != len(cases) or any(row["ranks"] != options.ranks for row in rows):
        raise Failure(
            f"{command[0]} did not start one job of {options.ranks} ranks; leave it out with --peers"
        )
    return [Pair(row["peer_us"], row["tutti_us"]) for row in rows]


def one_cpu_per_core() -> list[int]:
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(cores.values())


def measure_crowded(build: Path, trials: int) -> dict[str, float]:
    """Times an 8-byte all-reduce with more ranks than cores. An MPI that spins is no rival there."""
    cpus = one_cpu_per_core()[:CROWDED_CORES]
    flags = f"--device cpu --ranks {CROWDED_RANKS} -b 8 -e 8 -w 100 -n 1000 -a 3 -T 120 --json"
    command = [str(build / "bin" / "tutti"), "bench", "all_reduce", *flags.split()]
    runs = [json.loads(output_of(command, cpus))["runs"][0] for _ in range(trials)]
    time_us = statistics.median(run["rows"][0]["out_of_place"]["time_us"] for run in runs)
    return {"ranks": CROWDED_RANKS, "cores": len(cpus), "time_us": time_us}


def geometric_means(points: Sequence[Point]) -> dict[str, float]:
    ratios: dict[str, list[float]] = {}
    for group in (lambda case: case.collective, lambda case: case.buffers, lambda case: "overall"):
        for point in points:
            ratios.setdefault(group(point.case), []).append(point.ratio)
    return {name: statistics.geometric_mean(values) for name, values in ratios.items()}


def describe(point: Point) -> dict[str, object]:
    pairs = {name: asdict(pair) for name, pair in point.pairs.items()}
    floor = asdict(point.floor) if point.floor else None
    return asdict(point.case) | {"ratio": point.ratio, "rival": point.rival, "peers": pairs, "floor": floor}


def find_commands(options: argparse.Namespace) -> dict[str, list[str]]:
    """By the names of the peers, of which the floor may be one."""
    commands = {}
    host_flags = ["--congestion", options.congestion] if options.congestion else []
    for peer in (*PEERS, FLOOR):
        if peer.name not in options.peers or not peer.serves(options.tcp):
            continue
        if command := peer.command(options.build, options.ranks, options.tcp, host_flags):
            commands[peer.name] = command
        else:
            print(
                f"Skipping {peer.title}: it is not installed, or was not at the last build", file=sys.stderr
            )
    if not commands.keys() - {FLOOR.name}:
        raise Failure("there is no peer to compare with")
    return commands


def measure(commands: dict[str, list[str]], options: argparse.Namespace) -> Iterator[Point]:
    for collective in options.collectives:
        cases = make_cases(collective, options)
        runs = {name: run_beside(command, cases, options) for name, command in commands.items()}
        for index, case in enumerate(cases):
            pairs = {name: run[index] for name, run in runs.items()}
            floor = pairs.pop(FLOOR.name, None)
            yield Point(case, pairs, floor)


def row_of(point: Point) -> str:
    case, pair = point.case, point.pairs[point.rival]
    floor = f"{point.floor.ratio:10.0%}" if point.floor else ""
    times = f"{pair.peer_us:12.3f}{pair.tutti_us:12.3f}"
    what = f"{case.collective:<15}{case.buffers:<8}{case.bytes:>10}"
    return f"{what}  {point.rival:<14}{times}{point.ratio:8.2f}{floor}"


def compare(options: argparse.Namespace) -> None:
    def show(line: str) -> None:
        print(line, file=sys.stderr if options.json else sys.stdout, flush=True)

    commands = find_commands(options)
    members = f"{options.ranks} hosts over TCP" if options.tcp else f"{options.ranks} ranks"
    show(f"{members}, float32, median of {options.trials} trials, beside {', '.join(commands)}.")
    show("Times are in microseconds. A ratio above 1 means that Tutti beats the fastest peer.\n")
    floor = "  of floor" if FLOOR.name in commands else ""
    show(
        f"{'collective':<15}{'buffers':<8}{'bytes':>10}  {'fastest peer':<21} time       Tutti   ratio{floor}"
    )

    points = []
    for point in measure(commands, options):
        show(row_of(point))
        points.append(point)

    means = geometric_means(points)
    worst = min(points, key=lambda point: point.ratio)
    show("\nGeometric mean of the ratios")
    for name, mean in means.items():
        show(f"  {name:<15}{mean:6.2f}")
    case = worst.case
    show(f"Worst point: {case.collective} of {case.bytes} {case.buffers} bytes, {worst.ratio:.2f}")

    skip_crowd = options.no_oversubscribed or options.tcp
    crowded = None if skip_crowd else measure_crowded(options.build, options.trials)
    if crowded:
        show("{ranks} ranks on {cores} cores, 8-byte all_reduce: {time_us:.1f} us".format_map(crowded))

    document = {name: getattr(options, name) for name in ("ranks", "tcp", "trials", "trial_ms", "buffers")}
    document |= {"points": [describe(point) for point in points], "geometric_means": means}
    text = json.dumps(document | {"worst": describe(worst), "oversubscribed": crowded}, indent=2)
    if options.json:
        print(text)
    if options.output:
        options.output.write_text(text + "\n")


def size_list(words: str) -> list[int]:
    sizes = []
    for word in words.split(","):
        match = re.fullmatch(r"([0-9]+)([KMG]?)", word.upper())
        size = int(match[1]) * 1024 ** ("", "K", "M", "G").index(match[2]) if match else 0
        if not 0 < size <= 1 << 32:
            raise argparse.ArgumentTypeError(f"'{word}' is not a size from 1 to 4G, such as 1000 or 64K")
        sizes.append(size)
    return sizes


def collective_list(words: str) -> list[str]:
    known = {name.replace("_", ""): name for name in COLLECTIVES}
    try:
        return list(dict.fromkeys(known[re.sub("[-_]", "", word)] for word in words.split(",")))
    except KeyError as error:
        raise argparse.ArgumentTypeError(f"{error} is none of {', '.join(COLLECTIVES)}") from None


def list_among(known: Sequence[str]) -> Callable[[str], list[str]]:
    def read(words: str) -> list[str]:
        for word in words.split(","):
            if word not in known:
                raise argparse.ArgumentTypeError(f"'{word}' is none of {', '.join(known)}")
        return list(dict.fromkeys(words.split(",")))

    return read


def positive(word: str) -> int:
    if int(word) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(word)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--build", type=Path, default=HERE.parent / "build", help="build folder")
    add("--ranks", type=positive, default=2, help="processes, each bound to a core of its own")
    add("--collectives", type=collective_list, default=",".join(COLLECTIVES), help="a list with commas")
    add("--sizes", type=size_list, default=SIZES, help="bytes, as nccl-tests counts them")
    add("--trials", type=positive, default=9, help="trials of each library at each point")
    add("--trial-ms", type=positive, default=5, help="length of a trial of the slower library")
    add(
        "--buffers", type=list_among(BUFFERS), default=",".join(BUFFERS), help="fresh: write before each call"
    )
    names = [peer.name for peer in (*PEERS, FLOOR)]
    add("--peers", "--mpi", type=list_among(names), default=",".join(names), help="those that are installed")
    add("--tcp", action="store_true", help="compare across hosts")
    add("--congestion", help="the congestion control of those hosts, if not this machine's")
    add("--no-oversubscribed", action="store_true", help="leave out the run of 8 ranks on 2 cores")
    add("--json", action="store_true", help="print JSON, and the table on standard error")
    add("-o", "--output", type=Path, help="also write the JSON to this file, for plot.py")
    options = parser.parse_args()
    cores = len(one_cpu_per_core())
    if options.ranks > cores:
        parser.error(f"--ranks {options.ranks} is unfair to MPI, which spins: there are only {cores} cores")
    return options


def main() -> int:
    try:
        compare(parse_options())
    except (Failure, OSError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
