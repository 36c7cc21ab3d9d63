#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cuda/kernels/protocol.h"
#include "health/stall.h"

namespace tutti::cuda {

/// A thread that stands between a rank's kernels and its health. It tells the kernels who has gone and when
/// to stop, and reports what they wait for and what they found. It makes no CUDA call, so nothing on the GPU
/// can hold it up.
class Watch {
 public:
  /// `controls` are those of all `ranks`.
  Watch(Control* controls, health::Health& health, int ranks);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  /// Ends every wait of the rank's kernels, present and future.
  ~Watch();

  /// Any thread may call this.
  void inform_kernels() const;

 private:
  void keep_watch();
  void look();
  bool is_open(Signal signal, int peer) const;
  void collect_faults() const;
  health::Wait read_waits();
  void copy_delays() const;
  void stop_kernels() const;
  void open_gates(RankSet peers) const;

  std::span<Control> controls_;
  Control& control_;
  health::Health& health_;
  RankSet peers_;

  /// Only the thread uses these: when it first saw each wait.
  Clock::time_point waiting_since_[signal_count][max_node_ranks];
  Clock::time_point last_look_ = Clock::now();
  health::Stall stall_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace tutti::cuda
