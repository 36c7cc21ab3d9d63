#include "mesh/connection.h"

#include "base/text.h"
#include "mesh/mesh.h"

namespace tutti::transport {

/// `attempt` gives 0, false or nothing if it has to wait.
template <typename Attempt>
auto Connection::attempt(Direction direction, Progress& progress, Attempt attempt) {
  decltype(attempt()) result{};
  try {
    result = attempt();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::remote) throw health::broken_link_to(peer_, error);
    const health::Health& health = mesh_.health();
    throw Error(error.kind(), text("{} failed on its link to {}: {}", health.describe_self(),
                                   health.describe(peer_), error.what()));
  }

  blocked_[static_cast<int>(direction)] = !result;
  if (result) {
    progress.moved = true;
  } else if (mesh_.is_neighbour(peer_)) {
    progress.awaited.add(mesh_.map().local_rank_of(peer_));
  }
  return result;
}

Link* Connection::link() {
  if (!link_) link_ = mesh_.connect(peer_, purpose_, stripes_);
  return link_.get();
}

std::size_t Connection::move(Direction direction, std::span<const iovec> pieces, Progress& progress) {
  return attempt(direction, progress, [&] { return link() != nullptr ? link_->move(direction, pieces) : 0; });
}

std::size_t Connection::move_in_place(Direction direction, const iovec& piece, const Hold& home,
                                      Progress& progress) {
  return attempt(direction, progress, [&]() -> std::size_t {
    if (link() == nullptr) return 0;
    return direction == Direction::out ? link_->lend(piece, home) : link_->fetch(piece, home);
  });
}

std::optional<std::size_t> Connection::loan_ahead(Progress& progress) {
  return attempt(Direction::in, progress,
                 [&] { return link() != nullptr ? link_->loan_ahead() : std::nullopt; });
}

Hold Connection::find_home(std::span<const std::byte> data) const {
  return mesh_.fabric_ && !mesh_.is_neighbour(peer_) ? mesh_.registry_.find(data) : nullptr;
}

bool Connection::is_safely_read(Progress& progress) {
  return attempt(Direction::in, progress, [&] { return !link_ || link_->is_safely_read(); });
}

bool Connection::is_safely_sent(Progress& progress) {
  return attempt(Direction::out, progress, [&] { return !link_ || link_->is_safely_sent(); });
}

}  // namespace tutti::transport
