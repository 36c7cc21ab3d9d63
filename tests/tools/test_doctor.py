import json
import os
import re
import shlex
import struct
from pathlib import Path

import pytest
from samples import alarms, find, ibstat, refusal, result, save, states
from tutti_command import SHIMS, TUTTI, isolated, launch, needs_root, tutti

LIMITS = "Max open files  1024  {}  files\nMax locked memory  {}  unlimited  bytes\n"
ROOT = "sys/devices/pci0000:10/0000:10:01.0"
SWITCH = f"{ROOT}/0000:11:00.0"
GPU = f"{SWITCH}/0000:12:00.0/0000:13:00.0"
NICS = [f"{SWITCH}/0000:12:0{n}.0/0000:1{n + 3}:00.0" for n in (1, 2)]
PORT = "sys/class/infiniband/mlx5_1/ports/1"


def config(acs_control):
    """A PCI configuration space with two extended capabilities, of which ACS is the second."""
    return bytes(256) + struct.pack("<II", 0x108 << 20 | 1, 0) + struct.pack("<IHH", 0xD, 0x1F, acs_control)


def healthy_node():
    files = {
        "proc/sys/kernel/hostname": "node07",
        "proc/sys/kernel/osrelease": "6.8.0-45-generic",
        "proc/sys/net/ipv4/ip_local_port_range": "32768\t60999",
        "proc/self/limits": LIMITS.format(65536, "unlimited"),
        "proc/mounts": "tmpfs /dev/shm tmpfs rw,size=67108864k 0 0",
        "proc/uptime": "7200.5 100",
        "proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06",
        "sys/module/nvidia/refcnt": 1,
        "sys/devices/system/node/node0/cpulist": 0,
        "sys/devices/system/cpu/cpu0/topology/physical_package_id": 0,
        f"{GPU}/iommu_group/type": "identity",
    }
    kinds = {GPU: ("0x030200", "0x10de")} | dict.fromkeys(NICS, ("0x020000", "0x15b3"))
    for path in [ROOT, SWITCH, *map(os.path.dirname, kinds), *kinds]:
        code, vendor = kinds.get(path, ("0x060400", "0x1000"))
        fields = {"class": code, "vendor": vendor, "numa_node": 0, "config": config(0)}
        fields |= {f"{which}_link_width": 16 for which in ("current", "max")}
        fields |= {f"{which}_link_speed": "32.0 GT/s PCIe" for which in ("current", "max")}
        files |= {f"{path}/{name}": value for name, value in fields.items()}
    for number in (0, 1):
        fields = {
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "rate": "400 Gb/sec (4X NDR)",
            "sm_lid": "0x0",
        }
        fields |= {
            "link_layer": "Ethernet",
            "counters/link_downed": 0,
            "counters/symbol_error": "N/A (no PMA)",
        }
        fields |= {
            "hw_counters/packet_seq_err": 0,
            "hw_counters/lifespan": 12,
            "gids/2": ":".join(["0000"] * 8),
        }
        for index, address in enumerate(["fe80:0:0:0:1:2:3:4", "0000:0000:0000:0000:0000:ffff:0a00:0001"]):
            fields |= {f"gids/{index}": address, f"gid_attrs/types/{index}": "RoCE v2"}
            fields[f"gid_attrs/ndevs/{index}"] = f"eth{number}"
        files |= {
            f"sys/class/infiniband/mlx5_{number}/ports/1/{name}": value for name, value in fields.items()
        }
        files[f"sys/class/infiniband/mlx5_{number}/hca_type"] = "MT4129"
        fields = {"operstate": "up", "mtu": 9000, "speed": 400000, "carrier_down_count": 1}
        files |= {f"sys/class/net/eth{number}/{name}": value for name, value in fields.items()}
    return files


@pytest.fixture
def node(tmp_path):
    """Checks a copy of a healthy node, with some files changed."""

    def check(changes, *options, **settings):
        for name, value in (healthy_node() | changes).items():
            save(tmp_path, name, value if isinstance(value, bytes) else f"{value}\n")
        (devices := tmp_path / "sys/bus/pci/devices").mkdir(parents=True)
        for folder in tmp_path.glob("sys/devices/pci*/**/class"):
            (devices / folder.parent.name).symlink_to(folder.parent)
        for number, path in enumerate(NICS):
            (tmp_path / f"sys/class/infiniband/mlx5_{number}/device").symlink_to(tmp_path / path)
        return result("doctor", "--root", tmp_path, *options, **({"NCCL_SOCKET_IFNAME": ""} | settings))

    return check


