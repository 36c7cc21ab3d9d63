"""What the tests of `tutti job` share."""

import json
import shlex

import yaml
from tutti_command import FULL, succeed

# A shell that let any of these run would make the file `leak`.
HOSTILE_TO_SHELLS = [
    "a'; touch leak; '",
    'a"; touch leak; "',
    "$(touch leak) `touch leak` $HOME $$ $(POD_IP)",
    "a\ntouch leak\n#SBATCH --nodes=9",
    "a\\ * ~ ! & | > leak \\",
    "caf\u00e9 \u2028 \x85 \x1b[31m \r \t \x7f \U0001f600",
]
HOSTILE_TO_YAML = ["a: b", "- a", "*a", "&a b", "!!python/none", "a #b", "a\n---\nkind: Secret\n", " a ", "|"]
HOSTILE_TO_YAML += ["no", "Null", "~", "1.10", "0x1f", "1e3", "12:30", "2001-01-01", ".inf", "<<", "=", "[a]"]
TEMPLATES = ["{{ globals.run_name }}", "{% raw %}"]

# Hosts that share a busy machine differ in speed, which is not the subject here.
VALIDATE = "validate --quick --steps pairs --tolerance 99"
# The soak lasts longer than a launcher takes to end a job in which a rank has died.
VALIDATE_SLOWLY = f"{VALIDATE} --soak 3s"
BENCH = "bench all_reduce -b 128 -e 512 -f 2 -n 2"

ALL_POD_FLAGS = (
    "--name trial --namespace ml --volume results --time-limit 600 --env NCCL_DEBUG=WARN --rdma rdma/ib "
    "--resource memory=512Gi --shm 2Gi --host-network --node-selector pool=1 --tolerate example.com/new "
    "--label queue=no --annotation example.com/networks=a,b --pull-secret registry --wait 100"
)


def written(kind, flags="", *words, nodes=2, gpus=8):
    """`words` follow `flags` as they are."""
    image = "--image tutti:1" * (kind != "slurm")
    return succeed(f"job {kind} --nodes {nodes} --gpus-per-node {gpus} {image} {flags} {shlex.join(words)}")


def load(text):
    return yaml.load(text, yaml.CSafeLoader)


def pod_of(job, role):
    return job["spec"]["mpiReplicaSpecs"][role]["template"]


def container_of(job, role):
    (container,) = pod_of(job, role)["spec"]["containers"]
    return container


def good_hosts(folder):
    return [line.split()[0] for line in (folder / "hostfile").read_text().splitlines() if line[0] != "#"]


def assert_went_on_without(victim, others, folder):
    result = json.loads((folder / "result.json").read_text())
    errors = [(each["id"], each["host"]) for each in result["findings"] if each["severity"] == "error"]
    assert errors == [("node-lost", victim)] and good_hosts(folder) == others
    assert others in [each["hosts"] for each in result["matrix"]["pairs"] if each["state"] == "good"]
    assert result["checks"][-1]["state"] != "skipped"


def only_in_full(test):
    test.__test__ = FULL
    return test
