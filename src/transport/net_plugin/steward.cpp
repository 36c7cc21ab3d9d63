#include "net_plugin/steward.h"

#include <algorithm>

#include "base/thread.h"

namespace tutti::net_plugin {

using namespace std::chrono_literals;

Steward::~Steward() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  wakeup_.raise();
  thread_.join();
}

void Steward::add(Ward& ward) {
  if (!thread_.joinable()) thread_ = start_thread("tutti-plugin", [this] { serve(); });
  wards_.push_back(&ward);
  wakeup_.raise();
}

void Steward::remove(Ward& ward) {
  std::erase(wards_, &ward);
  wakeup_.raise();
}

void Steward::serve() {
  const std::shared_ptr<void> prepared = prepare_();
  Clock::time_point moved_at;
  Interests interests;
  for (std::unique_lock lock(mutex_); !ending_; lock.lock()) {
    wakeup_.clear();
    interests.assign({wakeup_.interest()});
    State state = State::resting;
    for (Ward* ward : wards_) state = std::max(state, ward->attend(interests));
    lock.unlock();

    // A plugin has nothing to sleep on, so the looks grow rare while nothing moves.
    const Clock::time_point now = Clock::now();
    if (state == State::moved) moved_at = now;
    await_any(interests,
              state == State::resting ? 1h : std::clamp<Duration>((now - moved_at) / 8, 20us, 5ms));
  }
}

}  // namespace tutti::net_plugin