def test_a_healthy_node_has_an_inventory_a_map_and_no_finding(node):
    document = node({f"{GPU}/current_link_speed": "2.5 GT/s PCIe"})
    assert document["findings"] == []
    assert (document["facts"]["host"], document["facts"]["gpu_driver"]) == ("node07", "580.65.06")
    assert document["tables"]["affinity"] == [
        {"host": None, "gpu": "GPU0", "numa": 0, "adapters": "mlx5_0, mlx5_1", "distance": "PIX"}
    ]
    assert [(port["port"], port["gid_index"]) for port in document["tables"]["ports"]] == [
        ("mlx5_0:1", 1),
        ("mlx5_1:1", 1),
    ]
    assert [states(document)[name] for name in ("pcie-acs", "gpudirect", "gpu-memory")] == [
        "passed",
        "passed",
        "skipped",
    ]


def test_what_cannot_be_read_is_skipped_and_never_passed(tmp_path):
    (tmp_path / "sys").mkdir()
    passed = [
        name for name, state in states(result("doctor", "--root", tmp_path)).items() if state != "skipped"
    ]
    assert passed == ["setting-names", "setting-values"]
    assert "neither sys nor proc" in refusal("doctor", "--root", tmp_path / "sys")


def test_a_copy_that_is_given_as_saved_output(tmp_path):
    (tmp_path / "sys/class").mkdir(parents=True)
    assert "give it as --root" in refusal("doctor", tmp_path)


def test_acs_is_skipped_without_root(node):
    assert states(node({f"{SWITCH}/config": bytes(64)}))["pcie-acs"] == "skipped"


AMD = {f"{GPU}/vendor": "0x1002", "sys/module/amdgpu/version": "6.8.5"}
INFINIBAND = {f"{PORT}/link_layer": "InfiniBand"}


