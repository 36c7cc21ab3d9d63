#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "host/fusion.h"

namespace tutti::comm {

/// Calls on host memory that a Dispatcher does together. A receive's peer may be any_peer.
struct Job {
  static constexpr int any_peer = -1;

  /// These four are the driver's until the job has ended.
  std::vector<Call> calls;
  std::size_t unfinished = 0;
  /// Null unless it has several collectives.
  std::unique_ptr<host::Fusion> fusion;
  /// Where its last receive from any peer got a message from.
  int source = any_peer;

  /// The dispatcher's mutex guards the rest.
  bool has_ended = false;
  std::optional<Error> failure;
  std::vector<std::function<void()>> callbacks;
};

}  // namespace tutti::comm
