#pragma once

#include <cstring>

#include "cuda/kernels/packs.cuh"
#include "cuda/kernels/protocol.h"
#include "reduce/element.h"

namespace tutti::cuda {

/// Where each rank's data is: in its area, or in its own buffers. It is in the block's shared memory.
struct Directory {
  Buffers of[max_node_ranks];
};

/// One run of bytes from each rank: this rank's at `own`, and the others' at `place` in what they send.
struct Sources {
  const std::byte* own;
  std::uint64_t place;
  int rank;
  int ranks;

  __device__ __forceinline__ const std::byte* of(int other) const {
    return other == rank ? own : block_shared<Directory>().of[other].send + place;
  }
};

/// A run of bytes to reduce. If `to.first` is null, there is none.
struct Sum {
  Destinations to;
  Sources from;
  std::uint32_t bytes;
  /// The bits of the ranks that also get it, at the same place in what they receive.
  std::uint64_t others = 0;
  /// Some address in the directory is not that of a whole pack.
  bool is_ragged = false;
};

/// The running result for one pack.
template <DataType Type, ReduceOp Op>
class Total {
  using Element = reduce::Element<Type>;
  using Stored = typename Element::Stored;
  static constexpr int lanes = pack_bytes / sizeof(Stored);

 public:
  template <bool First>
  __device__ __forceinline__ void take(const Pack& pack) {
    Stored elements[lanes];
    memcpy(elements, &pack, sizeof pack);
#pragma unroll
    for (int index = 0; index < lanes; ++index) {
      const auto value = Element::widen(elements[index]);
      values_[index] = First ? value : reduce::combine<Op>(values_[index], value);
    }
  }

  __device__ __forceinline__ void divide(int ranks) {
#pragma unroll
    for (auto& value : values_) value = reduce::average(value, ranks);
  }

  __device__ __forceinline__ Pack result() const {
    Stored elements[lanes];
#pragma unroll
    for (int index = 0; index < lanes; ++index) elements[index] = Element::narrow(values_[index]);
    Pack pack;
    memcpy(&pack, elements, sizeof pack);
    return pack;
  }

 private:
  typename Element::Accumulator values_[lanes];
};

template <DataType Type, ReduceOp Op>
struct Reduction {
  Destinations to;
  Sources from;
  std::uint64_t others;
  bool averages;

  template <bool Whole, int Depth>
  __device__ __forceinline__ void run(std::uint32_t offset, std::uint32_t bytes) const {
    Total<Type, Op> totals[Depth];
    // Four loads are in flight where registers allow. Many ranks have short runs, of one pack to a thread.
    constexpr int width = Whole && size_of(Type) > 1 ? 4 / Depth : 2;
    take<true, Whole, width>(totals, 0, offset, bytes);
#pragma unroll 1
    for (int rank = width; rank < from.ranks; rank += width)
      take<false, Whole, width>(totals, rank, offset, bytes);
    Pack results[Depth];
#pragma unroll
    for (int index = 0; index < Depth; ++index) {
      if (Op == ReduceOp::sum && averages) totals[index].divide(from.ranks);
      results[index] = totals[index].result();
      to.store<Whole>(offset + index * blockDim.x * pack_bytes, results[index], bytes);
    }
    int rank = 0;
#pragma unroll 1
    for (std::uint64_t rest = others; rest != 0; rest >>= 1, ++rank) {
      if (rest % 2 == 0) continue;
      std::byte* other = block_shared<Directory>().of[rank].receive + from.place + offset;
#pragma unroll
      for (int index = 0; index < Depth; ++index)
        store_pack<Whole>(other + index * blockDim.x * pack_bytes, results[index], bytes);
    }
  }

  /// Loads from up to `Width` ranks, from `first` on, before it uses any.
  template <bool First, bool Whole, int Width, int Depth>
  __device__ __forceinline__ void take(Total<Type, Op> (&totals)[Depth], int first, std::uint32_t offset,
                                       std::uint32_t bytes) const {
    const auto exists = [&](int next) { return next < (First ? 2 : 1) || first + next < from.ranks; };
    Pack packs[Depth][Width]{};
#pragma unroll
    for (int index = 0; index < Depth; ++index) {
      const std::uint32_t at = offset + index * blockDim.x * pack_bytes;
#pragma unroll
      for (int next = 0; next < Width; ++next) {
        if (exists(next))
          packs[index][next] = load_pack<Whole>(from.of(first + next) + at, bytes, first + next == from.rank);
      }
    }
#pragma unroll
    for (int index = 0; index < Depth; ++index) {
      totals[index].template take<First>(packs[index][0]);
#pragma unroll
      for (int next = 1; next < Width; ++next) {
        if (exists(next)) totals[index].template take<false>(packs[index][next]);
      }
    }
  }
};

/// `Brief` leaves out the code for long runs.
template <DataType Type, ReduceOp Op, bool Brief>
__device__ __forceinline__ void reduce_run_with(const Sum& sum, bool averages) {
  // Sixteen accumulators to a pack leave no registers for a second.
  constexpr int depth = size_of(Type) == 1 ? 1 : 2;
  const std::uintptr_t addresses =
      Brief || sum.is_ragged ? unaligned : sum.to.addresses() | address_of(sum.from.own);
  for_each_pack<depth>(sum.bytes, addresses, Reduction<Type, Op>{sum.to, sum.from, sum.others, averages});
}

/// Combines the sources, of which there are at least two, in rank order.
template <DataType Type, bool Brief = false>
__device__ __forceinline__ void reduce_run(ReduceOp op, const Sum& sum) {
  // Bits do not care what elements they form, so this type does them for all.
  if constexpr (Type == DataType::uint32) {
    if (op == ReduceOp::bit_and) return reduce_run_with<Type, ReduceOp::bit_and, Brief>(sum, false);
    if (op == ReduceOp::bit_or) return reduce_run_with<Type, ReduceOp::bit_or, Brief>(sum, false);
    if (op == ReduceOp::bit_xor) return reduce_run_with<Type, ReduceOp::bit_xor, Brief>(sum, false);
  }
  switch (op) {
    case ReduceOp::prod:
      return reduce_run_with<Type, ReduceOp::prod, Brief>(sum, false);
    case ReduceOp::max:
      return reduce_run_with<Type, ReduceOp::max, Brief>(sum, false);
    case ReduceOp::min:
      return reduce_run_with<Type, ReduceOp::min, Brief>(sum, false);
    default:
      return reduce_run_with<Type, ReduceOp::sum, Brief>(sum, op == ReduceOp::avg);
  }
}

/// The same for a short run whose type is known only at run time.
template <int Type = 0>
__device__ __forceinline__ void reduce_any_run(DataType type, ReduceOp op, const Sum& sum) {
  if ((is_bitwise(op) ? DataType::uint32 : type) == DataType{Type}) {
    reduce_run<DataType{Type}, true>(op, sum);
  } else if constexpr (Type + 1 < data_type_count) {
    reduce_any_run<Type + 1>(type, op, sum);
  }
}

}  // namespace tutti::cuda
