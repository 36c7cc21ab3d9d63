#pragma once

#include "cuda/kernels/reduction.cuh"

namespace tutti::cuda {

/// One lane's share of a collective in which the directory has every rank's own buffers. Each byte is read
/// once and written once. In place, the thread that overwrites an element is the only one that reads it.
class DirectPass {
 public:
  __device__ __forceinline__ explicit DirectPass(const CollectiveLaunch& launch)
      : launch_(launch), team_(launch.team), job_(launch.job), cut_(launch.direct_cut) {}

  __device__ __forceinline__ Sum sum(std::uint64_t round, bool is_ragged) const {
    const std::uint64_t place = cut_.offset(round, blockIdx.x, team_.rank);
    const int first = job_.is_receiver(team_.rank) ? team_.rank : job_.mark.root();
    std::byte* result = block_shared<Directory>().of[first].receive +
                        (launch_.pushes ? place : cut_.offset(round, blockIdx.x, 0));
    return {{result, nullptr},
            {job_.own.send + place, place, team_.rank, team_.ranks},
            cut_.length(round, blockIdx.x, team_.rank),
            launch_.pushes ? job_.receivers & ~(std::uint64_t{1} << first) : 0,
            is_ragged};
  }

  /// Each rank starts with itself, which spreads the load.
  __device__ __forceinline__ void move(std::uint64_t round) const {
    if (!job_.is_receiver(team_.rank)) return;
#pragma unroll 1
    for (int distance = 0; distance < team_.ranks; ++distance) {
      const int peer = team_.after(distance);
      if (!job_.is_sender(peer)) continue;
      const std::byte* from = block_shared<Directory>().of[peer].send +
                              cut_.offset(round, blockIdx.x, job_.send_blocks ? team_.rank : 0);
      std::byte* to = job_.own.receive + cut_.offset(round, blockIdx.x, job_.receive_blocks ? peer : 0);
      if (to != from) copy_run({to, nullptr}, from, cut_.length(round, blockIdx.x, 0));
    }
  }

 private:
  const CollectiveLaunch& launch_;
  const Team& team_;
  const Job& job_;
  const Cut& cut_;
};

}  // namespace tutti::cuda
