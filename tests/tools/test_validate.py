"""`tutti validate` on one machine: its outputs, its thresholds, and libraries and GPUs that misbehave."""

import json
import signal
from pathlib import Path

import pytest
from samples import states
from tutti_command import (
    DROP_IN,
    EMULATOR,
    FAULTY,
    FOREIGN,
    ROCM,
    SHIMS,
    assert_ended,
    descendants,
    document,
    finish,
    started,
    succeed,
    tutti,
)
from validation import errors, good_hosts, validate

SMALL = "sizes: {largest: 1M, probe: 64K, gemm_order: 32}\n"
THREE_GPUS = {"LD_LIBRARY_PATH": str(ROCM), "TEST_HIP_DEVICES": "3"}
# The stand-ins then take the time of a GPU that has these rates, whatever else the machine is doing.
PACED = THREE_GPUS | {"TEST_GPU_GEMM_RATES": "0.02,0.02,0.02", "TEST_HIP_COPY_RATES": "0.02,0.02,0.02"}


def config(folder: Path, words: str = "") -> str:
    (folder / "config.yaml").write_text(SMALL + words)
    return f"--config {folder}/config.yaml"


def causes(result):
    return [(error["id"], error["subject"]) for error in errors(result)]


def await_line(process, words: str) -> None:
    assert any(words in line for line in iter(process.stderr.readline, "")), words


def test_a_laptop_passes_and_all_outputs_agree(tmp_path: Path) -> None:
    files = " ".join(f"-o {tmp_path}/result.{kind}" for kind in ("json", "html", "csv", "xml"))
    lists = f"--hostfile {tmp_path}/hosts --exclude-list {tmp_path}/bad"
    done = tutti(f"validate --quick --ranks 2 {files} {lists}", TUTTI_NODE_NAME="laptop")
    result = json.loads((tmp_path / "result.json").read_text())
    assert (done.returncode, errors(result), good_hosts(result)) == (0, [], ["laptop"])
    assert done.stdout.lower().startswith(result["verdict"]) and "Tutti" in done.stdout
    assert "nodes: passed" in done.stderr and "\x1b" not in done.stderr + done.stdout
    assert {row["figure"] for row in result["tables"]["speeds"]} == {
        "memory_gb_s",
        "gemm_tflops",
        "all_reduce_gb_s",
    }
    rows = [row["out_of_place"] for row in result["runs"][0]["rows"]]
    assert len(rows) > 4 and all(row["wrong"] == 0 and row["time_stddev_us"] >= 0 for row in rows)
    assert (tmp_path / "hosts").read_text() == f"# tutti validate: {result['verdict']}\nlaptop slots=2\n"
    assert "all_reduce" in succeed(f"report {tmp_path}/result.json")
    assert len(list(tmp_path.iterdir())) == 6


def test_a_hostile_name_is_harmless_in_the_lists(tmp_path: Path) -> None:
    name = "-x $(reboot); <b>,a"
    flags = f"--steps inventory --hostfile {tmp_path}/hosts -o {tmp_path}/a.html"
    assert good_hosts(validate(flags, TUTTI_NODE_NAME=name)) == [name]
    assert (tmp_path / "hosts").read_text().splitlines()[1:] == ["_x___reboot____b__a slots=1"]
    assert "<b>," not in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("hang", "library-hang"),
        ("die", "library-crash"),
        ("refuse", "library-error"),
        ("flip", "wrong-results"),
    ],
)
def test_a_library_that_misbehaves_is_a_finding(fault: str, cause: str, tmp_path: Path) -> None:
    patience = "--timeout 2" if fault == "hang" else ""
    result = validate(f"--steps collectives --lib {FAULTY} {patience} {config(tmp_path)}", TEST_FAULT=fault)
    assert [error["id"] for error in errors(result)] == [cause]
    assert (states(result)["collectives"], good_hosts(result)) == ("failed", [])
    assert result["runs"][0]["rows"][0]["bytes"] == 8


