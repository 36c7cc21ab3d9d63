#pragma once

#include <cstddef>
#include <cstdint>

#include <tutti/device_window.h>

/// Communication from inside a program's own kernels. docs/device.md explains it.
///
/// Except for peer() and local(), all threads of a block must call a function together, with the same
/// arguments. A slot belongs to one block at a time. Its counts live in device memory, so graphs replay.
namespace tutti::device {

using Window = tuttiDeviceWindow_t;

namespace detail {

// The other branches are for compilers that only parse this, and for emulators.
__device__ __forceinline__ std::uint64_t acquire(const std::uint64_t* address) {
#ifdef __CUDA_ARCH__
  std::uint64_t value;
  asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
#else
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
#endif
}

// NOLINTNEXTLINE(readability-non-const-parameter)
__device__ __forceinline__ void release(std::uint64_t* address, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
#else
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
#endif
}

__device__ __forceinline__ unsigned thread_index() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
__device__ __forceinline__ unsigned thread_count() {
  return blockDim.x * blockDim.y * blockDim.z;
}

/// Waits until `rank` has raised `flag` to `count`. The host's words are far away, so only a wait that has
/// lasted uses them. After a failure the rank raises no flag again, so no peer takes what it left for a
/// result.
__device__ __forceinline__ bool await(const Window& window, int rank, const std::uint64_t* flag,
                                      std::uint64_t count) {
  constexpr std::uint64_t patience = 64;
  std::uint64_t looks = 0;
  while (acquire(flag) < count) {
    if (++looks % patience != 0) continue;
    if (acquire(window.stop) != 0) {
      release(window.halted, 1);
      return false;
    }
    if (acquire(&window.waits[rank]) == 0) release(&window.waits[rank], window.waitName);
    // A rank that left just after raising the flag has done its part.
    if ((acquire(window.departed) >> rank & 1) != 0 && acquire(flag) < count)
      release(&window.departures[rank], window.waitName);
    __nanosleep(100);
  }
  if (looks >= patience) release(&window.waits[rank], 0);
  return true;
}

/// Also a barrier for the block.
__device__ __forceinline__ bool is_halted(const Window& window, unsigned slot) {
  if (slot >= TUTTI_DEVICE_SLOTS) __trap();
  const bool halted = thread_index() == 0 &&
                      (acquire(window.halted) != 0 || (window.asksStop != 0 && acquire(window.stop) != 0));
  return __syncthreads_or(halted ? 1 : 0) != 0;
}

template <typename Word>
__device__ __forceinline__ void copy(void* to, const void* from, std::size_t bytes) {
  for (std::size_t index = thread_index(); index < bytes / sizeof(Word); index += thread_count())
    static_cast<Word*>(to)[index] = static_cast<const Word*>(from)[index];
}

}  // namespace detail

/// The address of `offset` bytes into the window of `rank`. Kernels may load from it and store to it.
template <typename T = std::byte>
__device__ __forceinline__ T* peer(const Window& window, int rank, std::size_t offset = 0) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(window.buffers[rank]) + offset);
}

template <typename T = std::byte>
__device__ __forceinline__ T* local(const Window& window, std::size_t offset = 0) {
  return peer<T>(window, window.rank, offset);
}

/// Waits for the block that has `slot` on every other rank, and then sees all that they did before. False if
/// the communicator has failed or been aborted: the kernel should return, and ncclCommGetAsyncError says why.
[[nodiscard]] __device__ __forceinline__ bool barrier(const Window& window, unsigned slot = blockIdx.x) {
  if (detail::is_halted(window, slot)) return false;
  tuttiDeviceCounts_t& own = *window.counts[window.rank];
  const std::uint64_t count = own.barriers[slot] + 1;
  const auto first = static_cast<int>(detail::thread_index());
  const auto step = static_cast<int>(detail::thread_count());
  for (int rank = first; rank < window.ranks; rank += step) {
    if (rank != window.rank) detail::release(&window.counts[rank]->arrivals[slot][window.rank], count);
  }
  bool passed = true;
  for (int rank = first; rank < window.ranks && passed; rank += step) {
    if (rank != window.rank) passed = detail::await(window, rank, &own.arrivals[slot][rank], count);
  }
  passed = __syncthreads_or(passed ? 0 : 1) == 0;
  if (first == 0) own.barriers[slot] = count;
  return passed;
}

/// Copies `bytes` from `source` to `offset` bytes into the window of `rank`, which sees them after the next
/// signal or barrier.
__device__ __forceinline__ void put(const Window& window, int rank, std::size_t offset, const void* source,
                                    std::size_t bytes) {
  std::byte* destination = peer(window, rank, offset);
  const std::uintptr_t grain =
      reinterpret_cast<std::uintptr_t>(destination) | reinterpret_cast<std::uintptr_t>(source) | bytes;
  if (grain % sizeof(uint4) == 0) return detail::copy<uint4>(destination, source, bytes);
  if (grain % sizeof(unsigned) == 0) return detail::copy<unsigned>(destination, source, bytes);
  detail::copy<std::byte>(destination, source, bytes);
}

/// Sends `rank` one signal. When it has waited for it, it sees all that this block did before.
__device__ __forceinline__ void signal(const Window& window, int rank, unsigned slot = blockIdx.x) {
  if (detail::is_halted(window, slot) || detail::thread_index() != 0) return;
  detail::release(&window.counts[rank]->signals[slot][window.rank],
                  ++window.counts[window.rank]->sent[slot][rank]);
}

__device__ __forceinline__ void put_signal(const Window& window, int rank, std::size_t offset,
                                           const void* source, std::size_t bytes,
                                           unsigned slot = blockIdx.x) {
  put(window, rank, offset, source, bytes);
  signal(window, rank, slot);
}

/// Waits for the next signal from `rank`. Signals are counted, so none is lost. False as for barrier().
[[nodiscard]] __device__ __forceinline__ bool wait_signal(const Window& window, int rank,
                                                          unsigned slot = blockIdx.x) {
  if (detail::is_halted(window, slot)) return false;
  tuttiDeviceCounts_t& own = *window.counts[window.rank];
  const bool failed = detail::thread_index() == 0 &&
                      !detail::await(window, rank, &own.signals[slot][rank], ++own.taken[slot][rank]);
  return __syncthreads_or(failed ? 1 : 0) == 0;
}

}  // namespace tutti::device
