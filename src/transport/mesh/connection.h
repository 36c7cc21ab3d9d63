#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/progress.h"
#include "base/sizes.h"
#include "transport/link.h"

namespace tutti::transport {

class Mesh;

/// Calls with different purposes have no order among them, so they cannot share a stream. Inside a node,
/// the results of small collectives have one of their own too.
enum class Purpose : std::uint8_t { collectives, messages, results };

/// A loan costs two round trips, and waits for its receive. So a message that a ring might hold is not lent:
/// programs rely on small sends returning at once.
constexpr std::size_t smallest_loan(Purpose purpose) {
  return purpose == Purpose::messages ? 256 * KiB : 32 * KiB;
}

/// The link to one peer, which is made when it is first used.
class Connection {
 public:
  Connection(Mesh& mesh, int peer, Purpose purpose) : mesh_(mesh), peer_(peer), purpose_(purpose) {}

  /// As Link::move, but it keeps `progress` up to date, and its errors name the peer.
  std::size_t move(Direction direction, std::span<const iovec> pieces, Progress& progress);

  /// The same for Link::lend or Link::fetch, and for the other functions of these names.
  std::size_t move_in_place(Direction direction, const iovec& piece, const Hold& home, Progress& progress);
  std::optional<std::size_t> loan_ahead(Progress& progress);
  bool is_safely_sent(Progress& progress);
  bool is_safely_read(Progress& progress);

  /// Null unless `data` is registered, and worth moving in place.
  Hold home_of(std::span<const std::byte> data) const {
    return data.size() < smallest_loan(purpose_) ? nullptr : find_home(data);
  }

  /// For a writer that has nothing to write just now.
  void push(Progress& progress) {
    if (link_ && link_->needs_pushing()) is_safely_sent(progress);
  }

  /// Nothing waits to receive any more, although the last try was in vain.
  void stop_listening() { blocked_[static_cast<int>(Direction::in)] = false; }

  int peer() const { return peer_; }

 private:
  friend class Mesh;

  Hold find_home(std::span<const std::byte> data) const;
  /// Null until it is there.
  Link* link();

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
