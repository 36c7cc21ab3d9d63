#include <algorithm>

#include "base/text.h"
#include "doctor/checks.h"
#include "result/phrases.h"

namespace tutti::doctor {
namespace {

using Kind = PciDevice::Kind;

/// Such as "GPU3" or "mlx5_1", or else the address.
std::string name_of(const Node& node, const PciDevice& device) {
  if (const auto gpu = std::ranges::find(node.gpus, device.address, &Gpu::pci); gpu != node.gpus.end())
    return gpu->name;
  const auto port = std::ranges::find(node.ports, device.address, &Port::pci);
  return port == node.ports.end() ? device.address : port->device;
}

/// Those that move data to each other directly. Empty unless there is such a pair.
std::vector<const PciDevice*> peers_of(const Node& node) {
  std::vector<const PciDevice*> peers;
  for (const PciDevice& device : node.pci) {
    if (device.kind == Kind::gpu || device.kind == Kind::adapter) peers.push_back(&device);
  }
  if (peers.size() < 2 || std::ranges::count(peers, Kind::gpu, &PciDevice::kind) == 0) peers.clear();
  return peers;
}

/// Virtual functions and devices in the processor give 0, 255 or "Unknown".
bool has_link(const PciDevice& device) {
  return device.width && device.top_width && device.width->value > 0 && device.width->value <= 32 &&
         *device.top_width <= 32;
}

/// The link from `lower` up to `upper`, on the way from `device`. It can be no better than either end.
void judge_link(const Node& node, const PciDevice& device, const PciDevice& lower, const PciDevice* upper,
                Outcome& outcome) {
  const auto best = [&](const std::optional<double> PciDevice::*top) {
    const double own = (lower.*top).value_or(0);
    return upper != nullptr && upper->*top > 0 ? std::min(own, *(upper->*top)) : own;
  };
  const bool is_narrow = lower.width->value < best(&PciDevice::top_width);
  // A GPU slows its link while it is idle.
  const bool is_slow =
      device.kind != Kind::gpu && lower.speed && lower.speed->value < best(&PciDevice::top_speed);
  const std::string link = &lower == &device
                               ? text("its PCIe link ({})", lower.address)
                               : text("the PCIe link of the switch above it ({})", lower.address);
  if (is_narrow || is_slow) {
    outcome.report(
        "pcie-downgraded", device.kind == Kind::ethernet ? Severity::info : Severity::warning,
        name_of(node, device),
        is_narrow ? text("{} has {} lanes of {}", link, lower.width->value, best(&PciDevice::top_width))
                  : text("{} runs at {} GT/s, not {}", link, lower.speed->value, best(&PciDevice::top_speed)),
        "Reseat the card and its riser, and check the slot's settings in the BIOS.",
        {is_narrow ? lower.width->source : lower.speed->source});
  } else if (&lower == &device && device.kind != Kind::ethernet && lower.width->value < *lower.top_width) {
    outcome.report("pcie-narrow-slot", Severity::info, name_of(node, device),
                   text("it has {} lanes, and its slot only {}", *lower.top_width, lower.width->value),
                   "If its bandwidth falls short, move it to a wider slot.", {lower.width->source});
  }
}

}  // namespace

Outcome check_pci_links(const Case& subject) {
  const Node& node = subject.node;
  Outcome outcome;
  std::set<std::string> seen;
  for (const PciDevice& device : node.pci) {
    if (device.kind == Kind::other) continue;
    // Going up, each link joins a device or a switch to the port of a bridge.
    const PciDevice* lower = &device;
    for (auto above = std::ssize(device.path) - 1; lower != nullptr; above -= 2) {
      // The functions of one card share its link.
      if (has_link(*lower) && seen.insert(lower->address.substr(0, lower->address.rfind('.'))).second) {
        judge_link(node, device, *lower, above > 0 ? node.device_at(device.path[above]) : nullptr, outcome);
      }
      lower = above > 1 ? node.device_at(device.path[above - 1]) : nullptr;
    }
  }
  if (seen.empty()) return skipped("no link of a GPU or a NIC is known");
  outcome.detail = result::counted(seen.size(), "link") +
                   (node.gpus.empty() ? "" : "; of GPUs only the width, since an idle one slows down");
  return outcome;
}

Outcome check_acs(const Case& subject) {
  const std::vector<const PciDevice*> peers = peers_of(subject.node);
  if (peers.empty()) return skipped("no GPU has a peer on PCIe");
  std::set<std::string> redirecting;
  std::vector<Evidence> evidence;
  std::size_t unread = 0;
  for (const PciDevice* peer : peers) {
    unread += peer->path.empty() ? 1 : 0;
    // Traffic that reaches a root port goes through the processor anyway.
    for (std::size_t step = 2; step < peer->path.size(); ++step) {
      const PciDevice* bridge = subject.node.device_at(peer->path[step]);
      if (bridge == nullptr || !bridge->redirects) {
        ++unread;
      } else if (bridge->redirects->value && redirecting.insert(bridge->address).second &&
                 evidence.size() < 3) {
        evidence.push_back(bridge->redirects->source);
      }
    }
  }
  if (redirecting.empty())
    return unread > 0 ? skipped("only root can read the switches' settings")
                      : Outcome{"no switch redirects peer traffic"};
  Outcome outcome{result::counted(redirecting.size(), "switch port")};
  outcome.report(
      "acs-iommu", Severity::warning, "ACS",
      text("access control sends traffic between devices through the processor, which slows or hangs it: {}",
           result::listed(redirecting)),
      "Turn ACS off in the BIOS, or with setpci at each boot. Virtual machines need it on, with ATS on the "
      "adapters.",
      evidence);
  return outcome;
}

Outcome check_iommu(const Case& subject) {
  const std::vector<const PciDevice*> peers = peers_of(subject.node);
  if (peers.empty()) return skipped("no GPU has a peer on PCIe");
  const auto translated = std::ranges::find_if(peers, [](const PciDevice* peer) {
    return peer->kind == Kind::gpu && peer->iommu && peer->iommu->value.starts_with("DMA");
  });
  const bool is_known =
      std::ranges::any_of(peers, [](const PciDevice* peer) { return peer->iommu.has_value(); });
  if (!is_known) return subject.node.iommu_is_off ? Outcome{"off"} : skipped("its mode is not known");
  if (translated == peers.end()) return {"passes the GPUs' addresses through"};
  Outcome outcome{"translates"};
  outcome.report("acs-iommu", Severity::warning, "IOMMU",
                 "the IOMMU translates the GPUs' addresses, which on most x86 systems slows or breaks "
                 "transfers between devices",
                 "Boot with iommu=pt, unless the system's maker asks for translation, as for Grace.",
                 {(*translated)->iommu->source});
  return outcome;
}

Outcome check_numa(const Case& subject) {
  const Node& node = subject.node;
  if (!node.numa_nodes || !node.sockets) return skipped("the sockets or the NUMA nodes are not known");
  Outcome outcome{text("{} on {}", result::counted(node.numa_nodes->value, "NUMA node"),
                       result::counted(*node.sockets, "socket"))};
  // A virtual machine may call each of its cores a socket.
  if (node.numa_nodes->value < *node.sockets && !node.gpus.empty()) {
    outcome.report("numa-off", Severity::warning, "",
                   text("{} sockets show as {}, so ranks cannot be kept near their GPUs", *node.sockets,
                        result::counted(node.numa_nodes->value, "NUMA node")),
                   "Turn node interleaving off in the BIOS, and boot without numa=off.",
                   {node.numa_nodes->source});
  }
  if (node.numa_balancing && node.numa_balancing->value && node.numa_nodes->value > 1 && !node.gpus.empty()) {
    outcome.report("numa-balancing", node.gpus.front().vendor == amd ? Severity::warning : Severity::info, "",
                   "the kernel moves pages between NUMA nodes by itself, which stalls GPUs now and then",
                   "Set kernel.numa_balancing to 0.", {node.numa_balancing->source});
  }
  return outcome;
}

Outcome check_affinity(const Case& subject) {
  std::vector<std::string> far;
  std::vector<Evidence> evidence;
  std::size_t known = 0;
  for (const Affinity& affinity : subject.node.affinities) {
    known += affinity.distance.empty() ? 0 : 1;
    if (affinity.distance != "SYS") continue;
    far.push_back(affinity.gpu);
    if (evidence.size() < 3) evidence.push_back(affinity.source);
  }
  if (known == 0) return skipped("no GPU's way to an RDMA adapter is known");
  Outcome outcome{result::counted(known, "GPU")};
  // A node with one adapter has it on one socket, by design.
  if (!far.empty()) {
    outcome.report("gpu-far-from-nic", far.size() == known ? Severity::warning : Severity::info, "",
                   text("the nearest adapter of {} is on another socket, too far for GPUDirect RDMA",
                        result::listed(far)),
                   "If that socket has an adapter, bring it up and include it in NCCL_IB_HCA. Otherwise "
                   "prefer the other GPUs for jobs across nodes.",
                   evidence);
  }
  return outcome;
}

}  // namespace tutti::doctor
