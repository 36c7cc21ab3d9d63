#pragma once

#include <variant>

#include "comm/communicator.h"
#include "comm/job.h"
#include "host/network/operation.h"
#include "host/operation.h"

namespace tutti::comm {

/// An admitted call on host memory, for a Dispatcher. It takes its place on the data path only when it is
/// first advanced, so any number can wait their turn.
class Step final : public Task {
 public:
  /// `job` may be null. `header` is as a NetworkOperation's.
  Step(Communicator& communicator, Job* job, const Call& made, std::optional<Signature> header = std::nullopt)
      : communicator_(communicator), job_(job), call_(made), header_(header) {
    communicator.supervise(*this, call_);
    communicator.time(*this, call_);
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  Progress advance() override {
    const bool is_fused = job_ != nullptr && job_->fusion && host::Fusion::takes(call_);
    const Progress progress = is_fused ? job_->fusion->advance() : advance_alone();
    is_done_ = progress.done;
    if (is_done_ && job_ != nullptr) --job_->unfinished;
    return progress;
  }

  void join(Job& job) { job_ = &job; }
  bool is_done() const { return is_done_; }

 private:
  Progress advance_alone() {
    if (operation_.index() == 0) begin();
    return mesh != nullptr ? std::get<host::NetworkOperation>(operation_).advance()
                           : std::get<host::Operation>(operation_).advance();
  }

  void begin() {
    if (Network* network = communicator_.network()) {
      operation_.emplace<host::NetworkOperation>(network->host_side().executor, call_,
                                                 header_ ? &*header_ : nullptr);
    } else {
      operation_.emplace<host::Operation>(communicator_.node(), call_);
    }
  }

  Communicator& communicator_;
  Job* job_;
  Call call_;
  std::optional<Signature> header_;
  std::variant<std::monostate, host::Operation, host::NetworkOperation> operation_;
  bool is_done_ = false;
};

}  // namespace tutti::comm
