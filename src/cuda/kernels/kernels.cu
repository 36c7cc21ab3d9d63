// The entry points. They work with any number of threads in a block.

#include "cuda/kernels/bundle.cuh"
#include "cuda/kernels/collective.cuh"
#include "cuda/kernels/ferry.cuh"
#include "cuda/kernels/names.h"
#include "cuda/kernels/transfer.cuh"

namespace tutti::cuda {

// Two blocks fit on a multiprocessor, so two communicators can each have all of their lanes waiting at once.
#define TUTTI_KERNEL(name, Launch) \
  extern "C" __global__ void __launch_bounds__(512, 2) name(const __grid_constant__ Launch launch)

#define TUTTI_REDUCE_KERNEL(type)                       \
  TUTTI_KERNEL(tutti_reduce_##type, CollectiveLaunch) { \
    CollectiveLane(launch).reduce<DataType::type>();    \
  }

TUTTI_REDUCE_KERNEL(int8)
TUTTI_REDUCE_KERNEL(uint8)
TUTTI_REDUCE_KERNEL(int32)
TUTTI_REDUCE_KERNEL(uint32)
TUTTI_REDUCE_KERNEL(int64)
TUTTI_REDUCE_KERNEL(uint64)
TUTTI_REDUCE_KERNEL(float16)
TUTTI_REDUCE_KERNEL(float32)
TUTTI_REDUCE_KERNEL(float64)
TUTTI_REDUCE_KERNEL(bfloat16)
TUTTI_REDUCE_KERNEL(float8_e4m3)
TUTTI_REDUCE_KERNEL(float8_e5m2)

TUTTI_KERNEL(tutti_scaled_sum, CollectiveLaunch) {
  CollectiveLane(launch).sum_scaled();
}

TUTTI_KERNEL(tutti_move, CollectiveLaunch) {
  CollectiveLane(launch).move();
}

TUTTI_KERNEL(tutti_bundle, BundleLaunch) {
  BundleBlock(launch).run();
}

TUTTI_KERNEL(tutti_stamp, StampLaunch) {
  const Timer timer(launch.team);
  timer.start(launch.begins);
  __syncthreads();
  if (!launch.begins) timer.stop(1, 0, [&](int) { return Timer::Subject{launch.mark, launch.number}; });
}

TUTTI_KERNEL(tutti_transfer, TransferLaunch) {
  TransferLane(launch).run();
}

TUTTI_KERNEL(tutti_ferry, FerryLaunch) {
  FerryLane(launch).run();
}

template <typename Copier>
__device__ __forceinline__ void copy_pieces(const CopyLaunch& launch, const Copier& copier) {
  const std::uint64_t piece = CopyLaunch::piece;
  for (std::uint64_t offset = blockIdx.x * piece; offset < launch.bytes; offset += gridDim.x * piece) {
    copier(Destinations{launch.destination + offset, nullptr}, launch.source + offset,
           static_cast<std::uint32_t>(clip(offset, piece, launch.bytes)));
  }
}

TUTTI_KERNEL(tutti_copy, CopyLaunch) {
  copy_pieces(launch, PlainCopier());
}

TUTTI_KERNEL(tutti_scale, ScaleLaunch) {
  copy_pieces(launch.copy, ScalingCopier{{launch.type, launch.factor.read(launch.type)}});
}

TUTTI_KERNEL(tutti_greet, GreetingLaunch) {
  const Team& team = launch.team;
  const auto greeting = [&](int owner, int writer) {
    return &reinterpret_cast<Flags*>(team.areas[owner])->greetings[writer];
  };
  const auto words = [](int owner, int writer) -> std::uint64_t {
    return 1 + owner * max_node_ranks + writer;
  };
  for (int peer = static_cast<int>(threadIdx.x); peer < team.ranks; peer += static_cast<int>(blockDim.x)) {
    if (!launch.checks) {
      store_release(greeting(peer, team.rank), words(peer, team.rank));
    } else if (load_acquire(greeting(team.rank, peer)) != words(team.rank, peer) ||
               load_acquire(greeting(peer, peer)) != words(peer, peer)) {
      store_relaxed(&team.controls[team.rank].greeting_failed, 1U);
    }
  }
}

}  // namespace tutti::cuda
