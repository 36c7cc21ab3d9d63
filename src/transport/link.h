#pragma once

#include <cstddef>
#include <span>

#include <sys/uio.h>

namespace tutti::transport {

enum class Direction { out, in };

/// An ordered stream of bytes each way between two ranks. No function waits, and one thread at a time calls
/// them. Unless it needs_pushing(), what write() has taken arrives with no further call on this end, even if
/// the link is destroyed next.
///
/// They throw an Error of kind `remote` when the link is broken or the peer has closed it, but read() first
/// gives all that came before. The text names the cause, and the caller adds who the peer is.
class Link {
 public:
  virtual ~Link() = default;

  /// Both return how many bytes they moved, from the start of `pieces`. That may be none.
  virtual std::size_t write(std::span<const iovec> pieces) = 0;
  virtual std::size_t read(std::span<const iovec> pieces) = 0;

  /// Whether what has been written would arrive even if this process ended now. Ask again until it would.
  virtual bool is_safely_sent() { return true; }

  /// Some of what has been written goes on only while is_safely_sent() is being asked.
  virtual bool needs_pushing() const { return false; }

  /// What to poll, after one of them has moved nothing, for the time to try again. -1 if there is no such
  /// thing.
  virtual int descriptor(Direction /*direction*/) const { return -1; }

  std::size_t move(Direction direction, std::span<const iovec> pieces) {
    return direction == Direction::out ? write(pieces) : read(pieces);
  }
};

}  // namespace tutti::transport
