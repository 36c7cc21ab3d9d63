#pragma once

#include <cstdint>

#include "transport/side_channel.h"
#include "verbs/queue_pair.h"

namespace tutti::verbs {

using transport::SideChannel;

/// Connects a queue pair to the peer's. Each end sends its greeting, connects, and sends how that went.
/// Neither writes before it has the other's outcome: a packet that came too early would be dropped, and sent
/// again only after the timeout.
class Handshake {
 public:
  /// Goes as far as it can without waiting, and says whether it is complete. Not to be called after it threw.
  bool advance(SideChannel& side, QueuePair& pair, const Options& options);

  bool complete() const { return step_ == Step::complete; }
  const Greeting& peer() const { return peer_; }

 private:
  enum class Step : std::uint8_t { greet, hear_greeting, connect, report, hear_report, complete };

  bool take_step(SideChannel& side, QueuePair& pair, const Options& options);

  Step step_ = Step::greet;
  Greeting peer_;
  int attempts_ = 0;
  /// 0 or an error number.
  std::int32_t outcome_ = 0;
  std::int32_t peer_outcome_ = 0;
};

}  // namespace tutti::verbs
