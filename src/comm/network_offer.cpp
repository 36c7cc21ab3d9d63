#include "comm/network_offer.h"

#include <utility>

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

}  // namespace tutti::comm
