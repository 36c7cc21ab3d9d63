#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "base/types.h"

namespace tutti::transport {

/// A buffer that a fabric's adapters can reach for as long as this lasts, which may be longer than the
/// fabric.
class Registration {
 public:
  Registration(std::span<std::byte> bytes, Memory memory) : bytes_(bytes), memory_(memory) {}
  virtual ~Registration() = default;

  bool covers(std::span<const std::byte> part) const {
    const std::less_equal<> not_after;
    return not_after(bytes_.data(), part.data()) &&
           not_after(part.data() + part.size(), bytes_.data() + bytes_.size());
  }

  /// The processor must not touch it.
  bool is_on_device() const { return memory_ == Memory::cuda; }

 private:
  std::span<std::byte> bytes_;
  Memory memory_;
};

/// A transfer keeps one, so that deregistering need not wait for it.
using Hold = std::shared_ptr<const Registration>;

/// The registrations that new transfers may use. Any thread may call it.
class Registry {
 public:
  /// It is listed until the result is dropped, which may be after the registry's end.
  std::shared_ptr<void> add(Hold registration) {
    const std::lock_guard lock(state_->mutex);
    state_->newest_first.push_front(std::move(registration));
    return {state_.get(), [state = state_, entry = state_->newest_first.begin()](void*) {
              // Unpinning takes a while, so it is left until after the lock.
              Entries leaving;
              const std::lock_guard removing(state->mutex);
              leaving.splice(leaving.end(), state->newest_first, entry);
            }};
  }

  /// Null if no one registration covers `part`.
  Hold find(std::span<const std::byte> part) const {
    const std::lock_guard lock(state_->mutex);
    for (const Hold& registration : state_->newest_first) {
      if (registration->covers(part)) return registration;
    }
    return nullptr;
  }

 private:
  using Entries = std::list<Hold>;

  struct State {
    std::mutex mutex;
    Entries newest_first;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace tutti::transport
