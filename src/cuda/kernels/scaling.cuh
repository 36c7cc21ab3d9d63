#pragma once

#include "cuda/kernels/reduction.cuh"

/// The two steps of a scaled sum. They take the type at run time, so that one kernel serves all and the plain
/// reductions pay nothing.
namespace tutti::cuda {

struct Scale {
  DataType type;
  std::uint64_t factor;
};

template <DataType Type>
__device__ __forceinline__ Pack scaled(Pack pack, std::uint64_t factor) {
  typename reduce::Element<Type>::Stored elements[pack_bytes / size_of(Type)];
  memcpy(elements, &pack, sizeof pack);
#pragma unroll
  for (auto& element : elements) element = reduce::scaled<Type>(element, factor);
  memcpy(&pack, elements, sizeof pack);
  return pack;
}

template <DataType Type>
struct ScaledCopy {
  Destinations to;
  const std::byte* from;
  std::uint64_t factor;

  template <bool Whole, int>
  __device__ __forceinline__ void run(std::uint32_t offset, std::uint32_t bytes) const {
    to.store<Whole>(offset, scaled<Type>(load_pack<Whole>(from + offset, bytes), factor), bytes);
  }
};

/// The peers have scaled what they staged, so only this rank's own source is left.
template <DataType Type>
struct ScaledSum {
  Destinations to;
  Sources from;
  std::uint64_t factor;

  template <bool Whole, int>
  __device__ __forceinline__ void run(std::uint32_t offset, std::uint32_t bytes) const {
    Total<Type, ReduceOp::sum> total{};
#pragma unroll 1
    for (int rank = 0; rank < from.ranks; ++rank) {
      Pack pack = load_pack<Whole>(from.of(rank) + offset, bytes);
      if (rank == from.rank) pack = scaled<Type>(pack, factor);
      rank == 0 ? total.template take<true>(pack) : total.template take<false>(pack);
    }
    to.store<Whole>(offset, total.result(), bytes);
  }
};

/// Runs `Work<Type>{to, from, factor}` over `bytes`.
template <template <DataType> typename Work, int Type = 0, typename From>
__device__ __forceinline__ void run_scaled(Scale scale, Destinations to, const From& from,
                                           std::uint32_t bytes, Squad squad = {}) {
  if (scale.type == DataType{Type}) {
    for_each_pack<1>(bytes, unaligned, Work<DataType{Type}>{to, from, scale.factor}, squad);
  } else if constexpr (Type + 1 < data_type_count) {
    run_scaled<Work, Type + 1>(scale, to, from, bytes, squad);
  }
}

struct ScalingCopier {
  Scale scale;

  __device__ __forceinline__ void operator()(Destinations to, const std::byte* from, std::uint32_t bytes,
                                             Squad squad = {}) const {
    run_scaled<ScaledCopy>(scale, to, from, bytes, squad);
  }
};

}  // namespace tutti::cuda
