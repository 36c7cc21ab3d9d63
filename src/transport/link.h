#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <sys/uio.h>

#include "transport/registry.h"

namespace tutti::transport {

enum class Direction { out, in };

/// The bytes that an adapter has moved straight from and to registered memory.
struct Tally {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;

  void operator+=(const Tally& more) {
    sent += more.sent;
    received += more.received;
  }
};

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

  // ---- In place. A link that has no such means copies. ----

  /// As write() and read(), for a piece of `home`. Adapters go on using the piece between calls, so each is
  /// repeated with the rest of it until none is left, or recall() is called. What is lent goes only as the
  /// peer reads it, with either function.
  virtual std::size_t lend(const iovec& piece, const Hold& /*home*/) { return write({&piece, 1}); }
  virtual std::size_t fetch(const iovec& piece, const Hold& /*home*/) { return read({&piece, 1}); }

  /// How many of the next bytes to read are of one loan. Empty if that cannot be told yet.
  virtual std::optional<std::size_t> loan_ahead() { return 0; }

  /// Whether the peer would learn that its loans are over even if this process ended now. Ask again until it
  /// would.
  virtual bool is_safely_read() { return true; }

  /// From then on, no adapter touches a piece that is unfinished. If there is one, that breaks the link.
  virtual void recall() {}

  virtual Tally moved_in_place() const { return {}; }

  std::size_t move(Direction direction, std::span<const iovec> pieces) {
    return direction == Direction::out ? write(pieces) : read(pieces);
  }
};

}  // namespace tutti::transport