def test_thresholds_are_met_missed_or_not_evaluated(tmp_path: Path) -> None:
    limits = """
nodes: {min_memory_gb_s: 0.001, min_gemm_tflops: 900, min_gpu_to_gpu_gb_s: 1}
pairs: {tcp: {min_gbit_s: 1}}
collectives:
  all_gather: {min_busbw_gb_s: {2M: 9000}}
  all_reduce: {min_busbw_gb_s: {1M: 0.000001}}
"""
    assert causes(validate(config(tmp_path, limits))) == [
        ("below-threshold", "gemm_tflops"),
        ("threshold-not-evaluated", "nodes.min_gpu_to_gpu_gb_s"),
        ("threshold-not-evaluated", "pairs"),
        ("below-threshold", "all_gather"),
    ]


def test_a_baseline_that_was_far_faster(tmp_path: Path) -> None:
    flags = f"--steps nodes,collectives {config(tmp_path)}"
    earlier = validate(flags)
    for row in earlier["tables"]["speeds"]:
        row["typical"] *= 1000 if row["figure"] == "memory_gb_s" else 0.001
    for row in earlier["runs"][0]["rows"]:
        row["out_of_place"]["time_us"] /= 10_000
        row["out_of_place"]["busbw"] *= 10_000
    (tmp_path / "earlier.json").write_text(json.dumps(earlier))
    result = validate(f"{flags} --baseline {tmp_path}/earlier.json")
    assert causes(result) == [("regression", "memory_gb_s"), ("regression", "all_reduce")]
    unlike = validate(f"--steps collectives {config(tmp_path)} --ranks 3 --baseline {tmp_path}/earlier.json")
    assert not errors(unlike) and "unlike-baseline" in [finding["id"] for finding in unlike["findings"]]


def test_a_stored_result_and_the_manuals_configuration_open(tmp_path: Path) -> None:
    sample = Path(__file__).with_name("validate-schema-1.json")
    assert (
        document(f"report {sample}")["runs"][0]["rows"] == json.loads(sample.read_text())["runs"][0]["rows"]
    )
    manual = (Path(__file__).parents[2] / "docs" / "validate.md").read_text()
    (tmp_path / "a.yaml").write_text(manual.split("```yaml")[1].split("```")[0])
    result = validate(f"--steps inventory --config {tmp_path}/a.yaml --baseline {sample}")
    assert (result["parameters"]["link_rate"], result["parameters"]["largest_bytes"]) == (3200, 8 << 30)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nodse: {}", "nodse"),
        ("pairs: {tcp: {min_gbps: 1}}", "min_gbps"),
        ("link_rate_gbit_s: <changeme>", "link_rate_gbit_s"),
        ("tolerance_percent: 200", "tolerance_percent"),
        ("collectives: {all_reduce: {min_busbw_gb_s: {huge: 1}}}", "huge"),
        ("nodes: [", "config.yaml"),
    ],
)
def test_a_bad_configuration_is_named(words: str, message: str, tmp_path: Path) -> None:
    done = tutti(f"validate {config(tmp_path, words)}")
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--steps nodes,links", "is not a list of"),
        ("--soak soon", "is not a time"),
        ("--device cuda", "--device cuda cannot be used"),
        (f"--lib {FOREIGN}", "only Tutti works on host memory"),
        ("--lib /no/libnccl.so", "/no/libnccl.so"),
        ("--hostfile /no/hosts", "cannot write /no/hosts"),
        ("--hostfile a --exclude-list a", "two outputs"),
        ("--config /dev/null", "/dev/null has no settings"),
        ("--baseline /no/result.json", "/no/result.json"),
        ("--master localhost:1", "needs RANK and WORLD_SIZE"),
        ("-- --steps 3", "give --train"),
    ],
)
def test_wrong_usage_is_named_before_anything_is_measured(flags: str, message: str) -> None:
    done = tutti(f"validate {flags}", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr, done.stderr


def test_an_output_may_not_replace_the_baseline(tmp_path: Path) -> None:
    (tmp_path / "a.json").write_text("{}")
    done = tutti(f"validate --baseline {tmp_path}/a.json -o {tmp_path}/a.json")
    assert (done.returncode, (tmp_path / "a.json").read_text()) == (2, "{}")


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGTERM, "interrupted"), (signal.SIGKILL, "unfinished")]
)
def test_a_signal_leaves_what_was_measured_and_no_process(number: int, cause: str, tmp_path: Path) -> None:
    flags = f"--quick --steps collectives --soak 1h {config(tmp_path)} -o {tmp_path}/a.json"
    with started(f"validate {flags}") as process:
        await_line(process, "collectives: ")
        others = list(descendants(process.pid))
        process.send_signal(number)
        assert finish(process).returncode in (128 + number, -number)
    assert_ended(others)
    result = json.loads((tmp_path / "a.json").read_text())
    assert [error["id"] for error in errors(result)] == [cause]
    assert states(result)["inventory"] != "skipped"
    assert number == signal.SIGKILL or len(result["runs"]) == 1


