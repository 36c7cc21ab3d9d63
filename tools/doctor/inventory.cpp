#include "doctor/inventory.h"

#include <algorithm>

#include "base/text.h"
#include "input/pattern.h"
#include "result/phrases.h"

namespace tutti::doctor {
namespace {

using result::unless_empty;
using result::Value;
using result::value_of;

template <typename Type>
Value known(const Fact<Type>& fact) {
  return fact ? Value(fact->value) : Value();
}

Value gid_index(const Port& port) {
  const Gid* best = port.best_gid();
  return best == nullptr ? Value() : best->index;
}

Value driver_version(const Node& node) {
  static const input::Pattern number(R"((?:^|\s)(\d+\.\d+[\d.]*))");
  const std::optional<input::Words> match =
      node.gpu_driver ? number.find(node.gpu_driver->value) : std::nullopt;
  return match ? std::string((*match)[1]) : Value();
}

}  // namespace

void add_inventory(const std::vector<Node>& nodes, result::Document& document) {
  result::Table gpus{
      "gpus", "GPUs", {"host", "gpu", "model", "pci", "memory_gib", "celsius", "watts", "nvlinks"}};
  result::Table map{
      "affinity", "GPUs and their nearest adapters", {"host", "gpu", "numa", "adapters", "distance"}};
  result::Table ports{"ports",
                      "RDMA ports",
                      {"host", "port", "state", "link_layer", "gbit_s", "interface", "gid_index", "pci",
                       "model", "firmware"}};
  result::Table interfaces{
      "interfaces", "Interfaces", {"host", "interface", "state", "mtu", "gbit_s", "addresses"}};
  result::Table transfers{"perftest", "perftest", {"host", "device", "best_gbit_s", "typical_us", "p99_us"}};
  for (const Node& node : nodes) {
    const Value host =
        nodes.size() == 1 ? Value() : unless_empty(node.host.empty() ? node.last_line.file : node.host);
    for (const Gpu& gpu : node.gpus) {
      gpus.rows.push_back({host, gpu.name, unless_empty(gpu.model), unless_empty(gpu.pci),
                           value_of(gpu.memory_gib), value_of(gpu.celsius), value_of(gpu.watts),
                           value_of(gpu.links_up)});
    }
    for (const Affinity& each : node.affinities) {
      map.rows.push_back({host, each.gpu, value_of(each.numa), unless_empty(result::listed(each.adapters, 8)),
                          unless_empty(each.distance)});
    }
    for (const Port& port : node.ports) {
      ports.rows.push_back({host, port.name(), known(port.state), unless_empty(port.layer),
                            known(port.gigabits), unless_empty(port.interface), gid_index(port),
                            unless_empty(port.pci), unless_empty(port.model), unless_empty(port.firmware)});
    }
    for (const Interface& each : node.interfaces) {
      interfaces.rows.push_back({host, each.name, known(each.state), known(each.mtu),
                                 each.megabits ? *each.megabits / 1000 : Value(),
                                 unless_empty(result::listed(each.addresses, 3))});
    }
    for (const Transfer& each : node.transfers) {
      if (each.gigabits || each.typical_us)
        transfers.rows.push_back({host, unless_empty(each.device), known(each.gigabits),
                                  known(each.typical_us), value_of(each.p99_us)});
    }
  }
  for (result::Table* table : {&gpus, &map, &ports, &interfaces, &transfers}) {
    if (!table->rows.empty()) document.tables.push_back(std::move(*table));
  }
  if (nodes.size() != 1 || nodes.front().description.empty()) return;
  document.facts = nodes.front().description;
  document.facts.emplace_back("gpu_driver", driver_version(nodes.front()));
}

}  // namespace tutti::doctor
