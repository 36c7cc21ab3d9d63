#include "host/network/bundle.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace tutti::host {

using transport::Direction;

std::size_t Bundle::move(std::size_t& offset, std::span<const iovec> pieces, Progress& progress) {
  if (offset != handled_) return 0;
  const bool reads = direction_ == Direction::in;
  if (reads && handled_ == crossed_) {
    if (!std::exchange(has_read_in_pass_, true)) cross(size_, progress);
    if (handled_ == crossed_) hold_up(progress);
  }

  for (const iovec& piece : pieces) {
    const std::size_t bytes = std::min(piece.iov_len, (reads ? crossed_ : size_) - handled_);
    reads ? std::memcpy(piece.iov_base, memory_ + handled_, bytes)
          : std::memcpy(memory_ + handled_, piece.iov_base, bytes);
    handled_ += bytes;
  }
  progress.moved = progress.moved || handled_ != offset;
  const std::size_t start = std::exchange(offset, handled_);
  return handled_ - start;
}

bool Bundle::is_safely_sent(std::size_t offset, Progress& progress) {
  if (crossed_ < offset) {
    hold_up(progress);
    return false;
  }
  // The same answer again is no movement.
  Progress question;
  return connection_.is_safely_sent(question);
}

void Bundle::end_pass(Progress& progress) {
  has_read_in_pass_ = false;
  if (direction_ == Direction::out && crossed_ < handled_) cross(handled_, progress);
}

void Bundle::cross(std::size_t end, Progress& progress) {
  if (failure_) return;
  const iovec rest{memory_ + crossed_, end - crossed_};
  attempt_ = {};
  try {
    crossed_ += connection_.move(direction_, {&rest, 1}, attempt_);
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  progress.moved = progress.moved || attempt_.moved || failure_;
}

void Bundle::hold_up(Progress& progress) const {
  if (failure_) std::rethrow_exception(failure_);
  progress.awaited |= attempt_.awaited;
}

}  // namespace tutti::host
