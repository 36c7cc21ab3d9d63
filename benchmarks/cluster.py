#!/usr/bin/env python3
"""Measures Tutti on hosts that are network namespaces: on shaped links, beside iperf3 and the cost model;
with small calls in groups, beside separate ones; and starting with many ranks."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from compare import Failure, collective_list, output_of
from peers import WITH_HOSTS

SHAPED_HOSTS = 4
GIGABITS = 1
CROWD_HOSTS = 32
CROWD_RANKS = 128
GROUP = 64
# Hosts, and ranks in all.
GROUP_JOBS = ((1, 2), (1, 4), (2, 2), (2, 4))
PARTS = {
    "shaped": [str(SHAPED_HOSTS), "--rate", f"{GIGABITS}gbit"],
    "groups": ["2"],
    "crowd": [str(CROWD_HOSTS)],
}
SIZES = ["-b", "1M", "-e", "64M", "-f", "4"]


def on_host(host: int, command: list[str]) -> list[str]:
    return ["ip", "netns", "exec", f"host{host}", *command]


def bench(tutti: str, hosts: int, ranks: int, flags: list[str]) -> Any:
    """Runs `tutti bench` as one job with the hosts' ranks in blocks, and returns its rows."""
    command = [tutti, "bench", *flags, "--device", "cpu", "--master", "10.0.0.1:29500", "-T", "120", "--json"]
    shared = os.environ | {"WORLD_SIZE": str(ranks), "TUTTI_SECRET": os.urandom(16).hex()}
    shared |= {"NCCL_SOCKET_IFNAME": "eth0", "NCCL_IB_DISABLE": "1"}
    processes = [
        subprocess.Popen(
            on_host(rank * hosts // ranks, command),
            env=shared | {"RANK": str(rank)},
            stdout=subprocess.PIPE if rank == 0 else None,
        )
        for rank in range(ranks)
    ]
    output = processes[0].communicate()[0]
    if any([process.wait() for process in processes]):
        raise Failure(f"tutti bench failed\n{output.decode()}")
    return json.loads(output)["runs"][0]["rows"]


def iperf_gigabytes() -> float:
    command = on_host(1, ["iperf3", "--server", "--one-off", "--bind", "10.0.0.2", "--forceflush"])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            next(line for line in server.stdout if "listening" in line)
            report = output_of(on_host(0, ["iperf3", "--client", "10.0.0.2", "--time", "4", "--json"]))
        finally:
            server.terminate()
    return float(json.loads(report)["end"]["sum_received"]["bits_per_second"]) / 8e9


def measure_shaped(tutti: str, collectives: list[str]) -> None:
    link = iperf_gigabytes()
    print(f"{SHAPED_HOSTS} hosts, links shaped to {GIGABITS} Gbit/s, on which iperf3 gets {link:.4f} GB/s.")
    print("The model is of a call alone. In a series, a root begins the next while the last is on its way.")
    print(f"{'':<25}{'predicted':>11}{'alone':>19}{'in a series':>30}")
    print(f"{'collective':<15}{'bytes':>10}{'us':>11}" + f"{'us':>11}{'error':>8}" * 2 + f"{'of iperf3':>11}")
    for collective in collectives:
        flags = [collective, *SIZES, "-w", "1", "-n", "4", "-a", "3"]
        alone, series = (bench(tutti, SHAPED_HOSTS, SHAPED_HOSTS, [*flags, "-z", mode]) for mode in "10")
        plan = [tutti, "plan", collective, f"--nodes={SHAPED_HOSTS}", f"--link-rate={GIGABITS}", *SIZES]
        forecast = json.loads(output_of([*plan, "--json"]))["forecast"]["rows"]
        for predicted, *rows in zip(forecast, alone, series, strict=True):
            times = [row["out_of_place"]["time_us"] for row in rows]
            print(
                f"{collective:<15}{rows[1]['bytes']:>10}{predicted['time_us']:11.0f}"
                + "".join(f"{each:11.0f}{predicted['time_us'] / each - 1:+8.1%}" for each in times)
                + f"{rows[1]['out_of_place']['busbw'] / link:11.1%}",
                flush=True,
            )


def measure_groups(tutti: str, hosts: int, ranks: int) -> None:
    # The buffers are as long as the end of the range. That gives each call of a group a stretch of its own.
    flags = ["all_reduce", "-b", "8", "-e", "256K", "-f", "16", "-a", "3"]
    groups = 200 if hosts == 1 else 10
    separate, grouped = (
        bench(tutti, hosts, ranks, [*flags, "-m", str(size), "-w", "2", "-n", str(groups * GROUP // size)])
        for size in (1, GROUP)
    )
    print(f"\n{GROUP} all-reduces by {ranks} ranks on {hosts} of the hosts")
    print(f"{'bytes':>10}{'separate us':>14}{'grouped us':>14}{'ratio':>8}")
    for rows in zip(separate, grouped, strict=True):
        apart, together = (row["out_of_place"]["time_us"] * GROUP for row in rows)
        print(f"{rows[0]['bytes']:>10}{apart:14.1f}{together:14.1f}{apart / together:8.2f}", flush=True)


def measure_crowd(tutti: str) -> None:
    start = time.monotonic()
    bench(tutti, CROWD_HOSTS, CROWD_RANKS, ["all_reduce", "-b", "4K", "-e", "4K", "-w", "0", "-n", "1"])
    seconds = time.monotonic() - start
    print(
        f"\n{CROWD_RANKS} ranks on {CROWD_HOSTS} hosts start, check an all_reduce and exit: {seconds:.1f} s"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build", help="build folder")
    add("--collectives", type=collective_list, default="all_reduce", help="a list with commas")
    add("--only", choices=PARTS, help="one of the measurements")
    add("--inside", choices=PARTS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    tutti = str(options.build / "bin" / "tutti")
    os.environ["PATH"] += ":/usr/sbin"
    try:
        if options.inside == "shaped":
            measure_shaped(tutti, options.collectives)
        elif options.inside == "groups":
            for hosts, ranks in GROUP_JOBS:
                measure_groups(tutti, hosts, ranks)
        elif options.inside == "crowd":
            measure_crowd(tutti)
        else:
            again = [sys.executable, *sys.argv, "--inside"]
            parts = [options.only] if options.only else list(PARTS)
            return max(subprocess.call([WITH_HOSTS, *PARTS[part], *again, part]) for part in parts)
    except (Failure, OSError) as error:
        print(f"cluster.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
