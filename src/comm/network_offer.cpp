#include "comm/network_offer.h"

#include <algorithm>

#include <strings.h>

#include "base/log.h"
#include "base/text.h"

namespace tutti::comm {
namespace {

using bootstrap::Card;

void listen_on_interfaces(const Settings& settings, net::Listener& listener, Card& card) {
  const std::vector<net::Address> meeting = settings.meeting_address.empty()
                                                ? std::vector<net::Address>()
                                                : net::resolve(settings.meeting_address, "NCCL_COMM_ID");
  std::optional<Error> problem;
  for (auto& [name, endpoint] :
       topology::choose_interfaces(topology::list_interfaces(), settings.sockets, meeting)) {
    try {
      endpoint.address = listener.listen(endpoint.address);
      card.endpoints.push_back(endpoint);
      log(LogLevel::info, text("listening on {} at {}", name, endpoint.address.describe()));
    } catch (const Error& error) {
      // An IPv6 address is listed before it can be used.
      problem = error;
    }
  }
  if (card.endpoints.empty()) throw Error(problem.value());
}

bool is_named(const Settings& settings, const std::string& network) {
  return strcasecmp(settings.network.c_str(), network.c_str()) == 0;
}

void enter_on_card(const net_plugin::Plugin& plugin, Card& card) {
  card.plugin_name = plugin.name();
  card.plugin = {.count = static_cast<std::uint32_t>(plugin.devices().size()), .expected = true};
  for (const net_plugin::Device& device : plugin.devices()) card.plugin.megabits += device.megabits;
}

/// As in NCCL, the first that starts is taken, among those that NCCL_NET allows.
std::unique_ptr<net_plugin::Plugin> offer_plugin(const Settings& settings, const Token& communicator,
                                                 Card& card) {
  const bool is_open = is_named(settings, "");
  if (is_named(settings, "IB") || is_named(settings, "Socket")) {
    card.plugin.why_none = "NCCL_NET is " + settings.network;
    return nullptr;
  }
  plugin::Search search = plugin::search(plugin::Kind::network, settings.plugins, net_plugin::known_versions);
  for (const plugin::Library& library : std::exchange(search.found, {})) {
    if (const std::string name = net_plugin::name_of(library); !is_open && !is_named(settings, name)) {
      search.add_trouble(text("the network plugin {} is called {}", library.path, name));
      continue;
    }
    try {
      auto opened = net_plugin::open(library, communicator[0], settings.rdma.traffic_class);
      search.found.push_back(library);
      if (is_open) search.warn("");
      enter_on_card(*opened, card);
      card.plugin.required = !is_open;
      return opened;
    } catch (const Error& error) {
      search.add_trouble(error.what());
    }
  }

  card.plugin.why_none = !search.trouble.empty() ? search.trouble
                         : settings.plugins.network.empty()
                             ? "there is no libnccl-net.so"
                             : "NCCL_NET_PLUGIN is " + settings.plugins.network;
  if (!is_open) {
    throw Error(
        ErrorKind::invalid_argument,
        text("NCCL_NET or config.netName is \"{:.80}\"; it must be IB, Socket or the name of a plugin "
             "that works, but {}",
             settings.network, card.plugin.why_none));
  }
  search.warn("going on without a plugin");
  return nullptr;
}

std::unique_ptr<verbs::Fabric> offer_rdma(const Settings& settings, bootstrap::Ports& ports) {
  ports.required = is_named(settings, "IB");
  if (settings.rdma.disabled || !(ports.required || is_named(settings, ""))) {
    ports.why_none = settings.rdma.disabled ? "NCCL_IB_DISABLE is set" : "NCCL_NET is " + settings.network;
    return nullptr;
  }
  ports.expected = verbs::machine_has_hardware();
  try {
    auto rdma = open_rdma(settings.rdma);
    ports.count = rdma->ports();
    for (int port = 0; port < rdma->ports(); ++port) {
      ports.megabits += static_cast<std::uint32_t>(rdma->bytes_per_second(port) * 8e-6);
    }
    return rdma;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_argument && ports.expected) throw;
    ports.why_none = error.what();
    return nullptr;
  }
}

/// The first rank whose card passes `test`, or -1.
template <typename Test>
int first_rank(const bootstrap::Roster& roster, Test test) {
  const auto found = std::find_if(roster.cards().begin(), roster.cards().end(), test);
  return found == roster.cards().end() ? -1 : static_cast<int>(found - roster.cards().begin());
}

int first_without(const bootstrap::Roster& roster, net::Address::Family family) {
  return first_rank(roster, [family](const Card& card) {
    return std::none_of(
        card.endpoints.begin(), card.endpoints.end(),
        [family](const topology::Endpoint& endpoint) { return endpoint.address.family == family; });
  });
}

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(ErrorKind::invalid_usage, cause);
}

