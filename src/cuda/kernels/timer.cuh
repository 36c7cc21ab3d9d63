#pragma once

#include "cuda/kernels/intrinsics.cuh"
#include "cuda/kernels/protocol.h"

namespace tutti::cuda {

/// Times the calls of a launch on block 0, if they are to be timed. It writes to device memory and never
/// fences, so it adds next to nothing to them.
class Timer {
 public:
  struct Subject {
    Mark mark;
    std::uint64_t number;
  };

  __device__ __forceinline__ explicit Timer(const Team& team) : team_(team) {}

  /// For each launch. `begins` is false if an earlier one began the calls.
  __device__ __forceinline__ void start(bool begins) const {
    if (!is_on() || threadIdx.x != 0) return;
    LaneState& state = team_.lane_states[0];
    const std::uint64_t began = begins ? nanoseconds() : state.began_at;
    block_shared<Start>() = {began, state.laps};
    state.began_at = began;
  }

  /// The block must have passed a barrier since start(). `subject_of(index)` tells of each call.
  template <typename Describe>
  __device__ __forceinline__ void stop(int calls, unsigned blocks, const Describe& subject_of) const {
    if (!is_on()) return;
    const Start& start = block_shared<Start>();
    for (int index = static_cast<int>(threadIdx.x); index < calls; index += static_cast<int>(blockDim.x)) {
      const Subject subject = subject_of(index);
      Lap lap{start.laps + index + 1, subject.mark, subject.number, start.began, nanoseconds(), blocks};
      lap.check = lap.checksum();
      team_.laps[(start.laps + index) % Lap::capacity] = lap;
    }
    if (threadIdx.x == 0) team_.lane_states[0].laps = start.laps + calls;
  }

 private:
  struct Start {
    std::uint64_t began;
    std::uint64_t laps;
  };

  __device__ __forceinline__ bool is_on() const { return team_.laps != nullptr && blockIdx.x == 0; }

  const Team& team_;
};

}  // namespace tutti::cuda
