"""The PyTorch program of docs/getting-started.md."""

import os

import pytest
from torch_jobs import FROM_BUILD, torchrun


@pytest.mark.skipif(os.geteuid() != 0, reason="a private network needs root")
def test_it_fits_the_line():
    done = torchrun(2, "../../examples/data_parallel.py", "", **FROM_BUILD)
    assert (done.returncode, done.stdout) == (0, "2 ranks: y = 3.0000 x + 2.0000\n"), done.stderr
