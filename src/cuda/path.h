#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include <tutti/device_window.h>

#include "base/call.h"
#include "base/progress.h"
#include "base/timing.h"
#include "bootstrap/window.h"
#include "cuda/layout.h"
#include "health/health.h"

/// All that the rest of the library knows of CUDA. A build without CUDA answers as a machine without a GPU
/// does.
namespace tutti::cuda {

struct Gpu {
  void* context;
  int ordinal;
};

/// None of these three starts CUDA in a process that has not.
Memory kind_of(const void* pointer);
std::optional<Gpu> current_gpu();
/// The GPU that work on this CUDA memory belongs on.
Gpu gpu_for(const void* pointer);

/// These two do.
int count_gpus();
Gpu primary_gpu(int ordinal);

/// Makes `gpu` current on this thread, until the thread drops the result.
std::shared_ptr<void> enter(Gpu gpu);

/// Memory on `gpu`, which is freed with the last copy of the pointer.
std::shared_ptr<void> allocate_on(Gpu gpu, std::size_t bytes);

/// Gives a function that tells whether `stream`, of `gpu`, has done all that it has now.
std::function<bool()> mark_progress(Gpu gpu, void* stream);

/// Puts one group's calls for one rank on their streams, one launch at each advance. A thread that drives
/// several ranks thus takes them in turn, and cannot fill the launch queue with kernels that wait for a rank
/// it has yet to serve.
class Submission {
 public:
  virtual ~Submission() = default;
  virtual Progress advance() = 0;
};

/// One rank's means to work on CUDA memory. Destruction frees memory, which waits for the whole GPU: drain
/// it, and announce that the rank has left, before that.
class Path {
 public:
  virtual ~Path() = default;

  /// An operation that all ranks must finish before any submits.
  virtual Progress set_up() = 0;

  /// Takes those of `calls` that are on CUDA memory. With `own_stream`, the launches go on a stream of this
  /// path, between waits on and by the callers' streams: two ranks whose kernels wait for each other cannot
  /// share one.
  virtual std::unique_ptr<Submission> submit(std::span<const Call> calls, bool own_stream) = 0;

  /// Waits for the calls submitted so far. Any thread may call it.
  virtual void drain() = 0;

  /// These three are for any thread, once the path is set up.
  ///
  /// Lets the peers use a buffer in place until the result is dropped. That may be null.
  virtual std::shared_ptr<void> expose(void* /*data*/, std::size_t /*bytes*/, bool /*is_window*/) {
    return nullptr;
  }

  /// An operation that describes what expose() has given for a window.
  virtual Progress describe_window(const std::shared_ptr<void>& /*exposure*/,
                                   tuttiDeviceWindow_t& /*window*/) {
    throw Error(ErrorKind::invalid_usage,
                "kernels can reach only the windows of one node, and comm spans several");
  }

  /// Tells the timekeeper of the calls that have ended, without waiting for its next turn.
  virtual void report_times() {}
};

struct Membership {
  std::shared_ptr<bootstrap::Window> window;
  Layout layout;
  health::Health& health;
  int rank;
  int ranks;
  /// The rank's place in its node.
  int place;
  NodeSettings settings;
  /// Null unless calls are to be timed. It must outlive the path.
  Timekeeper* timekeeper = nullptr;
};

std::unique_ptr<Path> make_path(const Membership& membership, Gpu gpu);

/// For a communicator of several nodes. Something must serve the rank's berth
/// until the path has been drained.
std::unique_ptr<Path> make_ferry_path(const Membership& membership, Gpu gpu);

}  // namespace tutti::cuda
