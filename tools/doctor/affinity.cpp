#include <algorithm>

#include "base/text.h"
#include "doctor/checks.h"
#include "doctor/sources.h"

namespace tutti::doctor {
namespace {

/// In the words of nvidia-smi. Empty if it is not known.
std::string distance_between(const PciDevice& one, const PciDevice& other) {
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(one.path, other.path).in1 - one.path.begin());
  // A switch is two steps of a path, below the host bridge and a root port.
  if (shared >= 3) return std::max(one.path.size(), other.path.size()) <= shared + 1 ? "PIX" : "PXB";
  if (shared >= 1) return "PHB";
  if (!one.numa || !other.numa) return "";
  return one.numa == other.numa ? "NODE" : "SYS";
}

}  // namespace

void add_affinities(Node& node) {
  for (const Gpu& gpu : node.gpus) {
    const PciDevice* own = node.device_at(gpu.pci);
    if (own == nullptr) continue;
    Affinity& affinity = node.affinities.emplace_back(Affinity{.gpu = gpu.name, .numa = own->numa});
    affinity.source = {gpu.source.file, std::nullopt,
                       text("{} is on NUMA node {}", gpu.pci, own->numa.value_or(-1))};
    for (const Port& port : node.ports) {
      const PciDevice* adapter = node.device_at(port.pci);
      if (adapter != nullptr && port.is_active() && is_selected(node, port))
        affinity.consider(port.device, distance_between(*own, *adapter));
    }
  }
}

}  // namespace tutti::doctor
