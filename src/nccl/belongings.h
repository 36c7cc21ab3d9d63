#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/call.h"

namespace tutti::nccl {

/// A table of things that a program has made for one communicator, and knows by numbers. No number is given
/// twice in a process until they have wrapped, so one that is stale, or another communicator's, is not found.
/// Any thread may use it.
template <typename Entry>
class Catalogue {
 public:
  /// The number is an int, above those of NCCL's own operators.
  int add(const Entry& entry) {
    static std::atomic<unsigned> made{0};
    constexpr int first = 1 << 30;
    const int number = first + static_cast<int>(made++ % first);
    const std::lock_guard lock(mutex_);
    entries_.insert_or_assign(number, entry);
    return number;
  }

  std::optional<Entry> find(std::intptr_t number) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(number);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }

  /// False if there is none.
  bool remove(std::intptr_t number) {
    const std::lock_guard lock(mutex_);
    return entries_.erase(number) != 0;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::intptr_t, Entry> entries_;
};

struct Belongings {
  struct ScaledSum {
    DataType type;
    Factor factor;
  };
  struct Buffer {
    void* data;
    std::shared_ptr<void> registration;
  };

  Catalogue<ScaledSum> operators;
  Catalogue<Buffer> buffers;
  Catalogue<Buffer> windows;
};

}  // namespace tutti::nccl
