#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/intrinsics.cuh"

/// Moving memory with all the threads of a block, 16 bytes to a thread at a time.
namespace tutti::cuda {

struct alignas(16) Pack {
  std::uint32_t words[4];
};
inline constexpr std::uint32_t pack_bytes = sizeof(Pack);

__device__ __forceinline__ std::uintptr_t address_of(const std::byte* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Reads the first `bytes` of a pack. `Whole` promises an aligned address and all 16. What is `passing` is
/// used only once, and should not push staging memory out of the cache.
template <bool Whole>
__device__ __forceinline__ Pack load_pack(const std::byte* from, std::uint32_t bytes, bool passing = false) {
  const std::uintptr_t grain = address_of(from) | bytes;
  if (Whole || grain % pack_bytes == 0) {
    const auto* whole = reinterpret_cast<const Pack*>(from);
    return passing ? load_passing(whole) : *whole;
  }
  Pack pack{};
  if (grain % 4 == 0) {
#pragma unroll
    for (std::uint32_t index = 0; index < 4; ++index) {
      if (4 * index < bytes) pack.words[index] = reinterpret_cast<const std::uint32_t*>(from)[index];
    }
  } else {
#pragma unroll
    for (std::uint32_t index = 0; index < pack_bytes; ++index) {
      if (index < bytes) pack.words[index / 4] |= static_cast<std::uint32_t>(from[index]) << index % 4 * 8;
    }
  }
  return pack;
}

template <bool Whole>
__device__ __forceinline__ void store_pack(std::byte* to, const Pack& pack, std::uint32_t bytes,
                                           bool passing = false) {
  const std::uintptr_t grain = address_of(to) | bytes;
  if (Whole || grain % pack_bytes == 0) {
    auto* whole = reinterpret_cast<Pack*>(to);
    passing ? store_passing(whole, pack) : void(*whole = pack);
  } else if (grain % 4 == 0) {
#pragma unroll
    for (std::uint32_t index = 0; index < 4; ++index) {
      if (4 * index < bytes) reinterpret_cast<std::uint32_t*>(to)[index] = pack.words[index];
    }
  } else {
#pragma unroll
    for (std::uint32_t index = 0; index < pack_bytes; ++index) {
      if (index < bytes) to[index] = static_cast<std::byte>(pack.words[index / 4] >> index % 4 * 8);
    }
  }
}

/// Where a run of bytes goes. `second` may be null, and is passing.
struct Destinations {
  std::byte* first;
  std::byte* second;
  bool first_is_passing = false;

  __device__ __forceinline__ std::uintptr_t addresses() const {
    return address_of(first) | address_of(second);
  }

  template <bool Whole>
  __device__ __forceinline__ void store(std::uint32_t offset, const Pack& pack, std::uint32_t bytes) const {
    store_pack<Whole>(first + offset, pack, bytes, first_is_passing);
    if (second != nullptr) store_pack<Whole>(second + offset, pack, bytes, /*passing=*/true);
  }
};

/// As `addresses`, this has each pack find out for itself whether it is aligned, which halves the code.
inline constexpr std::uintptr_t unaligned = 1;

/// Threads of a block that work on one run together.
struct Squad {
  std::uint32_t size = blockDim.x;
  /// This thread's place in it.
  std::uint32_t member = threadIdx.x;
};

/// Has the squad's threads call `work.run<Whole, Depth>(offset, bytes)` over a run of `bytes`. A call covers
/// `Depth` packs, one squad's worth apart, whose loads are then in flight together. `addresses` is the OR of
/// all that `work` uses.
template <int Depth, typename Work>
__device__ __forceinline__ void for_each_pack(std::uint32_t bytes, std::uintptr_t addresses, const Work& work,
                                              Squad squad = {}) {
  const std::uint32_t stride = squad.size * pack_bytes;
  std::uint32_t offset = squad.member * pack_bytes;
  if (addresses % pack_bytes == 0) {
#pragma unroll 1
    for (; offset + (Depth - 1) * stride + pack_bytes <= bytes; offset += Depth * stride) {
      work.template run<true, Depth>(offset, pack_bytes);
    }
    if constexpr (constexpr int half = Depth / 2; half != 0) {
      if (offset + (half - 1) * stride + pack_bytes <= bytes) {
        work.template run<true, half>(offset, pack_bytes);
        offset += half * stride;
      }
    }
  }
#pragma unroll 1
  for (; offset < bytes; offset += stride) {
    work.template run<false, 1>(offset, bytes - offset < pack_bytes ? bytes - offset : pack_bytes);
  }
}

struct Copy {
  Destinations to;
  const std::byte* from;
  bool source_is_passing;
  std::uint32_t stride;

  template <bool Whole, int Depth>
  __device__ __forceinline__ void run(std::uint32_t offset, std::uint32_t bytes) const {
    Pack packs[Depth];
#pragma unroll
    for (int index = 0; index < Depth; ++index) {
      packs[index] = load_pack<Whole>(from + offset + index * stride, bytes, source_is_passing);
    }
#pragma unroll
    for (int index = 0; index < Depth; ++index) to.store<Whole>(offset + index * stride, packs[index], bytes);
  }
};

__device__ __forceinline__ void copy_run(Destinations to, const std::byte* from, std::uint32_t bytes,
                                         Squad squad = {}, bool source_is_passing = false) {
  for_each_pack<4>(bytes, to.addresses() | address_of(from),
                   Copy{to, from, source_is_passing, squad.size * pack_bytes}, squad);
}

/// Has the block do `work(index, squad)` for `count` runs of at most `bytes`. Short runs go side by side,
/// each with whole warps, since one alone would leave most threads with no load in flight.
template <typename Work>
__device__ __forceinline__ void for_each_run(int count, std::uint32_t bytes, const Work& work) {
  constexpr std::uint32_t warp = 32;
  std::uint32_t shift = 0;
  while ((1 << shift) < count && (blockDim.x >> shift) % (2 * warp) == 0 &&
         (blockDim.x >> shift) * 8 * pack_bytes > bytes) {
    ++shift;
  }
  const std::uint32_t size = blockDim.x >> shift;
  const std::uint32_t first = shift == 0 ? 0 : threadIdx.x / size;
#pragma unroll 1
  for (int index = static_cast<int>(first); index < count; index += 1 << shift)
    work(index, Squad{size, threadIdx.x - first * size});
}

/// For a caller's input.
struct PlainCopier {
  __device__ __forceinline__ void operator()(Destinations to, const std::byte* from, std::uint32_t bytes,
                                             Squad squad = {}) const {
    copy_run(to, from, bytes, squad, /*source_is_passing=*/true);
  }
};

}  // namespace tutti::cuda