@pytest.mark.parametrize(
    ("changes", "name", "severity", "subject"),
    [
        (
            {f"{PORT}/state": "1: DOWN", f"{PORT}/phys_state": "3: Disabled"},
            "port-down",
            "warning",
            "mlx5_1:1",
        ),
        ({f"{PORT}/rate": "100 Gb/sec (4X EDR)"}, "port-rate", "warning", "mlx5_1:1"),
        (INFINIBAND | {f"{PORT}/state": "2: INIT"}, "no-subnet-manager", "error", "mlx5_1:1"),
        (INFINIBAND, "no-subnet-manager", "error", "mlx5_1:1"),
        ({f"{PORT}/gid_attrs/types/1": "IB/RoCE v1"}, "no-roce-v2-gid", "warning", "mlx5_1:1"),
        ({f"{PORT}/counters/link_downed": 255}, "counter-saturated", "warning", "mlx5_1:1"),
        ({"proc/self/limits": LIMITS.format(65536, 65536)}, "memlock-limit", "error", None),
        ({"proc/self/limits": LIMITS.format(1024, "unlimited")}, "fd-limit", "warning", None),
        ({"proc/mounts": "shm /dev/shm tmpfs rw,size=65536k 0 0"}, "shm-too-small", "warning", "/dev/shm"),
        ({"proc/sys/net/ipv4/ip_local_port_range": "50000 50100"}, "few-ports", "warning", None),
        ({"sys/class/net/eth1/mtu": 1500}, "mtu-mismatch", "warning", "eth1"),
        ({"sys/class/net/eth1/carrier_down_count": 6}, "link-flap", "warning", "eth1"),
        ({"sys/class/net/br-12ab/operstate": "up"}, "wrong-interface", "warning", "br-12ab"),
        ({f"{GPU}/current_link_width": 8}, "pcie-downgraded", "warning", "GPU0"),
        ({f"{SWITCH}/current_link_width": 4}, "pcie-downgraded", "warning", "GPU0"),
        ({f"{NICS[1]}/current_link_speed": "8 GT/s"}, "pcie-downgraded", "warning", "mlx5_1"),
        ({f"{SWITCH}/0000:12:00.0/config": config(0x1D)}, "acs-iommu", "warning", "ACS"),
        ({f"{GPU}/iommu_group/type": "DMA-FQ"}, "acs-iommu", "warning", "IOMMU"),
        ({"sys/devices/system/cpu/cpu1/topology/physical_package_id": 1}, "numa-off", "warning", None),
        ({"proc/sys/kernel/osrelease": "5.4.0"}, "gdr-disabled", "warning", None),
        ({f"{GPU}/config": b"\xff" * 64}, "gpu-lost", "error", "GPU0"),
        (AMD | {f"{GPU}/ras/umc_err_count": "ue: 1\nce: 0"}, "gpu-ecc", "error", "GPU0"),
        (
            AMD | {f"{GPU}/hwmon/hwmon3/temp2_{n}": 100000 for n in ("input", "crit")},
            "gpu-hot",
            "warning",
            "GPU0",
        ),
        ({"etc/nccl.conf": "NCCL_DEBGU=INFO"}, "setting-misspelt", "warning", "NCCL_DEBGU"),
    ],
)
def test_each_fault_gives_one_alarm(node, changes, name, severity, subject):
    document = node(changes)
    assert alarms(document) == [(name, severity)]
    assert (document["findings"][0]["subject"], document["findings"][0]["host"]) == (subject, "node07")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("NCCL_SOCKET_IFNAME", "^docker,lo", []),
        ("NCCL_SOCKET_IFNAME", "=eth", [("wrong-interface", "error")]),
        ("NCCL_IB_HCA", "mlx5", []),
        ("NCCL_IB_HCA", "mlx4_0", [("setting-names-nothing", "error")]),
        ("NCCL_IB_HCA", "=mlx5_0,mlx5_7:1", [("setting-names-nothing", "warning")]),
        ("NCCL_IB_GID_INDEX", "1", [("setting-outdated", "warning")]),
        ("NCCL_IB_GID_INDEX", "2", [("wrong-gid-index", "error")] * 2 + [("setting-outdated", "warning")]),
        ("NCCL_IB_DISABLE", "1", [("setting-slows", "warning")]),
        ("NCCL_IB_DISABLE", "true", [("setting-invalid", "warning")]),
        ("NCCL_ALGO", "Ring;allreduce:^NVLSTree", []),
        ("NCCL_DEBUG", "1", [("setting-invalid", "warning")]),
        ("NCCL_TREE_THRESHOLD", "0", [("setting-outdated", "warning")]),
        ("NCCL_SOCKET_IFNAM", "eth0", [("setting-misspelt", "warning")]),
        ("NCCL_DISABLE_P2P", "1", [("setting-misspelt", "warning")]),
        ("NCCL_VERSION", "2.21.5-1", []),
    ],
)
def test_settings(node, name, value, expected):
    assert alarms(node({}, **{name: value})) == expected


def test_every_setting_that_the_library_reads_is_known(node):
    source = (Path(__file__).parents[2] / "src/base/settings.cpp").read_text()
    names = set(re.findall(r'"((?:TUTTI|NCCL)_[A-Z0-9_]+)"', source))
    assert "TUTTI_TIMEOUT" in names
    findings = node({}, **dict.fromkeys(names, ""))["findings"]
    assert [each["subject"] for each in findings if each["id"].startswith("setting-")] == []


def test_a_down_port_matters_as_much_as_the_settings_say(node):
    assert alarms(node({f"{PORT}/state": "1: DOWN"}, NCCL_IB_HCA="mlx5_1")) == [("port-down", "error")]


def test_no_secret_gets_into_the_document(node):
    document = node({}, TUTTI_SECRET="hush", NCCL_MY_TOKEN="hush")
    assert find(document, "setting-unknown")["subject"] == "NCCL_MY_TOKEN"
    assert "hush" not in json.dumps(document)


