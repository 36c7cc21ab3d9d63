#pragma once

#include <cstdint>

/// All that the kernels take from CUDA beyond thread indices and block barriers.
///
/// Every access has system scope. On one GPU a narrower scope would pass every test, and between two it would
/// corrupt data.
namespace tutti::cuda {

__device__ __forceinline__ std::uint64_t load_acquire(const std::uint64_t* address) {
  std::uint64_t value;
  asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ __forceinline__ std::uint64_t load_relaxed(const std::uint64_t* address) {
  std::uint64_t value;
  asm volatile("ld.relaxed.sys.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ __forceinline__ std::uint32_t load_relaxed(const std::uint32_t* address) {
  std::uint32_t value;
  asm volatile("ld.relaxed.sys.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ __forceinline__ void store_release(std::uint64_t* address, std::uint64_t value) {
  asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}

__device__ __forceinline__ void store_relaxed(std::uint64_t* address, std::uint64_t value) {
  asm volatile("st.relaxed.sys.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}

__device__ __forceinline__ void store_relaxed(std::uint32_t* address, std::uint32_t value) {
  asm volatile("st.relaxed.sys.u32 [%0], %1;" : : "l"(address), "r"(value) : "memory");
}

/// Plain accesses to 16 bytes, whose lines are the first that the caches give up.
template <typename Pack>
__device__ __forceinline__ Pack load_passing(const Pack* address) {
  const uint4 words = __ldcs(reinterpret_cast<const uint4*>(address));
  return {{words.x, words.y, words.z, words.w}};
}

template <typename Pack>
__device__ __forceinline__ void store_passing(Pack* address, const Pack& pack) {
  __stcs(reinterpret_cast<uint4*>(address), {pack.words[0], pack.words[1], pack.words[2], pack.words[3]});
}

/// Sequentially consistent: it also orders a store before a load.
__device__ __forceinline__ void fence() {
  asm volatile("fence.sc.sys;" : : : "memory");
}

__device__ __forceinline__ std::uint64_t nanoseconds() {
  std::uint64_t value;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(value));
  return value;
}

/// Comes between two looks at a flag. The round trip of a look is pause enough.
__device__ __forceinline__ void pause() {}

/// The block's one, uninitialised `T`.
template <typename T>
__device__ __forceinline__ T& block_shared() {
  __shared__ T value;
  return value;
}

}  // namespace tutti::cuda
