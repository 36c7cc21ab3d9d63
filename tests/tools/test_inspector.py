"""What TUTTI_INSPECT writes, and what `tutti report` makes of it and of NCCL's Inspector."""

import gzip
import json
import os
import re

import pytest
from samples import alarms, find, refusal, result, save, table
from tutti_command import succeed, tutti

MIB = 1 << 20


def record(rank=0, size=MIB, time_us=100, coll="AllReduce", name=None, **metadata):
    """As NCCL writes it, on 4 ranks."""
    kind = "p2p" if coll in ("Send", "Recv") else "coll"
    payload, factor = {"AllReduce": (size, 1.5), "AllGather": (4 * size, 0.75)}.get(coll, (size, 1))
    algbw = payload / time_us / 1e3 if time_us else 0
    figures = {"sn": 7, "msg_size_bytes": size, "exec_time_us": time_us, "timing_source": "kernel_gpu"}
    figures |= {"algobw_gbs": algbw, "busbw_gbs": algbw * factor}
    header = {"id": "0x5eed", "rank": rank, "n_ranks": 4, "nnodes": 2} | ({"comm_name": name} if name else {})
    origin = {"inspector_output_format_version": "v4.0", "hostname": f"node{rank // 2}", "pid": 9} | metadata
    perf = {kind: coll} | {f"{kind}_{key}": value for key, value in figures.items()}
    return json.dumps({"header": header, "metadata": origin, f"{kind}_perf": perf}) + "\n"


RECORDS = [
    record(0, time_us=100),
    record(3, time_us=300),
    record(0, size=8, time_us=10),
    record(0, size=8, time_us=0),
    record(1, coll="AllGather"),
    record(1, coll="Send"),
]


def columns(document, name, *keys):
    return [tuple(row[key] for key in keys) for row in document["tables"][name]]


