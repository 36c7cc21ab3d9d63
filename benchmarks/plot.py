#!/usr/bin/python3
"""Draws what compare.py or gpu.py wrote with -o. For compare.py's, it also prints the manual's tables."""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

SIZE_TICKS = {2**3: "8 B", 2**10: "1 KiB", 2**20: "1 MiB", 2**28: "256 MiB"}
STYLES = {"reused": ("#0b62a4", "o"), "fresh": ("#d9730d", "s")}


def size_axis(axes: Any) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xticks(list(SIZE_TICKS), list(SIZE_TICKS.values()), fontsize=8)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def by_collective(document: Any) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for point in document["points"]:
        groups.setdefault(point["collective"].replace("_", "-"), []).append(point)
    return groups


def draw_ratios(figure: Any, document: Any) -> None:
    groups = by_collective(document)
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (collective, points) in zip(panels, groups.items(), strict=True):
        for buffers in document["buffers"]:
            own = [point for point in points if point["buffers"] == buffers]
            colour, marker = STYLES[buffers]
            sizes, ratios = ([point[key] for point in own] for key in ("bytes", "ratio"))
            axes.plot(sizes, ratios, color=colour, marker=marker, markersize=3, label=f"{buffers} buffers")
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set_title(collective)
        axes.set_yscale("log", base=2)
        size_axis(axes)
    ticks = [tick for tick in (0.5, 1, 2, 4, 8, 16) if tick <= max(2, panels[0].get_ylim()[1])]
    panels[0].set_yticks(ticks, [f"{tick}x" for tick in ticks])
    panels[0].yaxis.set_minor_locator(NullLocator())
    panels[0].set_ylabel("fastest peer's time / Tutti's")
    panels[0].legend(frameon=False, fontsize=8)


def draw_times(figure: Any, results: Any) -> None:
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (ranks, rows) in zip(panels, results.items(), strict=True):
        for key, label in (("tutti_us", "Tutti"), ("nccl_us", "NCCL"), ("floor_us", "one copy")):
            if key in rows[0]:
                sizes, times = ([row[name] for row in rows] for name in ("bytes", key))
                axes.plot(sizes, times, marker="o", markersize=3, label=label)
        axes.set_title(f"all-reduce, {ranks} ranks")
        axes.set_yscale("log")
        size_axis(axes)
    panels[0].set_ylabel("microseconds")
    panels[0].legend(frameon=False, fontsize=8)


def size_of(point: Any) -> str:
    size = point["bytes"]
    for unit, name in ((2**20, "MiB"), (2**10, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size / 1e6:.0f} MB" if size > 1e6 else f"{size / 1e3:.0f} kB" if size > 1e4 else f"{size} B"


def print_tables(document: Any) -> None:
    print("| Collective | Geometric mean | Lowest | Share of the floor | Where a peer wins |")
    print("|---" * 5 + "|")
    for name, points in (by_collective(document) | {"all five": document["points"]}).items():
        mean = statistics.geometric_mean(point["ratio"] for point in points)
        floors = [
            point["floor"]["peer_us"] / point["floor"]["tutti_us"] for point in points if point["floor"]
        ]
        share = f"{statistics.geometric_mean(floors):.0%}" if floors else ""
        lost = [point for point in points if round(point["ratio"], 2) < 1]
        losses = "; ".join(
            f"{size_of(each)} {each['buffers']}, {each['ratio']:.2f} ({each['rival']})" for each in lost
        )
        where = f"{len(lost)} of {len(points)} points" if name == "all five" else losses
        lowest = min(point["ratio"] for point in points)
        print(f"| {name.capitalize()} | {mean:.2f} | {lowest:.2f} | {share} | {where} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON")
    parser.add_argument("picture", type=Path, help="a .png or .svg to write")
    options = parser.parse_args()
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    try:
        document = json.loads(options.results.read_text())
        if "gpu" in document:
            draw_times(figure, document["gpu"])
        else:
            draw_ratios(figure, document)
            print_tables(document)
        figure.savefig(options.picture, dpi=100)
    except (KeyError, TypeError, json.JSONDecodeError):
        print(f"plot.py: {options.results} is not what compare.py or gpu.py writes", file=sys.stderr)
        return 1
    except (OSError, ValueError) as error:
        print(f"plot.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
