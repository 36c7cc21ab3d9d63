"""Writes what other programs print, and runs the commands that read it."""

import json
import shlex
from pathlib import Path

import pytest
from tutti_command import tutti

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
SIZES = [1 << power for power in range(20, 31)]

# The corpus is other people's, and is not a part of this repository.
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason=f"there is no {CORPUS}")


def save(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def result(command, *arguments, **settings):
    """The document, whose verdict the exit status must agree with."""
    done = tutti(f"{command} --json {shlex.join(map(str, arguments))}", **settings)
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    assert done.returncode == (1 if document["verdict"] == "fail" else 0)
    for finding in document["findings"]:
        assert finding["id"] == "file-skipped" or finding["remedy"] or finding["severity"] == "info", finding
        assert finding["evidence"] or finding["severity"] != "error", finding
    return document


def refusal(command, *arguments):
    done = tutti(f"{command} {shlex.join(map(str, arguments))}")
    assert (done.returncode, done.stdout) == (2, ""), done
    return done.stderr


def alarms(document):
    """The findings that are more than information."""
    return [(each["id"], each["severity"]) for each in document["findings"] if each["severity"] != "info"]


def states(document):
    return {check["id"]: check["state"] for check in document["checks"]}


def find(document, name):
    found = [each for each in document["findings"] if each["id"] == name]
    assert found, document["findings"]
    return found[0]


def row(size, busbw, factor=1.0, wrong=0, kind="float sum -1"):
    half = f"{size / (busbw / factor) / 1e3:9.2f} {busbw / factor:7.2f} {busbw:7.2f}"
    return f"{size:12} {size // 4:13} {kind} {half} {wrong:6} {half} {0:6}\n"


def table(hosts=("node01", "node02"), busbw=40.0, sizes=SIZES, collective="all_reduce", rows=None, **options):
    """As nccl-tests 2.17 prints it. `busbw` may be a function of the size."""
    lines = [
        f"# Collective test starting: {collective}_perf\n",
        f"# nThread 1 nGpus 1 minBytes {sizes[0]} maxBytes {sizes[-1]} step: 2(factor) warmup iters: 5 ",
        f"iters: 20 agg iters: 1 validation: 1 graph: {options.pop('graph', 0)}\n#\n# Using devices\n",
        *(
            f"#  Rank {rank:2} Group  0 Pid  {4100 + rank} on {host:>10} device  0 [0000:1b:00] Some GPU\n"
            for rank, host in enumerate(hosts)
        ),
        "#\n#                                     out-of-place                       in-place\n",
        "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n",
        "#   (B)  (elements)                (us) (GB/s) (GB/s)         (us) (GB/s) (GB/s)\n",
        *(row(size, busbw(size) if callable(busbw) else busbw, **options) for size in sizes[:rows]),
    ]
    footer = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1 \n#\n"
    return "".join(lines) + (footer if rows is None else "")


def nccl(host, level, words, pid=100, source="misc/socket.cc:50"):
    place = f"{source} " if level == "WARN" else ""
    return f"{host}:{pid}:{pid + 7} [0] {place}NCCL {level} {words}\n"


def ibstat(*ports):
    """Each port is a dictionary of what differs from a healthy one."""
    healthy = {"State": "Active", "Physical state": "LinkUp", "Rate": 400, "SM lid": 1}
    healthy["Link layer"] = "InfiniBand"
    return "".join(
        f"CA 'mlx5_{index}'\n\tCA type: MT4129\n\tNumber of ports: 1\n\tFirmware version: 28.39.1002\n"
        + "\tPort 1:\n"
        + "".join(f"\t\t{name}: {value}\n" for name, value in (healthy | port).items())
        for index, port in enumerate(ports)
    )
