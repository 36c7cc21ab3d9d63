// A program's own kernel, which uses the device API. The emulator compiles it too.

#include <tutti/device.cuh>

#include "device_kernels.h"

namespace tutti::test {

extern "C" __global__ void pass_round(const __grid_constant__ RoundParameters parameters) {
  const device::Window& window = parameters.window;
  const std::size_t inbox = blockIdx.x * RoundParameters::room;
  auto* draft = device::local<std::uint8_t>(window, inbox + RoundParameters::room / 2);
  const auto before = [&](int rank) { return (rank + window.ranks - 1) % window.ranks; };

  for (int round = 0; round < parameters.rounds; ++round) {
    const std::uint64_t turn = parameters.finished[blockIdx.x];
    const auto byte_of = [&](int writer, std::size_t index) {
      return static_cast<std::uint8_t>(index + 7 * turn + 31 * blockIdx.x + 101 * writer);
    };
    bool is_wrong = false;
    const auto check = [&](int owner) {
      for (std::size_t index = threadIdx.x; index < parameters.bytes; index += blockDim.x)
        is_wrong = is_wrong ||
                   device::peer<std::uint8_t>(window, owner, inbox)[index] != byte_of(before(owner), index);
    };

    for (std::size_t index = threadIdx.x; index < parameters.bytes; index += blockDim.x)
      draft[index] = byte_of(window.rank, index);
    __syncthreads();
    device::put_signal(window, (window.rank + 1) % window.ranks, inbox, draft, parameters.bytes);
    if (!device::wait_signal(window, before(window.rank))) return;
    check(window.rank);
    if (!device::barrier(window)) return;
    for (int rank = 0; rank < window.ranks; ++rank) check(rank);
    if (!device::barrier(window)) return;

    is_wrong = __syncthreads_or(is_wrong ? 1 : 0) != 0;
    if (threadIdx.x == 0) {
      parameters.finished[blockIdx.x] = turn + 1;
      parameters.wrong[blockIdx.x] += is_wrong ? 1 : 0;
    }
    __syncthreads();
  }
}

}  // namespace tutti::test
