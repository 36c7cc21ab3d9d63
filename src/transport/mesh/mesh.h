#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "mesh/connection.h"
#include "transport/fabric.h"
#include "transport/shm/pipe.h"
#include "transport/tcp/switchboard.h"

namespace tutti::transport {

/// One rank's connections to all others, for the calls on one kind of memory: through the window to its own
/// node, and by a fabric or TCP to the rest. One thread at a time calls it.
class Mesh {
 public:
  struct Layout {
    Layout(Carver& carver, int ranks) : pipes{{{carver, ranks}, {carver, ranks}, {carver, ranks}}} {}

    /// By purpose.
    std::array<shm::Pipes, 3> pipes;
  };

  /// `fabric` is null for TCP.
  Mesh(const Layout& layout, Memory memory, const bootstrap::Roster& roster, int rank, health::Health& health,
       tcp::Switchboard& switchboard, std::unique_ptr<Fabric> fabric);
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  /// Logs how much has moved in place.
  ~Mesh();

  /// Lets the links work on `bytes` in place until the result is dropped. It is null if they cannot, and the
  /// log then says why. `means` registers them, if it is not the fabric. Any thread may call these two.
  std::shared_ptr<void> register_buffer(std::span<std::byte> bytes, const std::function<Hold()>& means = {});
  bool is_registered(const std::byte* address) const { return fabric_ && registry_.find({address, 1}); }

  /// As Link::recall, for calls that have failed.
  void recall();

  /// It lasts as long as the mesh.
  Connection& connection(int peer, Purpose purpose);

  /// Adds what to poll for the connections that are blocked. False if that does not cover them all.
  bool add_interests(Interests& interests) const;

  /// Adds the ranks of other nodes that a connection is blocked on.
  void add_awaited(std::vector<int>& ranks) const;

  int rank() const { return rank_; }
  const plan::NodeMap& map() const { return roster_.map(); }
  const health::Health& health() const { return health_; }
  bool is_neighbour(int peer) const { return map().node_of(peer) == map().node_of(rank_); }

 private:
  friend class Connection;

  /// Null until all `stripes` are there.
  std::unique_ptr<Link> connect(int peer, Purpose purpose, std::vector<std::unique_ptr<Link>>& stripes);
  std::unique_ptr<Link> connect_rail(int peer, Purpose purpose, int rail);
  void log_link(int peer, Purpose purpose, std::string_view how) const;

  Layout layout_;
  Memory memory_;
  const bootstrap::Roster& roster_;
  int rank_;
  health::Health& health_;
  tcp::Switchboard& switchboard_;
  std::unique_ptr<Fabric> fabric_;
  int fabric_links_ = 0;
  Registry registry_;
  /// Publishes nothing.
  std::atomic<bool> has_warned_{false};
  std::map<std::pair<int, Purpose>, Connection> connections_;
};

}  // namespace tutti::transport
