#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/sizes.h"
#include "transport/link.h"

namespace tutti::transport {

/// Several links as one. The stream goes over each in turn, a stripe at a time, so the ends need only have
/// them in the same order. A loan goes whole over the link whose turn it is, and does not use up the turn.
class StripedLink final : public Link {
 public:
  static constexpr std::size_t stripe_bytes = 64 * KiB;

  explicit StripedLink(std::vector<std::unique_ptr<Link>> links) : links_(std::move(links)) {}

  std::size_t write(std::span<const iovec> pieces) override { return move_stripe(Direction::out, pieces); }
  std::size_t read(std::span<const iovec> pieces) override;
  bool is_safely_sent() override;
  int descriptor(Direction direction) const override { return current(direction).descriptor(direction); }

  std::size_t lend(const iovec& piece, const Hold& home) override {
    return current(Direction::out).lend(piece, home);
  }
  std::size_t fetch(const iovec& piece, const Hold& home) override;
  std::optional<std::size_t> loan_ahead() override { return current(Direction::in).loan_ahead(); }
  bool is_safely_read() override;
  void recall() override;
  Tally moved_in_place() const override;

 private:
  Link& current(Direction direction) const;
  std::size_t move_stripe(Direction direction, std::span<const iovec> pieces);
  std::span<const iovec> first_of(std::span<const iovec> pieces, std::size_t bytes);

  std::vector<std::unique_ptr<Link>> links_;
  /// By direction.
  std::array<std::uint64_t, 2> positions_{};
  std::vector<iovec> clipped_;
};

}  // namespace tutti::transport
