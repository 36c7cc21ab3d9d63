#pragma once

#include "base/text.h"
#include "comm/communicator.h"
#include "comm/engine.h"
#include "host/network/operation.h"
#include "host/operation.h"

/// The operations of a running communicator, as tasks for the engine.
namespace tutti::comm {

/// An admitted call on host memory.
template <typename Operation>
class CallTask final : public Task {
 public:
  /// `means` are what the operation works with.
  template <typename... Means>
  CallTask(Communicator& communicator, const Call& made, Means&... means) : operation_(means..., made) {
    communicator.supervise(*this, made);
    communicator.time(*this, made);
  }

  Progress advance() override { return operation_.advance(); }

 private:
  Operation operation_;
};

/// On a communicator of one node, and on one of several.
using HostTask = CallTask<host::Operation>;
using NetworkTask = CallTask<host::NetworkOperation>;

/// The rest of a call that its caller has begun.
class BegunTask final : public Task {
 public:
  BegunTask(Communicator& communicator, const Call& made, host::SingleStep& step) : step_(step) {
    communicator.supervise(*this, made);
  }

  Progress advance() override { return step_.advance(); }

 private:
  host::SingleStep& step_;
};

/// Those of `calls` that are on CUDA memory, starting with `first`. It is done when they are on their
/// streams.
class CudaTask final : public Task {
 public:
  CudaTask(Communicator& communicator, std::span<const Call> calls, const Call& first, bool own_stream)
      : submission_(communicator.cuda_path()->submit(calls, own_stream)) {
    communicator.supervise(*this, first.name());
  }

  Progress advance() override { return submission_->advance(); }

 private:
  std::unique_ptr<cuda::Submission> submission_;
};

/// Finds the other ranks' windows. One that is of no use is the caller's error, and no failure of the
/// communicator.
class WindowTask final : public Task {
 public:
  WindowTask(Communicator& communicator, const std::shared_ptr<void>& registration)
      : path_(*communicator.cuda_path()), registration_(registration) {
    communicator.supervise(*this, CallName());
    crowded = true;
  }

  Progress advance() override {
    try {
      return path_.describe_window(registration_, window_);
    } catch (const Error& error) {
      refusal_ = error;
      return {.done = true};
    }
  }

  std::string subject() const override {
    return "the wait for the other ranks' windows on " + health->label();
  }

  const tuttiDeviceWindow_t& result() const { return refusal_ ? throw Error(*refusal_) : window_; }

 private:
  cuda::Path& path_;
  const std::shared_ptr<void>& registration_;
  tuttiDeviceWindow_t window_{};
  std::optional<Error> refusal_;
};

/// Sets the CUDA path up: at start-up if all ranks have a GPU by then, and otherwise at the first call on
/// CUDA `memory`.
class CudaSetupTask final : public Task {
 public:
  CudaSetupTask(Communicator& communicator, const void* memory)
      : communicator_(communicator), memory_(memory) {
    communicator.supervise(*this, CallName());
    crowded = true;
  }

  Progress advance() override {
    try {
      cuda::Path* path = communicator_.cuda_path();
      return (path != nullptr ? *path : communicator_.open_cuda_path(memory_)).set_up();
    } catch (const Error& error) {
      throw Error(error.kind(), text("{} {}", health->describe_self(), error.what()));
    }
  }

  std::string subject() const override { return "the first call on CUDA memory on " + health->label(); }

 private:
  Communicator& communicator_;
  const void* memory_;
};

}  // namespace tutti::comm
