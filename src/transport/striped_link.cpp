#include "transport/striped_link.h"

#include <algorithm>

namespace tutti::transport {

Link& StripedLink::current(Direction direction) const {
  return *links_[positions_[static_cast<int>(direction)] / stripe_bytes % links_.size()];
}

bool StripedLink::is_safely_sent() {
  bool all = true;
  for (const auto& link : links_) all = link->is_safely_sent() && all;
  return all;
}

bool StripedLink::is_safely_read() {
  bool all = true;
  for (const auto& link : links_) all = link->is_safely_read() && all;
  return all;
}

void StripedLink::recall() {
  for (const auto& link : links_) link->recall();
}

Tally StripedLink::moved_in_place() const {
  Tally sum;
  for (const auto& link : links_) sum += link->moved_in_place();
  return sum;
}

std::size_t StripedLink::read(std::span<const iovec> pieces) {
  const std::optional<std::size_t> loan = loan_ahead();
  if (!loan) return 0;
  return *loan == 0 ? move_stripe(Direction::in, pieces)
                    : current(Direction::in).read(first_of(pieces, *loan));
}

std::size_t StripedLink::fetch(const iovec& piece, const Hold& home) {
  const std::optional<std::size_t> loan = loan_ahead();
  if (!loan) return 0;
  // For a GPU's memory, the link itself refuses what is not lent.
  if (*loan == 0 && !home->is_on_device()) return move_stripe(Direction::in, {&piece, 1});
  return current(Direction::in).fetch({piece.iov_base, std::min(piece.iov_len, *loan)}, home);
}

std::size_t StripedLink::move_stripe(Direction direction, std::span<const iovec> pieces) {
  std::uint64_t& position = positions_[static_cast<int>(direction)];
  const std::size_t bytes =
      current(direction).move(direction, first_of(pieces, stripe_bytes - position % stripe_bytes));
  position += bytes;
  return bytes;
}

std::span<const iovec> StripedLink::first_of(std::span<const iovec> pieces, std::size_t bytes) {
  clipped_.clear();
  for (auto piece = pieces.begin(); piece != pieces.end() && bytes != 0; ++piece) {
    clipped_.push_back({piece->iov_base, std::min(piece->iov_len, bytes)});
    bytes -= clipped_.back().iov_len;
  }
  return clipped_;
}

}  // namespace tutti::transport
