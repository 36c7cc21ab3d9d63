#pragma once

#include <atomic>
#include <span>

#include "base/call.h"
#include "base/doorbell.h"
#include "cuda/kernels/dock.h"

namespace tutti::cuda {

inline Signature signature_of(const Mark& mark) {
  return {.count = mark.count,
          .root = mark.root(),
          .collective = mark.collective(),
          .type = mark.type(),
          .op = mark.op(),
          .memory = Memory::cuda};
}

/// The host's view of one rank's dock.
class Berth {
 public:
  /// What the thread that launches ferries tells the one that serves them. It publishes nothing.
  struct Timetable {
    Doorbell bell;
    std::atomic<std::uint64_t> launches;
    /// A graph can bring one at any time.
    std::atomic<bool> captured;
    /// The other way: what Order::routed_from is to be.
    std::atomic<std::uint64_t> routed_from;
  };

  Berth(std::byte* dock, Timetable& timetable)
      : dock_(reinterpret_cast<Dock*>(dock)), timetable_(&timetable) {}

  std::span<std::byte> memory() const { return {reinterpret_cast<std::byte*>(dock_), dock_bytes}; }
  std::byte* staging() const { return memory().data() + dock_header_bytes; }

  void announce(std::uint64_t launches, bool captured) const {
    captured ? void(timetable_->captured = true) : void(timetable_->launches += launches);
    bell().ring();
  }
  std::uint64_t launches() const { return timetable_->launches; }
  bool has_graphs() const { return timetable_->captured; }
  void ask_for_routes_from(std::uint64_t bytes) const { timetable_->routed_from = bytes; }
  std::uint64_t routed_from() const { return timetable_->routed_from; }
  Doorbell& bell() const { return timetable_->bell; }

  /// order() may be read once this has changed.
  std::uint64_t latest_order() const {
    return std::atomic_ref(dock_->posted).load(std::memory_order_acquire);
  }
  const Order& order() const { return dock_->order; }

  bool is_loaded(int leg, int lanes, std::uint64_t stamp) const {
    for (int lane = 0; lane < lanes; ++lane) {
      if (std::atomic_ref(dock_->loaded[leg][lane]).load(std::memory_order_acquire) < stamp) return false;
    }
    return true;
  }
  void set_route(int leg, std::uint64_t base, bool is_direct) const {
    std::atomic_ref(dock_->routes[leg])
        .store(2 * (base + 1) + (is_direct ? 1 : 0), std::memory_order_release);
  }
  void mark_served(int leg, std::uint64_t stamp) const {
    std::atomic_ref(dock_->served[leg]).store(stamp, std::memory_order_release);
  }
  void stop_kernels() const { std::atomic_ref(dock_->stop).store(1); }

 private:
  Dock* dock_;
  Timetable* timetable_;
};

}  // namespace tutti::cuda
