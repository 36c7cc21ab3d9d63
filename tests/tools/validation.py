"""Runs `tutti validate`, alone or on hosts in network namespaces, and reads its verdict."""

import json
import shlex
from typing import Any

from tutti_command import SUPPORT, TUTTI, launch, tutti

VALIDATE = f"{shlex.quote(str(TUTTI))} validate"


def verdict_of(done: Any) -> Any:
    """Exactly one process has printed a document, and the status agrees with it."""
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == (result["verdict"] == "fail"), done.stderr
    return result


def validate(flags: str, /, **settings: str) -> Any:
    return verdict_of(tutti(f"validate --quick --json {flags}", **settings))


def on_hosts(count: int, flags: str, plant: str = ":", links: str = "--rate 200mbit", **settings: str) -> Any:
    """`plant` is run on the switch before the job starts. on-cluster explains the settings."""
    job = f"{plant} && exec {SUPPORT}/on-cluster {VALIDATE} --quick --json {flags}"
    command = f"{SUPPORT}/with-hosts {count} {links} bash -ec {shlex.quote(job)}"
    return launch(command, **{"NCCL_SOCKET_IFNAME": "eth", "TUTTI_SECRET": "hush"} | settings)


def validate_hosts(
    count: int, flags: str, plant: str = ":", links: str = "--rate 200mbit", **settings: str
) -> Any:
    return verdict_of(on_hosts(count, flags, plant, links, **settings))


def errors(result: Any) -> list[Any]:
    """Doctor may have warnings about the machine that the tests run on."""
    return [finding for finding in result["findings"] if finding["severity"] == "error"]


def good_hosts(result: Any) -> list[str]:
    return [row["host"] for row in result["tables"]["nodes"] if row["good"]]