/// For ranks that do not all have the same plugin.
void judge_plugins(const bootstrap::Roster& roster) {
  const int requiring = first_rank(roster, [](const Card& card) { return card.plugin.required; });
  const int having =
      requiring >= 0 ? requiring : first_rank(roster, [](const Card& card) { return card.plugin.expected; });
  if (having < 0) return;
  const std::string& name = roster[having].plugin_name;
  const int lacking = first_rank(roster, [&](const Card& card) { return card.plugin_name != name; });
  if (lacking < 0) return;
  const Card& card = roster[lacking];
  const std::string reason =
      text("{} cannot use the network plugin {}, which rank {} has: {}", roster.describe(lacking), name,
           having, card.plugin.count == 0 ? card.plugin.why_none : "its own is " + card.plugin_name);
  if (requiring >= 0) refuse(reason + "; NCCL_NET rules the other networks out");
  alert(text("falling back to {} because {}", roster.describe_carrier(), reason));
}

void judge_rdma(const bootstrap::Roster& roster) {
  const int lacking = first_rank(roster, [](const Card& card) { return card.rdma.count == 0; });
  if (lacking < 0) return;
  const std::string reason =
      text("{} cannot use RDMA: {}", roster.describe(lacking), roster[lacking].rdma.why_none);
  if (first_rank(roster, [](const Card& card) { return card.rdma.required; }) >= 0) {
    refuse(reason + "; NCCL_NET=IB rules TCP out");
  }
  if (first_rank(roster, [](const Card& card) { return card.rdma.expected; }) >= 0) {
    alert("falling back to TCP, which is slower, because " + reason);
  }
}

}  // namespace

NetworkOffer::NetworkOffer(const Settings& settings, const net::Credentials& credentials, Card& card)
    : listener([credentials](const Token&) { return credentials.secret; }) {
  listen_on_interfaces(settings, listener, card);
  plugin = offer_plugin(settings, credentials.name, card);
  // It is wanted after all if another rank lacks the plugin.
  rdma = offer_rdma(settings, card.rdma);
}

std::unique_ptr<verbs::Fabric> open_rdma(const Settings::Rdma& settings) {
  return std::make_unique<verbs::Fabric>(verbs::options_of(settings));
}

void judge_offers(const bootstrap::Roster& roster) {
  if (const int odd = first_rank(roster, [&](const Card& card) { return card.policy != roster[0].policy; });
      odd >= 0) {
    refuse(text("{} has another NCCL_ALGO or TUTTI_DETERMINISTIC than rank 0; all ranks need the same",
                roster.describe(odd)));
  }

  const int only_ipv6 = first_without(roster, net::Address::Family::ipv4);
  const int only_ipv4 = first_without(roster, net::Address::Family::ipv6);
  if (only_ipv6 >= 0 && only_ipv4 >= 0) {
    refuse(text("{} has only IPv6 and {} has only IPv4; see NCCL_SOCKET_IFNAME and NCCL_SOCKET_FAMILY",
                roster.describe(only_ipv6), roster.describe(only_ipv4)));
  }

  if (roster.carrier() == bootstrap::Carrier::plugin) return;
  judge_plugins(roster);
  judge_rdma(roster);
}

}  // namespace tutti::comm
