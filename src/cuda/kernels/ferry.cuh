#pragma once

#include "cuda/kernels/dock.h"
#include "cuda/kernels/packs.cuh"

namespace tutti::cuda {

/// One thread block's share of an order. It looks at all legs in turn and moves whichever segments can move,
/// so a peer that is late holds up no other.
class FerryLane {
 public:
  __device__ __forceinline__ explicit FerryLane(const FerryLaunch& launch)
      : launch_(launch), dock_(*launch.dock), base_(*launch.base), trips_(block_shared<Trips>().trips) {}

  __device__ __forceinline__ void run() {
    if (is_stopped()) return;
    for_own_legs([this](int index) {
      trips_[index] = {0, 0, Next::nothing, launch_.order.asks_route(index) ? Route::open : Route::staged};
    });
    if (blockIdx.x == 0) post_order();
#pragma unroll 1
    for (bool unfinished = true; unfinished;) {
      bool ready = false;
      for_own_legs([&](int index) { ready = look(index) || ready; });
      if (__syncthreads_or(ready ? 1 : 0) == 0) {
        if (is_stopped()) return;
        pause();
        continue;
      }
#pragma unroll 1
      for (int index = 0; index < launch_.order.leg_count; ++index)
        carry(launch_.order.legs[index], trips_[index]);
      __syncthreads();
      unfinished = false;
      for_own_legs([&](int index) { unfinished = !count_trip(index) || unfinished; });
      unfinished = __syncthreads_or(unfinished ? 1 : 0) != 0;
    }
    // All lanes have read the base, or the host would have served nothing.
    if (blockIdx.x == 0 && threadIdx.x == 0) *launch_.base = base_ + most_segments();
  }

 private:
  enum class Next : std::uint32_t { nothing, load, unload };
  enum class Route : std::uint32_t { open, staged, direct };

  /// Written by one thread, and read by all between the first two block barriers of a turn.
  struct Trip {
    std::uint64_t loaded;
    std::uint64_t unloaded;
    Next next;
    Route route;
  };
  struct Trips {
    Trip trips[Order::capacity];
  };

  template <typename Work>
  __device__ __forceinline__ void for_own_legs(const Work& work) const {
    for (int index = static_cast<int>(threadIdx.x); index < launch_.order.leg_count;
         index += static_cast<int>(blockDim.x)) {
      work(index);
    }
  }

  /// A block barrier, so that all threads get the same answer.
  __device__ __forceinline__ bool is_stopped() const {
    return __syncthreads_or(threadIdx.x == 0 && load_acquire(&dock_.stop) != 0 ? 1 : 0) != 0;
  }

  __device__ __forceinline__ void post_order() const {
    for_own_legs([this](int index) { dock_.order.legs[index] = launch_.order.legs[index]; });
    __syncthreads();
    if (threadIdx.x != 0) return;
    dock_.order.base = base_;
    dock_.order.lanes = launch_.order.lanes;
    dock_.order.leg_count = launch_.order.leg_count;
    dock_.order.routed_from = launch_.order.routed_from;
    dock_.order.factor = {launch_.order.factor.read(launch_.order.legs[0].mark.type())};
    store_release(&dock_.posted, base_ + 1);
  }

  __device__ __forceinline__ std::uint64_t segments(int index) const {
    return trips_[index].route == Route::direct ? 1 : launch_.order.legs[index].segments();
  }

  __device__ __forceinline__ bool look(int index) const {
    Trip& trip = trips_[index];
    trip.next = Next::nothing;
    if (trip.route == Route::open) {
      const std::uint64_t route = load_acquire(&dock_.routes[index]);
      if (route / 2 <= base_) return false;
      trip.route = route % 2 != 0 ? Route::direct : Route::staged;
    }
    if (trip.loaded < segments(index) && trip.loaded < trip.unloaded + 2) {
      trip.next = Next::load;
    } else if (trip.unloaded < trip.loaded && load_acquire(&dock_.served[index]) > base_ + trip.unloaded) {
      trip.next = Next::unload;
    }
    return trip.next != Next::nothing;
  }

  __device__ __forceinline__ void carry(const Leg& leg, const Trip& trip) const {
    const bool loads = trip.next == Next::load;
    auto* buffer = loads ? const_cast<std::byte*>(leg.source) : leg.destination;
    if (trip.next == Next::nothing || trip.route == Route::direct || buffer == nullptr) return;

    const std::uint64_t segment = loads ? trip.loaded : trip.unloaded;
    const auto length = static_cast<std::uint32_t>(leg.length(segment));
    std::byte* slot = reinterpret_cast<std::byte*>(&dock_) + dock_header_bytes +
                      (loads ? leg.outward_slot(segment) : leg.inward_slot(segment));
    const auto pieces = static_cast<std::uint32_t>(divide_up(length, FerryLaunch::piece));
    const std::uint32_t blocks = loads ? leg.source_blocks : leg.destination_blocks;
#pragma unroll 1
    for (std::uint32_t turn = blockIdx.x; turn < blocks * pieces; turn += gridDim.x) {
      const std::uint32_t offset = turn % pieces * FerryLaunch::piece;
      std::byte* on_host = slot + (turn / pieces * length + offset);
      std::byte* on_device =
          buffer + (turn / pieces * leg.block_bytes() + segment * leg.segment_bytes + offset);
      copy_run({loads ? on_host : on_device, nullptr}, loads ? on_device : on_host,
               static_cast<std::uint32_t>(clip(offset, FerryLaunch::piece, length)));
    }
  }

  /// True if the leg is finished.
  __device__ __forceinline__ bool count_trip(int index) const {
    Trip& trip = trips_[index];
    if (trip.next == Next::load) store_release(&dock_.loaded[index][blockIdx.x], base_ + ++trip.loaded);
    if (trip.next == Next::unload) ++trip.unloaded;
    return trip.unloaded == segments(index);
  }

  __device__ __forceinline__ std::uint64_t most_segments() const {
    std::uint64_t most = 0;
    for (int index = 0; index < launch_.order.leg_count; ++index) {
      const std::uint64_t segments = launch_.order.legs[index].segments();
      most = segments > most ? segments : most;
    }
    return most;
  }

  const FerryLaunch& launch_;
  Dock& dock_;
  std::uint64_t base_;
  Trip* trips_;
};

}  // namespace tutti::cuda
