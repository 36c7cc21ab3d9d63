#pragma once

// Stands in for the library's header of the same name, so that its kernels compile as plain C++.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <set>
#include <type_traits>

#include "kernel_thread.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__

#define threadIdx (::tutti::emulator::kernel_thread.thread_index)
#define blockIdx (::tutti::emulator::kernel_thread.block_index)
#define blockDim (::tutti::emulator::kernel_thread.block_size)
#define gridDim (::tutti::emulator::kernel_thread.grid_size)

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline int __syncthreads_or(int vote) {
  tutti::emulator::kernel_thread.backoff = {};
  return tutti::emulator::kernel_thread.block->synchronize(vote != 0) ? 1 : 0;
}

[[noreturn]] inline void __trap() {
  __builtin_trap();
}

inline void __nanosleep(unsigned /*nanoseconds*/) {
  tutti::emulator::kernel_thread.backoff.pause();
}

inline void __syncthreads() {
  __syncthreads_or(0);
}

namespace tutti::emulator {

template <typename T>
inline const std::size_t shared_offset = Block::reserve_shared(sizeof(T));

}  // namespace tutti::emulator

#ifdef __SANITIZE_THREAD__
extern "C" void __tsan_acquire(void* address);

namespace tutti::emulator {

// ThreadSanitizer ignores fences, so they are spelled out for it: a fence acquires what relaxed loads have
// read before it, and turns the relaxed stores after it into releases.

inline thread_local std::set<const void*> read_since_fence;

inline void note_relaxed_load(const void* address) {
  read_since_fence.insert(address);
}

inline void full_fence() {
  for (const void* address : read_since_fence) __tsan_acquire(const_cast<void*>(address));
  read_since_fence.clear();
  __sync_synchronize();
}

}  // namespace tutti::emulator
#else
namespace tutti::emulator {

inline void note_relaxed_load(const void*) {}

inline void full_fence() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace tutti::emulator
#endif

namespace tutti::cuda {

inline std::uint64_t load_acquire(const std::uint64_t* address) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

template <typename Word>
Word load_relaxed(const Word* address) {
  emulator::note_relaxed_load(address);
  return __atomic_load_n(address, __ATOMIC_RELAXED);
}

inline void store_release(std::uint64_t* address, std::uint64_t value) {
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
}

template <typename Word>
void store_relaxed(Word* address, std::type_identity_t<Word> value) {
  if (emulator::kernel_thread.has_fenced) return __atomic_store_n(address, value, __ATOMIC_RELEASE);
  __atomic_store_n(address, value, __ATOMIC_RELAXED);
}

template <typename Pack>
Pack load_passing(const Pack* address) {
  return *address;
}

template <typename Pack>
void store_passing(Pack* address, const Pack& pack) {
  *address = pack;
}

inline void fence() {
  emulator::full_fence();
  emulator::kernel_thread.has_fenced = true;
}

inline std::uint64_t nanoseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

inline void pause() {
  emulator::kernel_thread.backoff.pause();
}

template <typename T>
T& block_shared() {
  return *reinterpret_cast<T*>(emulator::kernel_thread.block->shared(emulator::shared_offset<T>));
}

}  // namespace tutti::cuda
