#include "cuda/traffic.h"

#include <algorithm>

#include "base/process_wide.h"

namespace tutti::cuda {

std::shared_ptr<Traffic> Traffic::of(CUcontext context) {
  return process_wide<Traffic>(context, [&] { return std::make_shared<Traffic>(context); });
}

void Traffic::add(const Sequence& rank, const void* communicator) {
  const std::lock_guard lock(mutex_);
  ranks_[&rank] = communicator;
}

void Traffic::remove(const Sequence& rank) {
  const std::lock_guard lock(mutex_);
  ranks_.erase(&rank);
}

std::unique_lock<std::timed_mutex> Traffic::exclude_first_launches() {
  // A launch that takes this long is blocked, as by a full queue, and may be waiting for the caller's.
  constexpr std::chrono::milliseconds patience(100);
  return {first_launch_, patience};
}

bool Traffic::is_shared(const void* communicator) const {
  return std::ranges::count_if(ranks_, [&](const auto& entry) { return entry.second == communicator; }) > 1;
}

bool Traffic::has_company(const Sequence& rank) const {
  const std::lock_guard lock(mutex_);
  return is_shared(ranks_.at(&rank));
}

bool Traffic::may_wait_for_gpu() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(
      ranks_, [this](const auto& entry) { return entry.first->is_finished() && !is_shared(entry.second); });
}

void Traffic::queue(const Sequence& rank) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(&rank);
}

bool Traffic::is_first(const Sequence& rank) const {
  const std::lock_guard lock(mutex_);
  return queue_.front() == &rank;
}

void Traffic::leave_queue(const Sequence& rank) {
  const std::lock_guard lock(mutex_);
  std::erase(queue_, &rank);
}

}  // namespace tutti::cuda
