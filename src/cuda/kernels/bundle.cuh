#pragma once

#include "cuda/kernels/signals.cuh"
#include "cuda/kernels/staging.cuh"
#include "cuda/kernels/timer.cuh"

namespace tutti::cuda {

/// One thread block's share of a bundle. Blocks take turns at its parcels.
///
/// Each parcel is one barrier of lane 0, with its own slot and mark, just as if it had been launched alone.
/// The bundle only passes all of those barriers at once, so the peers may group the same calls in any way.
class BundleBlock {
 public:
  __device__ __forceinline__ explicit BundleBlock(const BundleLaunch& launch)
      : launch_(launch), team_(launch.team), lead_(launch.team.lane_states[0]) {}

  __device__ __forceinline__ void run() {
    const Stretch stretch = launch_.stretch;
    before_ = lead_.barriers - (stretch.begins ? 0 : launch_.count);
    if (is_halted(team_, 0)) return;
    Timer(team_).start(stretch.begins);
    list_areas(team_);

    if (stretch.begins) {
      for_own_jobs([this](const Job& job, std::uint64_t barriers) {
        Staging(team_, job, 0, barriers).stage(0, !job.reduces, PlainCopier());
      });
      if (!arrive()) return give_up();
    }
    if (!stretch.ends) return;
    if (!meet_peers()) return give_up();
    for_own_jobs([this](const Job& job, std::uint64_t barriers) {
      const Staging staging(team_, job, 0, barriers + 1);
      if (!job.reduces) return staging.collect(0);
      if (const Sum sum = staging.sum(0); sum.to.first != nullptr)
        reduce_any_run(job.mark.type(), job.mark.op(), sum);
    });
    Timer(team_).stop(launch_.count, gridDim.x, [this](int index) {
      return Timer::Subject{launch_.parcels[index].mark, launch_.parcels[index].number};
    });
  }

 private:
  /// `work` also gets the number of barriers before the job's.
  template <typename Work>
  __device__ __forceinline__ void for_own_jobs(const Work& work) const {
#pragma unroll 1
    for (int index = static_cast<int>(blockIdx.x); index < launch_.count;
         index += static_cast<int>(gridDim.x)) {
      const Parcel& parcel = launch_.parcels[index];
      const std::uint64_t all = ~std::uint64_t{0} >> (max_node_ranks - team_.ranks);
      const std::uint64_t root = std::uint64_t{1} << parcel.mark.root();
      const std::uint64_t block = parcel.mark.count * size_of(parcel.mark.type());
      work(Job{.mark = parcel.mark,
               .own = parcel.own,
               .senders = parcel.all_send ? all : root,
               .receivers = parcel.all_receive ? all : root,
               .cut = {block, plan::never, 1, 1, parcel.piece},
               .reduces = parcel.reduces,
               .two_shot = false,
               .send_blocks = parcel.send_blocks,
               .receive_blocks = parcel.receive_blocks,
               .slotted = true},
           before_ + index);
    }
  }

  /// Has the threads share out all pairs of a peer and a parcel.
  template <typename Work>
  __device__ __forceinline__ void for_own_marks(const Work& work) const {
    for (int pair = static_cast<int>(threadIdx.x); pair < (team_.ranks - 1) * launch_.count;
         pair += static_cast<int>(blockDim.x)) {
      const int index = pair % launch_.count;
      work(link_to(team_.after(1 + pair / launch_.count), index), before_ + index + 1,
           launch_.parcels[index].mark);
    }
  }

  __device__ __forceinline__ Link link_to(int peer, int index = 0) const {
    return {team_, peer, launch_.parcels[index].call(), 0};
  }
  __device__ __forceinline__ std::uint64_t after() const {
    return before_ + launch_.count;
  }

  /// Block 0 raises the flags, once all have staged their parcels, and so have read the count of barriers.
  __device__ __forceinline__ bool arrive() const {
    __syncthreads();
    if (blockIdx.x != 0) {
      if (threadIdx.x == 0) store_release(&team_.lane_states[blockIdx.x].bundled, after());
      return true;
    }
    for_own_marks(
        [](const Link& link, std::uint64_t count, Mark mark) { link.post_mark(arrived, count, mark); });
    bool failed = false;
    for (unsigned block = 1 + threadIdx.x; block < gridDim.x; block += blockDim.x) {
      for (unsigned looks = 1; !failed && load_acquire(&team_.lane_states[block].bundled) != after();
           ++looks) {
        failed = looks % 1024 == 0 && link_to(team_.rank).stopped();
        pause();
      }
    }
    if (in_any_thread(failed)) return false;
    for_own_peers(team_, [this](int peer) {
      link_to(peer).raise_flag(arrived, after(), launch_.parcels[launch_.count - 1].mark);
    });
    if (threadIdx.x == 0) {
      lead_.barriers = after();
      lead_.arrived_at = nanoseconds();
    }
    return true;
  }

  /// Block 0 compares the marks, and so holds the stream until there is a verdict.
  __device__ __forceinline__ bool meet_peers() const {
    bool failed = false;
    for_own_peers(team_, [&](int peer) {
      // A peer that goes call by call is awaited call by call, so that a report names the right one.
      for (int index = 0; index < launch_.count && !failed; ++index) {
        if (blockIdx.x != 0 || link_to(peer).has_reached(arrived, after())) index = launch_.count - 1;
        failed = !link_to(peer, index).await_arrival(before_ + index + 1);
      }
    });
    if (in_any_thread(failed)) return false;
    if (blockIdx.x != 0) return true;
    if (const CallName first = launch_.parcels[0].call(); measures_delay(first))
      record_delay(team_, first, lead_.arrived_at);

    for_own_marks([&](const Link& link, std::uint64_t count, Mark mark) {
      failed = failed || !link.mark(arrived, count).agrees_with(mark);
    });
    if (!in_any_thread(failed)) return true;
    // Each peer's first is the one to report.
    for_own_peers(team_, [this](int peer) {
      for (int index = 0; index < launch_.count; ++index) {
        const Link link = link_to(peer, index);
        if (!link.agrees(link.mark(arrived, before_ + index + 1), launch_.parcels[index].mark)) return;
      }
    });
    return false;
  }

  __device__ __forceinline__ void give_up() const {
    if (threadIdx.x == 0) halt(team_, 0);
  }

  const BundleLaunch& launch_;
  const Team& team_;
  LaneState& lead_;
  /// How many barriers lane 0 had come to before the bundle.
  std::uint64_t before_ = 0;
};

}  // namespace tutti::cuda
