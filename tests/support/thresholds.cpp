#include "support/thresholds.h"

#include <set>

#include "plan/node.h"
#include "plan/pieces.h"
#include "support/gpu.h"

namespace tutti::test {
namespace {

std::set<std::size_t> host_thresholds(std::size_t ranks) {
  const int count = static_cast<int>(ranks);
  const plan::HostTuning tuning = plan::host_tuning(count, plan::caches_of_this_machine(), Settings{});
  // A slice of a two-shot call, and a block of a gathered output, are a rank's share of the whole.
  return {plan::inline_bytes,
          plan::inline_bytes * ranks,
          plan::collective_ring_bytes,
          plan::peer_ring_bytes(count),
          tuning.two_shot_from,
          tuning.common_piece,
          tuning.personal_piece,
          tuning.personal_piece * ranks,
          tuning.peer_piece,
          tuning.single_copy_from,
          tuning.peer_single_copy_from,
          tuning.streaming_from,
          tuning.streaming_from / ranks,
          tuning.string_move_from,
          plan::shortest_piece,
          cache_line,
          tuning.personal_single_copy_below};
}

/// A buffer has from one part to two for each rank. Scratch memory wraps after two rounds.
std::set<std::size_t> network_thresholds(std::size_t ranks) {
  const plan::Pieces small = plan::pieces_for(1, 1);
  const plan::Pieces large = plan::pieces_for(plan::scratch_bytes, 1);
  return {cache_line,
          cache_line * ranks,
          small.longest,
          small.longest * ranks,
          large.longest * large.round,
          large.longest * large.round * 2,
          large.longest * large.round * 2 * ranks};
}

/// A caller cannot tell which situation the library has found, so this covers all that are possible.
[[maybe_unused]] std::set<std::size_t> device_thresholds(int ranks, int devices, int multiprocessors) {
  std::set<std::size_t> sizes;
  const int sharers = (ranks + devices - 1) / devices;
  for (const bool gated : {false, true}) {
    for (const bool through_host : {false, true}) {
      const plan::DeviceSituation situation{.multiprocessors = multiprocessors / (gated ? 1 : sharers),
                                            .shared_gpu = sharers > 1,
                                            .gated = gated,
                                            .through_host = through_host};
      const plan::DeviceTuning tuning = plan::device_tuning(ranks, situation, Settings{});
      sizes.insert({tuning.two_shot_from, tuning.lane_grain, tuning.lane_grain / ranks,
                    tuning.lane_grain * tuning.lanes, tuning.lane_bytes * tuning.lanes,
                    tuning.lane_bytes * tuning.lanes / ranks, tuning.peer_lane_bytes * tuning.peer_lanes});
    }
  }
  return sizes;
}

}  // namespace

std::vector<std::size_t> thresholds(Crew& crew) {
  std::set<std::size_t> sizes = host_thresholds(crew.size());
  if constexpr (with_cuda) {
    if (crew.memory() == Memory::cuda) {
      sizes = device_thresholds(crew.size(), gpu::device_count(), gpu::multiprocessors());
    }
  }
  if (crew.spans_hosts()) sizes = network_thresholds(crew.size());
  sizes.erase(0);
  sizes.erase(plan::never);
  return {sizes.begin(), sizes.end()};
}

std::vector<std::size_t> counts_around(std::size_t threshold, DataType type) {
  const std::size_t count = (threshold + size_of(type) - 1) / size_of(type);
  return {count - 1, count, count + 1};
}

}  // namespace tutti::test