@pytest.mark.parametrize(
    ("collective", "function", "blocks", "factor"),
    [
        ("all_reduce", "AllReduce", 1, 4 / 3),
        ("all_gather", "AllGather", 3, 2 / 3),
        ("reduce_scatter", "ReduceScatter", 3, 2 / 3),
        ("alltoall", "AlltoAll", 3, 2 / 3),
        ("broadcast", "Broadcast", 1, 1),
        ("sendrecv", "Send", 1, 1),
    ],
)
def test_a_jobs_records_have_the_figures_of_nccl_tests(tmp_path, collective, function, blocks, factor):
    folder = tmp_path / "not" / "yet"
    size = 3 << 14
    flags = f"--device cpu --ranks 3 -b {size} -e {size} -n 5 -w 0 -c 0"
    succeed(f"bench {collective} {flags}", TUTTI_INSPECT=str(folder))
    assert sorted(path.suffix for path in folder.iterdir()) == [".jsonl"] * 3 + [".prom"] * 3

    kind = "p2p" if function == "Send" else "coll"
    lines = [json.loads(line) for path in folder.glob("*.jsonl") for line in path.read_text().splitlines()]
    assert len({line["header"]["id"] for line in lines}) == 1
    assert {line["metadata"]["hostname"] for line in lines} == {os.uname().nodename}
    written = max(path.stat().st_mtime for path in folder.iterdir())
    assert all(abs(line["metadata"]["dump_timestamp_us"] / 1e6 - written) < 600 for line in lines)
    every = [line.get(f"{kind}_perf", {}) for line in lines]
    own = [
        each
        for each in every
        if each.get(kind) == function and each[f"{kind}_msg_size_bytes"] == size / blocks
    ]
    assert len(own) >= 30
    for each in own:
        nanoseconds = each[f"{kind}_exec_time_ns"]
        assert each[f"{kind}_exec_time_us"] == max(1, (nanoseconds + 500) // 1000)
        assert each[f"{kind}_algobw_gbs"] == pytest.approx(size / nanoseconds, abs=1e-6)
        assert each[f"{kind}_busbw_gbs"] == pytest.approx(size / nanoseconds * factor, abs=1e-6)

    label = r'[a-z_]+="[^"\\]*"'
    metrics = "".join(path.read_text() for path in folder.glob("*.prom"))
    samples = [line for line in metrics.splitlines() if not re.match("# (HELP|TYPE) tutti_", line)]
    assert all(re.fullmatch(rf"tutti_\w+_total{{{label}(,{label})*}} [0-9.e+-]+", line) for line in samples)
    assert len({line.split()[0] for line in samples}) == len(samples)

    document = result("report", folder)
    assert document["findings"] == []
    name = "send" if function == "Send" else collective
    assert (name, size, len(own)) in columns(document, "by_size", "collective", "bytes", "records")


@pytest.mark.parametrize("below", ["file", "file/folder"])
def test_a_bad_folder_gives_its_cause_and_the_job_goes_on(tmp_path, below):
    save(tmp_path, "file", "text")
    done = tutti("bench all_reduce --device cpu --ranks 1 -b 8 -e 8", TUTTI_INSPECT=str(tmp_path / below))
    assert done.returncode == 0
    assert (
        f"TUTTI_INSPECT is set, but the inspector cannot use {tmp_path / below} as a folder: Not a"
        in done.stderr
    )


def test_bandwidth_is_given_by_collective_size_and_rank(tmp_path):
    path = save(tmp_path, "a.log", "".join(RECORDS))
    document = result("report", path)
    assert document["findings"] == []
    assert columns(document, "by_collective", "collective", "ranks", "nodes", "records") == [
        ("all_gather", 4, 2, 1),
        ("all_reduce", 4, 2, 4),
        ("send", 4, 2, 1),
    ]
    near = pytest.approx
    assert columns(
        document, "by_size", "bytes", "message_bytes", "records", "time_us", "busbw", "best_busbw"
    ) == [
        (4 * MIB, MIB, 1, 100, near(31.45728), near(31.45728)),
        (8, 8, 2, 10, near(0.0012), near(0.0012)),
        (MIB, MIB, 2, 200, near(7.86432), near(15.72864)),
        (MIB, MIB, 1, 100, near(10.48576), near(10.48576)),
    ]
    assert columns(document, "by_rank", "rank", "host", "records", "algbw")[1:3] == [
        (0, "node0", 3, near((MIB + 8) / 110e3)),
        (3, "node1", 1, near(MIB / 300e3)),
    ]
    text = succeed(f"report {path} -o {tmp_path}/a.html -o {tmp_path}/a.json")
    assert re.search(r"By rank\n(.*\n)* +all_reduce +4 +2 +3 +node1 +1 +300 +3.50 +5.24", text)
    page = (tmp_path / "a.html").read_text()
    assert all(
        words in page for words in ("by_collective", "by_size", "by_rank", "<polyline", "4 ranks on 2 nodes")
    )
    again = result("report", tmp_path / "a.json")
    assert [run | {"file": None} for run in again["runs"]] == [
        run | {"file": None} for run in document["runs"]
    ]


def pretty(lines):
    return "".join(json.dumps(json.loads(line), indent=2, sort_keys=True) + "\n" for line in lines)


@pytest.mark.parametrize(
    "files",
    [
        {"a.gz": gzip.compress("".join(RECORDS).encode())},
        {"a": "".join(RECORDS).replace("\n", "\r\n\r\n").encode("utf-16")},
        {"a": "started\n" + '{"step": 1}\n'.join(f"node7: {line}" for line in RECORDS)},
        {"a": "".join(f"[1,3]<stdout>:{line}" for line in RECORDS)},
        {"a": pretty(RECORDS)},
        {"a": "[" + ",".join(line.strip() for line in RECORDS) + "]"},
        {"a": "[\n" + ",".join(RECORDS) + "]"},
        {f"deep/{index}.jsonl": line for index, line in enumerate(RECORDS)},
    ],
)
def test_records_read_alike_however_they_were_saved(tmp_path, files):
    clean = result("report", save(tmp_path, "clean", "".join(RECORDS)))
    for name, content in files.items():
        save(tmp_path / "saved", name, content)
    document = result("report", tmp_path / "saved")
    assert (document["tables"], document["findings"]) == (clean["tables"], [])


@pytest.mark.parametrize("length", [5, 30, 200, -2])
def test_a_cut_off_record_costs_only_itself(tmp_path, length):
    cut = RECORDS[0][:length]
    last = result("report", save(tmp_path, "last", "".join(RECORDS) + cut))
    assert (alarms(last), find(last, "records-unreadable")["evidence"][0]["line"]) == ([], 7)
    middle = result("report", save(tmp_path, "middle", "".join([*RECORDS[:2], cut, "\n", *RECORDS[2:]])))
    assert alarms(middle) == [("records-unreadable", "warning")]
    assert (
        last["tables"]
        == middle["tables"]
        == result("report", save(tmp_path, "a", "".join(RECORDS)))["tables"]
    )


def test_impossible_and_lost_records_are_said(tmp_path):
    lines = record(rank=4) + record(size=-1) + record(records_lost=40) + record(records_lost=2)
    document = result("report", save(tmp_path, "a", lines))
    assert "2 records cannot be read" in find(document, "records-unreadable")["message"]
    assert "lost 42 records" in find(document, "records-lost")["message"]
    assert "none is whole; the first is in line 1" in refusal("report", save(tmp_path, "b", RECORDS[0][:-9]))
    assert "its records are in the .jsonl" in refusal("report", save(tmp_path, "c", "# HELP tutti_x y\n"))


def test_many_sizes_are_kept_by_powers_of_two(tmp_path):
    for part in range(3):
        save(tmp_path, f"{part}", "".join(record(size=size) for size in range(65 + part, 257, 3)))
    assert columns(result("report", tmp_path), "by_size", "from_bytes", "to_bytes", "records") == [
        (65, 128, 64),
        (129, 256, 128),
    ]


def test_a_name_stays_text(tmp_path):
    name = "=<script>\x1b[2J"
    path = save(tmp_path, "a", record(name=name, hostname=name) + record(size=8, name=name, coll=f"x{name}"))
    text = succeed(f"report {path} -o {tmp_path}/a.html -o {tmp_path}/a.csv")
    assert r"=<script>\x1b[2J" in text and "\x1b" not in text
    assert "<script" not in (tmp_path / "a.html").read_text()
    assert columns(result("report", path), "by_rank", "communicator", "host")[0] == (name, name)


def test_records_are_compared_with_those_of_the_same_communicator(tmp_path):
    then = save(tmp_path, "then", record(name="data", time_us=100) + record(name="tensor", time_us=500))
    now = save(tmp_path, "now", record(name="data", time_us=200) + record(name="tensor", time_us=500))
    assert alarms(result("report", then, "--baseline", then)) == []
    assert alarms(result("report", now, "--baseline", then)) == [("regression", "error")]
    benchmark = save(tmp_path, "benchmark", table())
    assert "one is a benchmark and the other an inspector's" in refusal(
        "report", now, "--baseline", benchmark
    )
