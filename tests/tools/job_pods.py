"""Plays the MPI operator and the kubelets: runs the pods of an MPIJob as they are written, in namespaces."""

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from job_files import container_of
from tutti_command import SUPPORT, TUTTI, descendants, started


def expanded(word: str, variables: dict[str, str]) -> str:
    """As Kubernetes does it to a command and its arguments."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else variables.get(m[1], m[0]), word)


class Cluster:
    """Worker K is on the machine rackK, and has the address 10.0.0.(K+1). The launcher comes after them."""

    def __init__(self, job: Any, folder: Path, image: dict[str, str], stack: contextlib.ExitStack) -> None:
        self.job, self.folder, self.stack = job, folder, stack
        self.image = {"PATH": f"{TUTTI.parent}:{os.environ['PATH']}", "NCCL_IB_DISABLE": "1"} | image
        self.nodes = job["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"]
        self.network = stack.enter_context(
            started(f"{self.nodes + 1} sh -c 'echo; cat'", SUPPORT / "with-hosts")
        )
        assert self.network.stdout and self.network.stdout.readline()

        name, slots = job["metadata"]["name"], job["spec"]["slotsPerWorker"]
        self.workers = [f"{name}-worker-{index}.{name}.default.svc" for index in range(self.nodes)]
        (folder / "hostfile").write_text("".join(f"{worker} slots={slots}\n" for worker in self.workers))
        hosts = [f"10.0.0.{index + 1} {worker}\n" for index, worker in enumerate(self.workers)]
        (folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *hosts]))
        (folder / "passwd").write_text(
            f"root:*:0:0::{folder}:/bin/bash\nsshd:*:99:99::/run/sshd:/bin/false\n"
        )
        for each in (".ssh", "claim"):
            (folder / each).mkdir()
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", folder / ".ssh/id_rsa"], check=True
        )
        (folder / ".ssh/id_rsa.pub").rename(folder / ".ssh/authorized_keys")

    def start_worker(self, index: int) -> "subprocess.Popen[str]":
        return self._start("Worker", index, self.workers[index].split(".")[0], {})

    def start_launcher(self) -> "subprocess.Popen[str]":
        variables = {
            "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
            "OMPI_MCA_orte_default_hostfile": str(self.folder / "hostfile"),
            "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10",
        }
        return self._start("Launcher", self.nodes, "launcher", variables)

    def _start(self, role: str, host: int, name: str, added: dict[str, str]) -> "subprocess.Popen[str]":
        container = container_of(self.job, role)
        fields = {"spec.nodeName": f"rack{host}", "status.podIP": f"10.0.0.{host + 1}"}
        own = {
            each["name"]: fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
            for each in container.get("env", [])
        }
        own |= added
        steps = [f"hostname {name}", "mount -t tmpfs tmpfs /run", "mkdir /run/tmp"]
        steps += [f"mount --bind {file} /etc/{file}" for file in ("hosts", "passwd")]
        for mount in container.get("volumeMounts", []):
            path = Path(mount["mountPath"])
            if mount["name"] == "results":
                steps += [
                    f"mount -t tmpfs tmpfs {path.parent}",
                    f"mkdir {path}",
                    f"mount --bind claim {path}",
                ]
            else:
                steps.append(f"mount -t tmpfs tmpfs {path}")
        setup = " && ".join([f"cd {shlex.quote(str(self.folder))}", *steps, 'exec "$@"'])
        variables = self.image | own | {"HOME": str(self.folder), "TMPDIR": "/run/tmp"}
        words = [
            f"--target={self.network.pid}",
            "--mount",
            f"--net=/proc/{self.network.pid}/root/run/netns/host{host}",
        ]
        words += ["unshare", "--uts", "--pid", "--kill-child", "--mount-proc", "sh", "-c"]
        words += [f"mount -t sysfs sysfs /sys && {setup}", "sh", "env", "-i"]
        words += [f"{key}={value}" for key, value in variables.items()]
        words += [expanded(word, own) for word in container["command"] + container["args"]]
        return self.stack.enter_context(started(shlex.join(words), Path("nsenter")))


@contextlib.contextmanager
def cluster_for(job: Any, folder: Path, **image: str) -> Iterator[Cluster]:
    """`image` holds the variables that the image sets."""
    with contextlib.ExitStack() as stack:
        yield Cluster(job, folder, image, stack)


def first_tutti(pid: int, variable: str = "") -> int:
    """The first descendant that is the command, and has `variable`, as NAME=VALUE."""
    for each in descendants(pid):
        with contextlib.suppress(OSError):
            variables = Path(f"/proc/{each}/environ").read_text().split("\0")
            if Path(f"/proc/{each}/exe").samefile(TUTTI) and variable in variables:
                return each
    raise AssertionError("the command is not running")
