"""The libraries that Tutti is compared with, and how each is started."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SUPPORT = Path(__file__).resolve().parent.parent / "tests" / "support"
WITH_HOSTS = str(SUPPORT / "with-hosts")
ON_HOST = str(SUPPORT / "on-host")


@dataclass(frozen=True)
class Mpi:
    """An installation, and the flags that bind its ranks to cores and keep its traffic on this machine."""

    program: str
    launcher: str
    node_flags: str
    tcp_flags: str

    def find_launcher(self, build: Path) -> str | None:
        return shutil.which(self.launcher.format(peers=build.resolve() / "peers"))


OPEN_MPI_NODE = "--allow-run-as-root --map-by core --bind-to core"
# on-host binds the ranks.
OPEN_MPI_TCP = (
    "--allow-run-as-root --bind-to none --host {hosts} --mca plm_rsh_no_tree_spawn 1"
    " --mca plm_rsh_agent {agent} -x NCCL_SOCKET_IFNAME -x NCCL_IB_DISABLE"
)
MPICH_NODE = (
    "-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -bind-to core"
    " -genv UCX_TLS self,sm -genv FI_PROVIDER shm"
)
MPICH_TCP = (
    "-launcher rsh -launcher-exec {agent} -hosts {hosts} -localhost 10.0.0.254"
    " -genv UCX_TLS self,tcp -genv FI_PROVIDER tcp"
)

OPEN_MPI = Mpi("openmpi", "mpirun.openmpi", f"{OPEN_MPI_NODE} --mca oob_tcp_if_include lo", OPEN_MPI_TCP)
MPICH = Mpi("mpich", "mpirun.mpich", MPICH_NODE, MPICH_TCP)
CONDA_OPEN_MPI = Mpi(
    "conda_openmpi",
    "{peers}/openmpi/bin/mpirun",
    f"{OPEN_MPI_NODE} -x UCX_TLS=self,sm",
    f"{OPEN_MPI_TCP} -x UCX_TLS=self,tcp",
)
CONDA_MPICH = Mpi("conda_mpich", "{peers}/mpich/bin/mpirun", MPICH_NODE, MPICH_TCP)


@dataclass(frozen=True)
class Peer:
    name: str
    title: str
    mpi: Mpi
    # None if it is not measured there.
    node_flags: str | None = ""
    tcp_flags: str | None = ""
    # The first argument of the program, and its name if that is not the MPI's.
    role: str = "mpi"
    program: str | None = None

    def serves(self, tcp: bool) -> bool:
        return (self.tcp_flags if tcp else self.node_flags) is not None

    def command(self, build: Path, ranks: int, tcp: bool, host_flags: Sequence[str] = ()) -> list[str] | None:
        """None unless it is installed."""
        launcher = self.mpi.find_launcher(build)
        program = build.resolve() / "benchmarks" / f"beside_{self.program or self.mpi.program}"
        if launcher is None or not program.exists():
            return None
        flags = (
            f"{self.mpi.tcp_flags} {self.tcp_flags}" if tcp else f"{self.mpi.node_flags} {self.node_flags}"
        )
        hosts = ",".join(f"10.0.0.{host + 1}" for host in range(ranks))
        words = [word.format(hosts=hosts, agent=ON_HOST) for word in flags.split()]
        command = [
            launcher,
            *words,
            "-np",
            str(ranks),
            str(program),
            self.role.format(interface=interface(tcp)),
        ]
        return [WITH_HOSTS, str(ranks), *host_flags, *command] if tcp else command


def interface(tcp: bool) -> str:
    return "eth0" if tcp else "lo"


VADER = "--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism cma"
SOCKETS = "--mca pml ob1 --mca btl self,tcp"
UCC = (
    "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self"
    " --mca coll_ucc_enable 1 --mca coll_ucc_priority 100"
)

PEERS = (
    Peer("openmpi", "Open MPI", OPEN_MPI, VADER, SOCKETS),
    Peer("mpich", "MPICH", MPICH),
    Peer("conda-openmpi", "Open MPI (conda)", CONDA_OPEN_MPI, "--mca pml ob1 --mca btl self,sm", SOCKETS),
    Peer("conda-mpich", "MPICH (conda)", CONDA_MPICH),
    Peer("ucc", "UCC", CONDA_OPEN_MPI, UCC, UCC),
    Peer("gloo", "Gloo", OPEN_MPI, VADER, SOCKETS, role="gloo:{interface}", program="gloo"),
)
FLOOR = Peer("floor", "Floor", OPEN_MPI, VADER, None, role="floor")
