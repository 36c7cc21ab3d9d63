#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "cuda/sequence.h"

namespace tutti::cuda {

/// The ranks, of all communicators, that launch in one context. Each is known by its own Sequence. Any thread
/// may use it.
class Traffic {
 public:
  /// The context must be current for both of these.
  static std::shared_ptr<Traffic> of(CUcontext context);
  explicit Traffic(CUcontext context) : common_(context) {}

  /// `communicator` is any address that all of its ranks in this process give.
  void add(const Sequence& rank, const void* communicator);
  void remove(const Sequence& rank);

  /// Its kernels wait for others in this context, and so cannot be put in one order with them.
  bool has_company(const Sequence& rank) const;

  /// False if some kernel here may be waiting for a launch that this process has yet to make. The context
  /// must be current.
  bool may_wait_for_gpu() const;

  /// Ranks queue for the common sequence, which is for the first alone to use.
  void queue(const Sequence& rank);
  bool is_first(const Sequence& rank) const;
  void leave_queue(const Sequence& rank);
  Sequence& common() { return common_; }

  /// To be held during a stream's first launch. The driver can put streams whose first launches coincide
  /// behind one another, and then a kernel never starts if an earlier one waits for it.
  [[nodiscard]] std::unique_lock<std::timed_mutex> exclude_first_launches();

 private:
  bool is_shared(const void* communicator) const;

  Sequence common_;
  std::timed_mutex first_launch_;
  /// Guards the rest, and hands `common_` from one rank to the next.
  mutable std::mutex mutex_;
  std::map<const Sequence*, const void*> ranks_;
  std::deque<const Sequence*> queue_;
};

}  // namespace tutti::cuda