def test_only_counters_that_grew_while_a_command_ran_are_reported(node, tmp_path):
    script = f"echo noise; cd {shlex.quote(str(tmp_path / PORT))}; echo 12 >hw_counters/packet_seq_err; "
    script += "echo 99 >hw_counters/lifespan; exit 3"
    document = node(
        {f"{PORT}/hw_counters/packet_seq_err": 5, f"{PORT}/counters/link_downed": 2}, "--", "sh", "-c", script
    )
    assert alarms(document) == [("command-failed", "error"), ("retransmissions", "warning")]
    assert find(document, "retransmissions")["message"].endswith("packet_seq_err +7")
    assert "cannot run /no/such/program" in refusal("doctor", "--", "/no/such/program")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("none", []),
        ("lost", [("gpu-lost", "GPU1")]),
        ("ecc", [("gpu-ecc", "GPU1")]),
        ("remap", [("gpu-ecc", "GPU1")]),
        ("hot", [("gpu-hot", "GPU1")]),
        ("throttled", [("gpu-throttled", "GPU1")]),
        ("power", [("gpu-power-limit", "GPU1")]),
        ("link", [("nvlink-down", "GPU1")]),
        ("fabric", [("fabric-manager", "GPU1")]),
        ("versions", [("driver-mismatch", None)]),
    ],
)
def test_gpu_health_through_a_stand_in_for_nvml(fault, expected):
    document = result("doctor", LD_LIBRARY_PATH=str(SHIMS / "nvml"), PRETEND_FAULT=fault)
    prefixes = ("gpu-", "nvlink-", "fabric-", "driver-")
    assert [
        (each["id"], each["subject"]) for each in document["findings"] if each["id"].startswith(prefixes)
    ] == expected


def test_this_nodes_own_limits_and_settings():
    done = launch(
        f"prlimit --nofile=512:512 {TUTTI} doctor --json", NCCL_TOPO_FILE="/no/such.xml", TUTTI_TIMEOUT="soon"
    )
    wanted = {("fd-limit", "warning"), ("setting-names-nothing", "warning"), ("setting-invalid", "error")}
    assert wanted <= set(alarms(json.loads(done.stdout)))
    assert tutti("doctor", NCCL_SOCKET_IFNAME="nosuch0").stdout.startswith("FAIL: ")


@needs_root
def test_a_real_interface_that_loses_its_carrier():
    script = (
        "mount -t sysfs none /sys && ip link add a0 type veth peer b0 && ip address add 192.0.2.1/24 dev a0"
    )
    script += f" && ip link set a0 up && exec {TUTTI} doctor --json"
    document = json.loads(launch(isolated(script), NCCL_SOCKET_IFNAME="a0").stdout)
    assert (find(document, "interface-down")["severity"], find(document, "interface-down")["subject"]) == (
        "error",
        "a0",
    )


GID = "mlx5_0\t1\t{}\t{}:0000:0000:0000:0000:ffff:0a00:0001\t{}\tv{}\teth0\n"
LATENCY = "#bytes #iterations t_min[usec] t_max[usec] t_typical[usec] "
LATENCY += "t_avg[usec] t_stdev[usec] 99% percentile[usec]\n"
BANDWIDTH = " #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n"
TOPOLOGY = "\tGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\nGPU0\t X \tNV18\tNV{0}\t{1}\t0-7\t0\n"
TOPOLOGY += "GPU1\tNV18\t X \tNV{0}\t{1}\t0-7\t0\n"
TOPOLOGY += "GPU2\tNV{0}\tNV{0}\t X \t{1}\t8-15\t1\nNIC0\t{1}\t{1}\t{1}\t X \n  NIC0: mlx5_0\n"


