#pragma once

#include <optional>

#include "host/local_copy.h"
#include "host/network/executor.h"

namespace tutti::host {

/// One call on host memory, on a communicator of several nodes. The same rules hold as for an Operation.
class NetworkOperation {
 public:
  /// `header` is null, unless this is a receive whose message's signature has been read already.
  NetworkOperation(Executor& executor, const Call& call, const Signature* header = nullptr)
      : executor_(executor), call_(call) {
    if (!is_point_to_point(call.signature.collective)) return;
    transport::Mesh& mesh = executor.mesh();
    if (call.peer() == mesh.rank()) {
      to_self_.emplace(call.receive, call.send, call.bytes(), 256 * KiB, Stores::plain);
      return;
    }
    passage_.emplace(passage_for(mesh, call.signature));
    const Signature expected = senders_signature(mesh, call.signature);
    if (header == nullptr) passage_->begin_message(expected);
    if (header != nullptr && *header != expected)
      throw health::disagreement_with(call.peer(), *header, expected);
    passage_->add(call.send != nullptr ? call.send : call.receive, call.bytes());
  }
  NetworkOperation(const NetworkOperation&) = delete;
  NetworkOperation& operator=(const NetworkOperation&) = delete;

  Progress advance() {
    if (to_self_) return to_self_->advance();
    if (passage_) return passage_->finish();
    if (run_ == nullptr) run_ = &executor_.start(call_, call_.signature);
    return run_->advance();
  }

 private:
  Executor& executor_;
  const Call& call_;
  std::optional<LocalCopy> to_self_;
  std::optional<Passage> passage_;
  PlanRun* run_ = nullptr;
};

}  // namespace tutti::host
