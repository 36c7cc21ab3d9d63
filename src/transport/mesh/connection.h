#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/progress.h"
#include "transport/link.h"

namespace tutti::transport {

class Mesh;

/// Calls with different purposes have no order among them, so they cannot share a stream. Inside a node,
/// the results of small collectives have one of their own too.
enum class Purpose : std::uint8_t { collectives, messages, results };

/// The link to one peer, which is made when it is first used.
class Connection {
 public:
  Connection(Mesh& mesh, int peer, Purpose purpose) : mesh_(mesh), peer_(peer), purpose_(purpose) {}

  /// As Link::move, but it keeps `progress` up to date, and its errors name the peer.
  std::size_t move(Direction direction, std::span<const iovec> pieces, Progress& progress);

  /// The same for Link::is_safely_sent.
  bool is_safely_sent(Progress& progress);

  /// For a writer that has nothing to write just now.
  void push(Progress& progress) {
    if (link_ && link_->needs_pushing()) is_safely_sent(progress);
  }

  /// Nothing waits to receive any more, although the last try was in vain.
  void stop_listening() { blocked_[static_cast<int>(Direction::in)] = false; }

  int peer() const { return peer_; }

 private:
  friend class Mesh;

  template <typename Attempt>
  auto attempt(Direction direction, Progress& progress, Attempt attempt);

  Mesh& mesh_;
  int peer_;
  Purpose purpose_;
  /// The stripes that are connected so far, until all are.
  std::vector<std::unique_ptr<Link>> stripes_;
  std::unique_ptr<Link> link_;
  /// By direction: the last try moved nothing.
  std::array<bool, 2> blocked_{};
};

}  // namespace tutti::transport
