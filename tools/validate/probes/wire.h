#pragma once

#include <memory>

#include "transport/link.h"
#include "validate/probes/probes.h"

namespace tutti::validate {

/// A link to the other node of a pair, for callers that wait. All functions throw if it stalls.
class Wire {
 public:
  Wire(std::unique_ptr<transport::Link> link, const Effort& effort)
      : link_(std::move(link)), effort_(effort) {}

  /// At least one byte.
  std::size_t move_some(transport::Direction direction, std::span<std::byte> bytes);
  void move_all(transport::Direction direction, std::span<std::byte> bytes);

  /// Gives the other end `own`, and returns what that gives.
  template <typename Value>
  Value exchange(Value own) {
    move_all(transport::Direction::out, std::as_writable_bytes(std::span(&own, 1)));
    move_all(transport::Direction::in, std::as_writable_bytes(std::span(&own, 1)));
    return own;
  }

  /// Sends all back, until the other end calls end_echo(). That sends nothing else but zeros.
  void echo();
  void end_echo();

  /// Against an echo. Sets the sample's latencies.
  void ping(Sample& sample);

  transport::Link& link() { return *link_; }

 private:
  std::unique_ptr<transport::Link> link_;
  const Effort& effort_;
};

/// What ends a run of zeros.
inline constexpr std::byte last_byte{1};

/// Calls `has_moved` until it is true. Throws if that takes longer than a link may stall. It sleeps on
/// `interest`, unless that has no descriptor.
void await(const Effort& effort, pollfd interest, const std::function<bool()>& has_moved);

std::unique_ptr<transport::Link> link_over(net::Socket socket);

/// Runs `phase`. If that throws or hangs, the sample stays in `state`.
void at_risk_of(Sample::State state, Sample& sample, const Assignment& assignment,
                const std::function<void()>& phase);

}  // namespace tutti::validate
