#pragma once

#include <set>
#include <span>

#include "base/settings.h"
#include "cuda/traffic.h"

namespace tutti::cuda {

/// Puts a rank's launches in the order of its streams, and also in the order of its calls, which share
/// staging memory whichever streams they name. The context must be current, but for drain().
class StreamOrder {
 public:
  /// `communicator` is as Traffic takes it.
  StreamOrder(CUcontext context, const NodeSettings& settings, const void* communicator);
  StreamOrder(const StreamOrder&) = delete;
  ~StreamOrder() { traffic_->remove(sequence_); }

  CUstream own_stream() const { return own_stream_.get(); }
  const Traffic& traffic() const { return *traffic_; }

  /// Makes `stream` wait for all of `callers` and for the rank's earlier launches.
  void enter(CUstream stream, std::span<const CUstream> callers);

  /// Nothing may be launched until this is true. Under NCCL_LAUNCH_ORDER_IMPLICIT, that is when the other
  /// communicators that entered earlier have left, and the stream then waits for them too.
  bool take_turn();

  /// To be held during each launch. It locks nothing but for the rank's first on a stream.
  [[nodiscard]] std::unique_lock<std::timed_mutex> guard_launch();

  /// Makes all of `callers`, and the rank's later launches, wait for the stream.
  void leave(std::span<const CUstream> callers);

  /// These two are for after enter().
  bool is_capturing() const { return track_.graph != nullptr; }
  /// `resource` is dropped when the graph has been destroyed, on a thread that may make no call of CUDA's.
  void keep_with_graph(std::shared_ptr<const void> resource) const;

  /// Whether the launches so far have ended. Any thread may call these two.
  bool is_idle() const { return sequence_.is_finished(); }
  /// Waits until they have, and calls `meanwhile` now and then.
  void drain(const std::function<void()>& meanwhile) const;

 private:
  enum class Turn { needless, awaited, held };

  CUcontext context_;
  bool graphs_mix_;
  bool takes_turns_;
  OwnStream own_stream_;
  Sequence sequence_;
  /// Carries a wait from one stream to another.
  Event relay_;
  std::shared_ptr<Traffic> traffic_;
  std::set<cuuint64_t> used_streams_;

  /// Between enter() and leave().
  Track track_{};
  Turn turn_ = Turn::needless;
};

}  // namespace tutti::cuda