def test_gpus_that_cannot_be_used_are_not_passed_over_in_silence() -> None:
    def findings(flags):
        result = validate(
            f"--steps inventory {flags}", LD_LIBRARY_PATH=str(SHIMS / "nvml"), CUDA_VISIBLE_DEVICES=""
        )
        return [finding["id"] for finding in result["findings"]]

    assert "gpus-not-measured" in findings("") and "gpus-not-measured" not in findings("--device cpu")


def test_a_soak_watches_temperature_and_power(tmp_path: Path) -> None:
    flags = f"--steps inventory --soak 2s {config(tmp_path, 'soak: {max_celsius: 80}')}"
    result = validate(flags, LD_LIBRARY_PATH=str(SHIMS / "nvml"), PRETEND_FAULT="hot")
    assert ("too-hot", "GPU1") in causes(result)
    assert {row["most_watts"] for row in result["tables"]["soak"]} == {350}
    assert all(row["busbw_gb_s"] > 0 and row["gemm_tflops"] > 0 for row in result["tables"]["soak"])


def test_on_gpus_the_installed_library_is_measured(tmp_path: Path) -> None:
    result = validate(f"--steps nodes,collectives --tolerance 60 {config(tmp_path)}", **PACED)
    assert (errors(result), result["facts"]["library"]) == ([], "RCCL 2.21.5")
    parts = [(row["figure"], row["part"]) for row in result["tables"]["node_speeds"]]
    assert sum(figure == "gpu_to_gpu_gb_s" for figure, _ in parts) == 6
    for figure in ("host_to_device_gb_s", "device_to_host_gb_s", "gpu_memory_gb_s", "gemm_tflops"):
        assert [part for name, part in parts if name == figure] == ["GPU0", "GPU1", "GPU2"]
    assert [run["parameters"]["algorithm"] for run in result["runs"]] == ["default", "ring", "tree"]


def test_a_gpu_that_is_slow_and_one_that_is_wrong(tmp_path: Path) -> None:
    faults = {"TEST_GPU_GEMM_RATES": "0.02,0.004,0.02", "TEST_GPU_GEMM_ERRORS": "0,0,1"}
    result = validate(f"--steps nodes --tolerance 60 {config(tmp_path)}", **PACED | faults)
    assert causes(result) == [("wrong-results", None), ("slow-node", "GPU1")]
    assert "GEMM (GPU2)" in errors(result)[0]["message"]


@pytest.mark.skipif(not EMULATOR, reason="this build has no CUDA path")
def test_tutti_on_a_gpu_says_that_it_stands_in(tmp_path: Path) -> None:
    # It hides any real NCCL.
    (tmp_path / "libnccl.so.2").symlink_to(DROP_IN)
    result = validate(f"--steps collectives {config(tmp_path)}", LD_LIBRARY_PATH=f"{tmp_path}:{EMULATOR}")
    assert (errors(result), result["parameters"]["device"]) == ([], "cuda")
    assert "library-not-found" in [finding["id"] for finding in result["findings"]]