@pytest.mark.parametrize(
    ("output", "check", "expected"),
    [
        (ibstat({}, {}, {}), "rdma-ports", []),
        (ibstat({}, {}, {"State": "Down", "Physical state": "Polling"}), "rdma-ports", ["port-down"]),
        (ibstat({}, {"State": "Down"}) + ibstat({}, {}), "rdma-ports", ["port-down"]),
        (ibstat({}, {"Rate": 200}), "rdma-rates", ["port-rate"]),
        (ibstat({"State": "Initializing", "SM lid": 0}), "subnet-manager", ["no-subnet-manager"]),
        ("Infiniband device 'mlx5_0' port 1 status:\n\tstate:\t\t 1: DOWN\n", "rdma-ports", ["port-down"]),
        ("hca_id:\tmlx5_0\n\t\tport:\t1\n\t\t\tstate:\t\t\tPORT_ACTIVE (4)\n", "rdma-ports", []),
        ("link mlx5_0/1 state DOWN physical_state POLLING\n", "rdma-ports", ["port-down"]),
        ("link mlx5_0/1 rx_write_requests 9 packet_seq_err 3\n", "counters", []),
        (
            "sminfo: sm lid 1 sm guid 0x2, activity count 9 priority 15 state 3 SMINFO_MASTER",
            "subnet-manager",
            [],
        ),
        ("sminfo: iberror: failed: query\n", "subnet-manager", ["no-subnet-manager"]),
        (
            "# Port counters: Lid 4 port 1 (CapMask: 0x5A00)\nSymbolErrorCounter:....65535\n",
            "counters",
            ["counter-saturated"],
        ),
        ("NIC statistics:\n     rx_prio3_pause: 12\n     rx_crc_errors_phy: 0\n", "counters", []),
        ("NIC statistics:\n     rx_crc_errors_phy: 48211\n", "counters", ["link-errors"]),
        (
            "-I- Discovering ... 12 nodes\n-I- Stage  Warnings  Errors  Comment\n-I- Lids Check  0  0\n",
            "fabric",
            [],
        ),
        ("-I- Stage  Warnings  Errors\n-I- Port Counters  0  4\n", "fabric", ["fabric-error"]),
        ("-W- Link: S1/P1<-->S2/P7 - Unexpected actual link width 2x\n", "fabric", ["fabric-warning"]),
        (GID.format(0, "fe80", "", 1) + GID.format(3, "0000", "10.0.0.1 ", 2), "roce-gids", []),
        (GID.format(0, "fe80", "", 1), "roce-gids", ["no-roce-v2-gid"]),
        (LATENCY + "2 1000 1.5 90.0 1.6 1.7 0.1 2.0 90.0\n", "perftest", []),
        (LATENCY + "2 1000 1.5 90.0 1.6 1.7 0.1 25.0 90.0\n", "perftest", ["latency-jitter"]),
        (BANDWIDTH, "perftest", ["perftest-failed"]),
        (
            BANDWIDTH + " Completion with error at client\n Failed status 12: wr_id 0",
            "perftest",
            ["perftest-failed"],
        ),
        (TOPOLOGY.format(18, "PIX"), "gpu-links", []),
        (TOPOLOGY.format(16, "PIX"), "gpu-links", ["nvlink-down"]),
        (TOPOLOGY.format(18, "SYS"), "gpu-nic-affinity", ["gpu-far-from-nic"]),
    ],
)
def test_saved_output_is_known_by_its_content(tmp_path, output, check, expected):
    document = result("doctor", save(tmp_path, "saved", output))
    assert [name for name, _ in alarms(document)] == expected
    assert states(document)[check] in (("warned", "failed") if expected else ("passed",))


def test_sminfo_that_could_not_open_its_port_says_nothing_of_the_manager(tmp_path):
    document = result(
        "doctor", save(tmp_path, "saved", "sminfo: iberror: failed: Failed to open '(null)' port '0'")
    )
    assert (document["findings"], states(document)["subnet-manager"]) == ([], "skipped")


def test_perftests_megabytes_are_judged_against_the_port_rate(tmp_path):
    saved = save(tmp_path, "saved", BANDWIDTH + " 65536 5000 24000.00 23841.86 0.38\n")
    assert result("doctor", saved)["tables"]["perftest"][0]["best_gbit_s"] == pytest.approx(200)
    assert alarms(result("doctor", saved, "--port-rate", 200)) == []
    assert alarms(result("doctor", saved, "--port-rate", 400)) == [("below-link-rate", "error")]


def test_the_output_of_many_hosts_is_kept_apart(tmp_path):
    lines = zip(ibstat({}, {}).splitlines(), ibstat({}, {"State": "Down"}).splitlines(), strict=True)
    saved = save(tmp_path, "saved", "".join(f"node01: {one}\nnode02: {other}\n" for one, other in lines))
    assert [(each["host"], each["subject"]) for each in result("doctor", saved)["findings"]] == [
        ("node02", "mlx5_1:1")
    ]
