#include "mesh/mesh.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "bootstrap/relay.h"
#include "transport/striped_link.h"
#include "transport/tcp/link.h"

namespace tutti::transport {
namespace {

/// The first few links are a rank's neighbours in rings and trees. One that has many shares its port among
/// them.
std::size_t ring_bytes_of_link(int number) {
  return number < 4 ? 256 * KiB : number < 16 ? 64 * KiB : 16 * KiB;
}

}  // namespace

Mesh::Mesh(const Layout& layout, Memory memory, const bootstrap::Roster& roster, int rank,
           health::Health& health, tcp::Switchboard& switchboard, std::unique_ptr<Fabric> fabric)
    : layout_(layout),
      memory_(memory),
      roster_(roster),
      rank_(rank),
      health_(health),
      switchboard_(switchboard),
      fabric_(std::move(fabric)) {}

Mesh::~Mesh() {
  Tally sum;
  for (const auto& [key, connection] : connections_) {
    if (connection.link_) sum += connection.link_->moved_in_place();
  }
  if (sum.sent + sum.received == 0) return;
  log(LogLevel::info, text("rank {} has sent {} and received {} bytes of {} memory in place", rank_, sum.sent,
                           sum.received, name_of(memory_)));
}

std::shared_ptr<void> Mesh::register_buffer(std::span<std::byte> bytes, const std::function<Hold()>& means) {
  if (!fabric_ || bytes.size() < smallest_loan(Purpose::collectives)) return nullptr;
  try {
    Hold home = means ? means() : fabric_->register_memory(bytes);
    return home ? registry_.add(std::move(home)) : nullptr;
  } catch (const Error& error) {
    log(has_warned_.exchange(true) ? LogLevel::info : LogLevel::warn,
        text("rank {} will copy a registered buffer on its way to the network: {}", rank_, error.what()));
    return nullptr;
  }
}

void Mesh::recall() {
  for (auto& [key, connection] : connections_) {
    if (connection.link_) connection.link_->recall();
  }
}

Connection& Mesh::connection(int peer, Purpose purpose) {
  return connections_.try_emplace({peer, purpose}, *this, peer, purpose).first->second;
}

std::unique_ptr<Link> Mesh::connect(int peer, Purpose purpose, std::vector<std::unique_ptr<Link>>& stripes) {
  if (is_neighbour(peer)) {
    if (purpose != Purpose::results) log_link(peer, purpose, "shared memory");
    return std::make_unique<shm::PipeLink>(layout_.pipes[static_cast<int>(purpose)],
                                           map().local_rank_of(rank_), map().local_rank_of(peer));
  }

  // The ranks of a node share the rails out among them, and one that has several stripes its data.
  const std::size_t rails = fabric_ ? std::min(roster_.ports_of(rank_).count, roster_.ports_of(peer).count)
                                    : bootstrap::routes_between(roster_, rank_, peer).size();
  const std::size_t sharers =
      std::min(map().ranks_on(map().node_of(rank_)).size(), map().ranks_on(map().node_of(peer)).size());
  const std::size_t share = divide_up(rails, sharers);
  const std::size_t first = map().local_rank_of(std::min(rank_, peer)) * share;
  // A plugin's receives are posted only as they are wanted, so its stripes would wait for each other.
  const std::size_t wanted = roster_.carrier() == bootstrap::Carrier::plugin ? 1 : share;
  while (stripes.size() < wanted) {
    std::unique_ptr<Link> stripe =
        connect_rail(peer, purpose, static_cast<int>((first + stripes.size()) % rails));
    if (!stripe) return nullptr;
    stripes.push_back(std::move(stripe));
  }
  return wanted == 1 ? std::move(stripes.front()) : std::make_unique<StripedLink>(std::move(stripes));
}

std::unique_ptr<Link> Mesh::connect_rail(int peer, Purpose purpose, int rail) {
  const int number = 2 * static_cast<int>(memory_) + static_cast<int>(purpose);
  std::optional<net::Socket> socket =
      switchboard_.take({peer, static_cast<std::uint16_t>(number), static_cast<std::uint16_t>(rail)});
  if (!socket) return nullptr;
  if (!switchboard_.settings().keeps_congestion_control) socket->favour_bursts();
  log_link(peer, purpose,
           fabric_ ? text("{} on {}", roster_.describe_carrier(), fabric_->describe(rail))
                   : text("TCP from {} to {}", socket->own_address().describe(),
                          socket->peer_address().describe()));
  auto link = std::make_unique<tcp::SocketLink>(std::move(*socket), switchboard_.settings().peer_timeout);
  if (!fabric_) return link;
  return fabric_->connect(rail, std::move(link), ring_bytes_of_link(fabric_links_++));
}

void Mesh::log_link(int peer, Purpose purpose, std::string_view how) const {
  log(LogLevel::info,
      text("rank {} to rank {}, for {} on {} memory: {}", rank_, peer,
           purpose == Purpose::collectives ? "collectives" : "messages", name_of(memory_), how));
}

bool Mesh::add_interests(Interests& interests) const {
  bool covered = true;
  for (const auto& [key, connection] : connections_) {
    for (const Direction direction : {Direction::out, Direction::in}) {
      if (!connection.blocked_[static_cast<int>(direction)] || is_neighbour(connection.peer_)) continue;
      const int descriptor = connection.link_ ? connection.link_->descriptor(direction) : -1;
      covered = covered && descriptor >= 0;
      interests.push_back(
          {descriptor, static_cast<short>(direction == Direction::out ? POLLOUT : POLLIN), 0});
    }
  }
  return covered;
}

void Mesh::add_awaited(std::vector<int>& ranks) const {
  for (const auto& [key, connection] : connections_) {
    if ((connection.blocked_[0] || connection.blocked_[1]) && !is_neighbour(connection.peer_)) {
      ranks.push_back(connection.peer_);
    }
  }
}

}  // namespace tutti::transport
