"""The backend on the CPU, under the real torchrun."""

import os
import shutil

import pytest
from torch_jobs import FROM_BUILD, PYTHON, assert_each_call_passes, assert_failures_are_named, losses
from tutti_command import DROP_IN, launch

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a private network needs root")


def test_each_call_on_one_node():
    assert_each_call_passes("cpu")


def test_each_call_across_nodes():
    assert_each_call_passes("cpu", NCCL_SHM_DISABLE="1", NCCL_IB_DISABLE="1")


def test_training_gives_the_losses_of_gloo():
    ways = "ddp fsdp2 pipeline all_to_all"
    ours, gloos = losses(2, f"tutti cpu {ways}", **FROM_BUILD), losses(2, f"gloo cpu {ways}")
    for way in ways.split():
        assert ours[way] == pytest.approx(gloos[way], rel=1e-6)


def test_an_exception_names_the_rank_at_fault():
    assert_failures_are_named("cpu")


def test_pytorch_imports_on_the_drop_in():
    done = launch(f"{PYTHON} -c 'import torch.distributed'", LD_PRELOAD=str(DROP_IN), LD_BIND_NOW="1")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("built_for", "words"),
    [("2.1.0", "built for PyTorch 2.1.0, and this is"), (None, "there was no PyTorch")],
)
def test_another_pytorch_gets_advice(tmp_path, built_for, words):
    note = shutil.copytree(FROM_BUILD["PYTHONPATH"], tmp_path / "site") / "tutti" / "built_for_torch.txt"
    note.write_text(built_for) if built_for else note.unlink()
    start = "import torch.distributed as d; "
    start += 'd.init_process_group("tutti", store=d.HashStore(), rank=0, world_size=1)'
    done = launch(f"{PYTHON} -c '{start}'", PYTHONPATH=str(tmp_path / "site"))
    assert done.returncode == 1
    assert words in done.stderr and "-m pip install" in done.stderr
