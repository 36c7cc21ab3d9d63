#pragma once

#include <memory>

#include "bootstrap/roster.h"
#include "net/listener.h"
#include "net_plugin/plugin.h"
#include "verbs/fabric.h"

namespace tutti::comm {

/// What a rank opens on learning that there are other nodes.
struct NetworkOffer {
  /// Fills in the rest of `card`. Throws if the rank can reach no other node at all.
  NetworkOffer(const Settings& settings, const net::Credentials& credentials, bootstrap::Card& card);

  net::Listener listener;
  /// From ranks that have got further with their start-up.
  std::vector<net::Visit> early_visits;
  /// Each is null if the rank cannot use it, or is not to.
  std::unique_ptr<net_plugin::Plugin> plugin;
  std::unique_ptr<verbs::Fabric> rdma;
};

std::unique_ptr<verbs::Fabric> open_rdma(const Settings::Rdma& settings);

}  // namespace tutti::comm
