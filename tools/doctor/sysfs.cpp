#include <algorithm>

#include "base/text.h"
#include "doctor/sources.h"
#include "input/words.h"

namespace tutti::doctor {
namespace {

using input::to_number;

void add_counter(const Tree& file, const std::string& subject, Counters& counters) {
  Evidence source = file.evidence();
  if (const auto value = to_number<std::uint64_t>(source.text))
    counters[subject][file.name()] = {*value, std::move(source)};
}

Fact<std::vector<Gid>> read_gids(const Tree& port) {
  if (!(port / "gids").exists() || !(port / "gid_attrs").exists()) return std::nullopt;
  std::vector<Gid> gids;
  for (const Tree& entry : (port / "gids").children()) {
    const std::string address = entry.words();
    // An unused entry is all zeros, with or without the link-local prefix.
    if (address.empty() || address.ends_with(":0000:0000:0000:0000")) continue;
    gids.push_back({to_number<int>(entry.name()).value_or(0), address,
                    (port / "gid_attrs/types" / entry.name()).words().ends_with("v2"),
                    (port / "gid_attrs/ndevs" / entry.name()).words()});
  }
  const Evidence source{(port / "gids").path(), std::nullopt, text("entries in use: {}", gids.size())};
  return Sourced{std::move(gids), source};
}

void read_adapter(const Tree& adapter, Node& node) {
  for (const Tree& folder : (adapter / "ports").children()) {
    Port& port = node.ports.emplace_back(Port{adapter.name(), to_number<int>(folder.name()).value_or(1)});
    port.model = input::trim((adapter / "hca_type").words() + " " + (adapter / "board_id").words());
    port.firmware = (adapter / "fw_ver").words();
    if (const std::string parent = (adapter / "device").target().filename(); is_pci_address(parent))
      port.pci = parent;
    for (const char* field : {"state", "phys_state", "link_layer", "rate", "sm_lid"}) {
      const Evidence source = (folder / field).evidence();
      port.set(field, source.text, source);
    }
    if (port.layer == "ethernet") port.gids = read_gids(folder);
    port.interface =
        port.gids && !port.gids->value.empty() ? port.gids->value.front().interface : (adapter / "parent").words();
    if (const auto line = (adapter / "tc" / folder.name() / "traffic_class").line("Global tclass")) {
      if (const auto value = to_number<int>(line->value); value >= 0)
        port.forced_traffic_class = {*value, line->source};
    }
    for (const char* kind : {"counters", "hw_counters"}) {
      for (const Tree& file : (folder / kind).children()) add_counter(file, port.name(), node.counters);
    }
  }
}

void read_interface(const Tree& folder, Node& node) {
  Interface interface { folder.name(), (folder / "operstate").text_fact(), (folder / "mtu").fact<int>() };
  if (!interface.state) return;
  if (const std::optional<double> speed = (folder / "speed").number(); speed > 0) interface.megabits = speed;
  interface.carrier_losses = (folder / "carrier_down_count").fact<int>();
  interface.is_hardware = (folder / "device").exists();
  // Containers come and go, with their interfaces.
  if (interface.is_hardware || std::ranges::count(node.ports, interface.name, &Port::interface) != 0) {
    for (const char* file : {"carrier_changes", "statistics/rx_crc_errors", "statistics/rx_missed_errors"})
      add_counter(folder / file, interface.name, node.counters);
  }
  node.interfaces.push_back(std::move(interface));
}

}  // namespace

Node read_tree(const Tree& root) {
  Node node;
  read_system(root, node);
  for (const Tree& adapter : (root / "sys/class/infiniband").children()) read_adapter(adapter, node);
  // The library meets on the first in the kernel's order.
  std::multimap<double, Tree> interfaces;
  for (const Tree& each : (root / "sys/class/net").children())
    interfaces.emplace((each / "ifindex").number().value_or(0), each);
  for (const auto& [index, interface] : interfaces) read_interface(interface, node);
  for (const Tree& device : (root / "sys/bus/pci/devices").children()) read_pci(device, node);
  return node;
}

}  // namespace tutti::doctor
