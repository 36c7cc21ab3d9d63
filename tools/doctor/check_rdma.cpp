#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "doctor/checks.h"
#include "input/words.h"
#include "result/phrases.h"
#include "verbs/hca_filter.h"

namespace tutti::doctor {
namespace {

using Ports = std::vector<const Port*>;
using result::counted;

template <typename Test>
Ports in_use(const Node& node, Test test) {
  Ports ports;
  for (const Port& port : node.ports) {
    if ((!port.state || port.is_active()) && is_selected(node, port) && test(port)) ports.push_back(&port);
  }
  return ports;
}

std::string names_of(const Ports& ports) {
  std::vector<std::string> names;
  for (const Port* port : ports) names.push_back(port->name());
  return result::listed(names);
}

/// Ports of one model and link layer should be alike. Nodes often have a slower kind for storage.
std::map<std::string, Ports> by_kind(const Ports& ports) {
  std::map<std::string, Ports> kinds;
  for (const Port* port : ports) kinds[port->model + " " + port->layer].push_back(port);
  return kinds;
}

bool names_adapters(const Node& node) {
  const std::string list = node.setting("NCCL_IB_HCA");
  return !list.empty() && !list.starts_with('^');
}

/// A port that waits in state Init has a link, and is check_subnet_manager()'s.
void judge_port(const Node& node, const Port& port, Outcome& outcome) {
  if (!port.state || port.is_active() || (port.state->value == "init" && port.layer != "ethernet")) return;
  const bool is_needed = names_adapters(node) || std::ranges::none_of(node.ports, &Port::is_active);
  // A port without a cable polls too, so only one among active ports of its own kind stands out.
  const auto active_like = std::ranges::count_if(node.ports, [&](const Port& other) {
    return other.is_active() && other.layer == port.layer && other.model == port.model;
  });
  const auto all_like = std::ranges::count_if(
      node.ports, [&](const Port& other) { return other.layer == port.layer && other.model == port.model; });
  const bool stands_out = port.physical != "disabled" && 2 * active_like > all_like;
  const Severity severity = !is_selected(node, port)  ? Severity::info
                            : is_needed || stands_out ? Severity::error
                                                      : Severity::warning;
  outcome.report(
      "port-down", severity, port.name(),
      text("the port's state is {}{}{}", port.state->value,
           port.physical.empty() ? "" : text(" ({})", port.physical),
           severity == Severity::info ? ", but the settings leave it out" : ""),
      text("{} If it is meant to be unused, leave it out with NCCL_IB_HCA.",
           port.physical == "disabled"
               ? "Bring its interface up (ip link, or ibportstate), and check its cable and switch port."
               : "Check its cable, its transceivers and its switch port."),
      {port.state->source});
}

void judge_gid_index(const Port& port, int index, const Evidence& setting, Outcome& outcome) {
  const std::vector<Gid>& gids = port.gids->value;
  const auto chosen = std::ranges::find(gids, index, &Gid::index);
  if (chosen != gids.end() && chosen->is_v2 && chosen->is_routable()) return;
  const char* fault = chosen == gids.end() ? "empty"
                      : chosen->is_v2      ? "link-local, which no router carries"
                                           : "RoCE v1, which no router carries";
  outcome.report("wrong-gid-index", chosen == gids.end() ? Severity::error : Severity::warning, port.name(),
                 text("NCCL_IB_GID_INDEX is {}, and that entry is {}", index, fault),
                 "Unset it. NCCL before 2.21 needs the index that the table of RDMA ports shows.",
                 {setting, port.gids->source});
}

}  // namespace

bool is_selected(const Node& node, const Port& port) {
  if (node.setting("NCCL_IB_DISABLE") == "1") return false;
  try {
    return verbs::HcaFilter(node.setting("NCCL_IB_HCA")).selects(port.device, port.number);
  } catch (const Error&) {
    // check_setting_values() reports it.
    return true;
  }
}

Outcome check_ports(const Case& subject) {
  const Node& node = subject.node;
  const auto known = static_cast<std::size_t>(
      std::ranges::count_if(node.ports, [](const Port& port) { return port.state.has_value(); }));
  Outcome outcome = known == 0
                        ? skipped("no RDMA port's state is known")
                        : Outcome{text("{} of {} active", std::ranges::count_if(node.ports, &Port::is_active),
                                       counted(known, "port"))};
  for (const Complaint& complaint : node.complaints) {
    if (complaint.tool != Complaint::Tool::ibstat) continue;
    outcome.report(
        "adapter-unreadable", Severity::error, "",
        text("ibstat gave up, so its list is not whole: {}", complaint.words),
        "Look in dmesg for errors of that adapter's driver. In a container, it may just belong to another.",
        {complaint.source});
  }
  for (const Port& port : node.ports) judge_port(node, port, outcome);
  return outcome;
}

Outcome check_rates(const Case& subject) {
  const Ports ports = in_use(subject.node, [](const Port& port) { return port.gigabits.has_value(); });
  if (ports.empty()) return skipped("no active port's rate is known");
  Outcome outcome;
  std::size_t judged = 0;
  for (const auto& [kind, like] : by_kind(ports)) {
    const double best = (*std::ranges::max_element(like, {}, [](const Port* port) {
                          return port->gigabits->value;
                        }))->gigabits->value;
    const auto at_best = static_cast<std::size_t>(
        std::ranges::count(like, best, [](const Port* port) { return port->gigabits->value; }));
    // Without models, a few slower ports may as well be another kind.
    const bool stand_out = !like.front()->model.empty() || like.size() - at_best == 1;
    for (const Port* port : like) {
      const double expected = subject.port_gigabits.value_or(best);
      const bool is_narrow =
          port->layer == "infiniband" && input::contains(port->gigabits->source.text, "(1X");
      judged += subject.port_gigabits || like.size() > 1 || is_narrow ? 1 : 0;
      if (port->gigabits->value >= expected && !is_narrow) continue;
      outcome.report("port-rate",
                     subject.port_gigabits    ? Severity::error
                     : stand_out || is_narrow ? Severity::warning
                                              : Severity::info,
                     port->name(),
                     text("the port runs at {} Gbit/s, {}", port->gigabits->value,
                          port->gigabits->value >= expected ? "on a single lane"
                          : subject.port_gigabits           ? text("not {}", expected)
                                                            : text("and others like it at {}", expected)),
                     "The slowest port sets the pace of a ring. Reseat or replace its cable, and check the "
                     "switch port's speed. If it serves something else, leave it out with NCCL_IB_HCA.",
                     {port->gigabits->source});
    }
  }
  outcome.ran = judged > 0;
  outcome.detail = outcome.ran ? counted(judged, "port") : "no two ports are alike; give --port-rate";
  return outcome;
}

Outcome check_link_layers(const Case& subject) {
  const Ports infiniband =
      in_use(subject.node, [](const Port& port) { return port.state && port.layer == "infiniband"; });
  const Ports ethernet =
      in_use(subject.node, [](const Port& port) { return port.state && port.layer == "ethernet"; });
  if (infiniband.empty() && ethernet.empty()) return skipped("no active port's link layer is known");
  Outcome outcome{ethernet.empty()     ? "InfiniBand"
                  : infiniband.empty() ? "Ethernet"
                                       : "InfiniBand and Ethernet"};
  if (infiniband.empty() || ethernet.empty()) return outcome;
  const Ports& fewer = ethernet.size() <= infiniband.size() ? ethernet : infiniband;
  outcome.report(
      "mixed-link-layers", names_adapters(subject.node) ? Severity::warning : Severity::info, "",
      text("the active ports are of two kinds, which cannot talk to each other; the odd ones are {}",
           names_of(fewer)),
      "Let NCCL_IB_HCA select the ports of one kind.", {fewer.front()->state->source});
  return outcome;
}

Outcome check_firmware(const Case& subject) {
  Outcome outcome = skipped("no two active adapters are known to be of one model");
  for (const auto& [kind, like] : by_kind(in_use(subject.node, [](const Port& port) {
         return port.state && !port.model.empty() && !port.firmware.empty();
       }))) {
    std::map<std::string, Ports> versions;
    for (const Port* port : like) versions[port->firmware].push_back(port);
    if (like.size() > 1) outcome = {"compared within each model", true, std::move(outcome.findings)};
    if (versions.size() < 2) continue;
    std::vector<std::string> parts;
    std::vector<Evidence> evidence;
    for (const auto& [version, ports] : versions) {
      parts.push_back(text("{} on {}", version, names_of(ports)));
      evidence.push_back({ports.front()->state->source.file, ports.front()->state->source.line,
                          text("{} has firmware {}", ports.front()->device, version)});
    }
    outcome.report("mixed-firmware", Severity::info, like.front()->model,
                   text("adapters of one model have different firmware: {}", result::listed(parts)),
                   "If one of them misbehaves, bring them to one version first.", evidence);
  }
  return outcome;
}

Outcome check_verbs(const Case& subject) {
  const Node& node = subject.node;
  if (!node.verbs_usable) return skipped(node.ports.empty() ? "no RDMA adapter" : "needs the running system");
  Outcome outcome{"/dev/infiniband and libibverbs"};
  const Severity severity =
      in_use(node, [](const Port&) { return true; }).empty() ? Severity::info : Severity::error;
  if (!*node.verbs_usable) {
    outcome.report("rdma-no-access", severity, "",
                   "there are RDMA adapters, but this user can open none, so jobs fall back to TCP",
                   "Load ib_uverbs. Give a container the devices: --device /dev/infiniband, or an RDMA "
                   "resource in Kubernetes.",
                   {{"/dev/infiniband", std::nullopt, "no uverbs device can be read and written"}});
  }
  if (node.verbs_installed == false) {
    outcome.report("rdma-no-library", severity, "",
                   "there are RDMA adapters, but no verbs library, so jobs fall back to TCP",
                   "Install libibverbs1 and ibverbs-providers.",
                   {{"libibverbs.so.1", std::nullopt, "cannot be loaded"}});
  }
  return outcome;
}

Outcome check_subnet_manager(const Case& subject) {
  const char* remedy =
      "Start opensm on one node of the fabric, or turn on a switch's subnet manager. sminfo shows which is "
      "the master.";
  Outcome outcome = subject.node.tools.contains(Complaint::Tool::sminfo)
                        ? Outcome{"sminfo"}
                        : skipped("no InfiniBand port with a link names one");
  for (const Complaint& complaint : subject.node.complaints) {
    if (complaint.tool != Complaint::Tool::sminfo) continue;
    outcome.report("no-subnet-manager", complaint.is_error ? Severity::error : Severity::warning, "",
                   complaint.words, remedy, {complaint.source});
  }
  for (const Port& port : subject.node.ports) {
    const bool waits = port.layer != "ethernet" && port.state && port.state->value == "init";
    // Adapters that are neither, such as EFA, also give 0.
    const bool has_lid =
        port.is_active() && port.manager_lid && (port.layer == "infiniband" || port.manager_lid->value != 0);
    if (!waits && !has_lid) continue;
    outcome.ran = true;
    outcome.detail = "as the InfiniBand ports know it";
    if (!waits && port.manager_lid->value != 0) continue;
    outcome.report("no-subnet-manager", is_selected(subject.node, port) ? Severity::error : Severity::info,
                   port.name(), "the port has a link, but no subnet manager has set it up", remedy,
                   {waits ? port.state->source : port.manager_lid->source});
  }
  return outcome;
}

Outcome check_gids(const Case& subject) {
  const Node& node = subject.node;
  const Ports ports = in_use(node, [](const Port& port) { return port.gids.has_value(); });
  if (ports.empty()) return skipped("no active RoCE port's addresses are known");
  Outcome outcome{counted(ports.size(), "port")};
  std::map<int, Ports> by_index;
  const std::optional<int> index = input::to_number<int>(node.setting("NCCL_IB_GID_INDEX"));
  for (const Port* port : ports) {
    const std::vector<Gid>& gids = port->gids->value;
    if (index >= 0) judge_gid_index(*port, *index, node.settings.at("NCCL_IB_GID_INDEX").source, outcome);
    const Gid* best = port->best_gid();
    if (best != nullptr) by_index[best->index].push_back(port);
    if (std::ranges::none_of(gids, &Gid::is_v2)) {
      outcome.report("no-roce-v2-gid", Severity::error, port->name(), "the port has no RoCE v2 address",
                     "Give its interface an IP address, and see that the driver has RoCE v2 on.",
                     {port->gids->source});
    } else if (best == nullptr) {
      outcome.report("no-roce-v2-gid", Severity::warning, port->name(),
                     "the port's only RoCE v2 address is link-local, which no router carries",
                     "Give its interface an IP address, or leave the port out with NCCL_IB_HCA.",
                     {port->gids->source});
    }
  }
  if (by_index.size() > 1) {
    const auto& [low, first] = *by_index.begin();
    const auto& [high, last] = *by_index.rbegin();
    outcome.report("gid-index-differs", Severity::info, "",
                   text("the RoCE v2 address has index {} on {}, and {} on {}", low, names_of(first), high,
                        names_of(last)),
                   "No one NCCL_IB_GID_INDEX suits both. Leave it unset, with NCCL 2.21 or later.",
                   {first.front()->gids->source, last.front()->gids->source});
  }
  return outcome;
}

Outcome check_traffic_class(const Case& subject) {
  const Ports roce = in_use(subject.node, [](const Port& port) { return port.layer == "ethernet"; });
  if (roce.empty()) return skipped("no active RoCE port");
  Outcome outcome = skipped("only the switches know which class is lossless");
  const std::optional<int> wanted = input::to_number<int>(subject.node.setting("NCCL_IB_TC"));
  for (const Port* port : roce) {
    if (!port->forced_traffic_class) continue;
    outcome.ran = true;
    outcome.detail = "against the class that the adapters are set to";
    // The lowest two bits are ECN's.
    if (!wanted || *wanted >> 2 == port->forced_traffic_class->value >> 2) continue;
    outcome.report("traffic-class", Severity::warning, port->name(),
                   text("NCCL_IB_TC is {}, but the adapter is set to use {}", *wanted,
                        port->forced_traffic_class->value),
                   "Ask which class the switches keep lossless, and set both to it.",
                   {subject.node.settings.at("NCCL_IB_TC").source, port->forced_traffic_class->source});
  }
  return outcome;
}

}  // namespace tutti::doctor
