"""`tutti bench` under the real torchrun."""

import os
import shlex

from job_by_address import OPEN, SMALL
from tutti_command import BENCH, assert_one_job, isolated, launch, needs_root

TORCHRUN = f"{shlex.quote(os.environ['TEST_PYTHON'])} -m torch.distributed.run --no-python"

pytestmark = needs_root


def test_one_agent_that_holds_the_master_port() -> None:
    done = launch(isolated(f"{TORCHRUN} --master-port 29500 --nproc-per-node 3 {BENCH} {SMALL}"))
    assert done.returncode == 0, done.stderr
    assert_one_job(done.stdout, 3)
    assert done.stderr.count(OPEN) == 1 and ":22500 " in done.stderr


def test_two_agents_make_one_job() -> None:
    meeting = "--nnodes 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1 --rdzv-id 1 --local-addr 127.0.0.1"
    agent = f"{TORCHRUN} {meeting} --nproc-per-node 2 {BENCH} {SMALL}"
    done = launch(isolated(f"{agent} & {agent} && wait $!"), TUTTI_SECRET="hush")
    assert done.returncode == 0, done.stderr
    assert_one_job(done.stdout, 4)
    assert OPEN not in done.stderr
