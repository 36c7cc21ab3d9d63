"""How tuners and profilers are found, what is said of those that cannot be used, and what advice does."""

import re
import shutil

import pytest
from tutti_command import TUTTI, assert_all_right, tutti

PLUGINS = TUTTI.parent.parent / "tests" / "system"
TUNER = {"NCCL_TUNER_PLUGIN": str(PLUGINS / "libtest-plugin-all.so")}


def bench(collective="all_reduce", largest="6K", **settings):
    """The results must be right, whatever becomes of the plugins."""
    done = tutti(f"bench {collective} --device cpu --ranks 3 -b 48 -e {largest} -f 128 -n 1 -w 0", **settings)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines(keepends=True)
    assert_all_right(
        "".join(line for line in lines if not re.match(r"\S+ tutti ", line)), 2 if largest == "6K" else 3
    )
    return done


@pytest.mark.parametrize(
    ("file", "settings", "kinds"),
    [
        ("libnccl-tuner.so", {}, ["tuner"]),
        ("libnccl-profiler.so", {}, ["profiler"]),
        ("libnccl-tuner.so", {"NCCL_TUNER_PLUGIN": "None"}, []),
        ("libnccl-tuner-mine.so", {"NCCL_TUNER_PLUGIN": "mine"}, ["tuner"]),
        ("libmine.so", {"NCCL_PROFILER_PLUGIN": "libmine.so"}, ["profiler"]),
        ("libnccl-net.so", {}, ["profiler", "tuner"]),
        ("libnccl-net.so", {"NCCL_NET_PLUGIN": "none"}, []),
    ],
)
def test_a_plugin_is_found_as_nccl_finds_it_and_at_the_newest_known_version(tmp_path, file, settings, kinds):
    shutil.copy(PLUGINS / "libtest-plugin-all.so", tmp_path / file)
    done = bench(LD_LIBRARY_PATH=str(tmp_path), NCCL_DEBUG="INFO", **settings)
    loaded = set(re.findall(r"loaded the (\w+) plugin (\S+), at version (\d+)", done.stdout + done.stderr))
    assert loaded == {(kind, str(tmp_path / file), "5") for kind in kinds}


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        (
            "TUNER",
            "absent",
            "NCCL_TUNER_PLUGIN=absent is missing: there is no absent or libnccl-tuner-absent.so",
        ),
        ("PROFILER", "/absent.so", "NCCL_PROFILER_PLUGIN=/absent.so is missing: there is no such file"),
        ("TUNER", __file__, "cannot be loaded: .*invalid ELF header"),
        ("TUNER", "libm.so.6", "exports none of ncclTunerPlugin_v2 to _v5"),
        (
            "TUNER",
            "libtest-plugin-v1.so",
            "too old: it has ncclTunerPlugin_v1, and Tutti knows versions 2 to 5",
        ),
        (
            "TUNER",
            "libtest-plugin-v6.so",
            "too new: it has ncclTunerPlugin_v6, and Tutti knows versions 2 to 5",
        ),
        (
            "PROFILER",
            "libtest-plugin-v6.so",
            "too new: it has ncclProfiler_v6, and Tutti knows versions 1 to 5",
        ),
        ("TUNER", "libtest-plugin-v5.so", r"did not start: ncclSystemError \(no table for 3 ranks\)"),
        ("PROFILER", "libtest-plugin-v5.so", "did not start: ncclInternalError; nothing is profiled"),
    ],
)
def test_a_plugin_that_cannot_be_used_gives_its_cause_and_the_job_goes_on(kind, name, words):
    settings = {f"NCCL_{kind}_PLUGIN": name, "LD_LIBRARY_PATH": str(PLUGINS), "TUTTI_TEST_ADVICE": "refuse"}
    assert len(re.findall(f"WARN the {kind.lower()} plugin .*{words}", bench(**settings).stderr)) == 3


def test_a_tuner_that_fails_is_told_of_once():
    assert bench(TUTTI_TEST_ADVICE="fail", **TUNER).stderr.count("has failed: ncclInternalError") == 3


@pytest.mark.parametrize(("subsystems", "lines"), [("", 0), ("init,tuning", 3), ("^TUNING", 0), ("ALL", 3)])
def test_a_plugins_log_obeys_nccl_debug_subsys(subsystems, lines):
    done = bench(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS=subsystems, **TUNER)
    assert (done.stdout + done.stderr).count("tuning 3 ranks") == lines


def algorithms(collective="all_reduce", **settings):
    done = bench(collective, "768K", NCCL_SHM_DISABLE="1", NCCL_DEBUG="INFO", **settings)
    return set(re.findall(rf"{collective} of \d+ bytes takes (\w+)", done.stdout + done.stderr))


def test_advice_decides_across_nodes_among_what_the_settings_allow():
    own_choice = algorithms()
    assert len(own_choice) > 1
    assert algorithms(TUTTI_TEST_ADVICE="none", **TUNER) == own_choice
    assert algorithms(TUTTI_TEST_ADVICE="tree", **TUNER) == {"tree"}
    assert algorithms(TUTTI_TEST_ADVICE="ring", **TUNER) == {"ring"}
    assert algorithms(TUTTI_TEST_ADVICE="tree", NCCL_ALGO="ring", **TUNER) == {"ring"}
    fixed = algorithms(TUTTI_TEST_ADVICE="ring", TUTTI_DETERMINISTIC="1", **TUNER)
    assert fixed and fixed <= {"halving_doubling", "recursive_doubling"}
    assert algorithms("all_gather", TUTTI_TEST_ADVICE="tree", **TUNER) == algorithms("all_gather")


@pytest.mark.parametrize(
    ("advice", "forced", "expected"),
    [
        ("none", "auto", {"TREE", "RING"}),
        ("tree", "auto", {"TREE"}),
        ("ring", "auto", {"RING"}),
        ("tree", "two-shot", {"RING"}),
        ("ring", "one-shot", {"TREE"}),
    ],
)
def test_advice_decides_on_one_node_unless_an_algorithm_is_forced(tmp_path, advice, forced, expected):
    log = tmp_path / "log"
    both = TUNER | {"NCCL_PROFILER_PLUGIN": TUNER["NCCL_TUNER_PLUGIN"]}
    bench(
        largest="768K",
        TUTTI_TEST_ADVICE=advice,
        TUTTI_NODE_ALGO=forced,
        TUTTI_TEST_PLUGIN_LOG=str(log),
        **both,
    )
    assert set(re.findall(r"algorithm \d (\w+)", log.read_text())) == expected
