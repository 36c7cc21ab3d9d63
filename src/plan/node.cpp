#include "plan/node.h"

#include <algorithm>

#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace tutti::plan {
namespace {

std::size_t peers_of(int ranks) {
  return static_cast<std::size_t>(std::max(ranks - 1, 1));
}

std::size_t forced_or(std::size_t two_shot_from, const NodeSettings& settings) {
  switch (settings.node_algorithm) {
    case Settings::NodeAlgorithm::one_shot:
      return never;
    case Settings::NodeAlgorithm::two_shot:
      return 0;
    default:
      return two_shot_from;
  }
}

/// The processors on which string moves have been measured to win.
bool is_zen5_or_later() {
#ifdef __x86_64__
  unsigned version = 0;
  unsigned unused = 0;
  __get_cpuid(1, &version, &unused, &unused, &unused);
  const unsigned family = (version >> 8 & 0xf) + (version >> 20 & 0xff);
  return __builtin_cpu_is("amd") && family >= 0x1a;
#else
  return false;
#endif
}

}  // namespace

Caches caches_of_this_machine() {
  Caches caches;
  if (const long size = sysconf(_SC_LEVEL2_CACHE_SIZE); size > 0) caches.core = size;
  if (const long size = sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0) caches.shared = size;
  caches.favour_string_moves = is_zen5_or_later();
  return caches;
}

std::size_t peer_ring_bytes(int ranks) {
  return std::min(collective_ring_bytes, round_down(4 * MiB / peers_of(ranks), 4 * KiB));
}

HostTuning host_tuning(int ranks, const Caches& caches, const NodeSettings& settings) {
  const std::size_t peers = peers_of(ranks);
  // Long beside the cost of a flag, and short enough that the pieces of all stages stay in a core's cache.
  const std::size_t piece = 32 * KiB;
  HostTuning tuning{};
  // Between two ranks a second shot spares no traffic, only half of the arithmetic.
  tuning.two_shot_from = forced_or(ranks == 2 ? 64 * KiB : 1 * KiB + 16 * KiB / peers, settings);
  tuning.common_piece = piece;
  tuning.personal_piece = std::min(piece, round_down(collective_ring_bytes / 4 / peers, cache_line));
  tuning.peer_piece = std::min(piece, peer_ring_bytes(ranks) / 4);
  // Below this, the system call and the pinning of pages cost more than the copy that they save. With string
  // moves they do at every size.
  tuning.single_copy_from = caches.favour_string_moves ? never : 64 * KiB;
  if (settings.single_copy == Settings::SingleCopy::never) tuning.single_copy_from = never;
  if (settings.single_copy == Settings::SingleCopy::always) tuning.single_copy_from = 1;
  tuning.streaming_from = caches.shared / 2 / ranks;
  tuning.string_move_from = caches.favour_string_moves ? 1 * KiB : never;
  return tuning;
}

DeviceTuning device_tuning(int ranks, const DeviceSituation& situation, const NodeSettings& settings) {
  const std::size_t peers = peers_of(ranks);
  const std::size_t staging = situation.through_host ? host_collective_staging : device_collective_staging;
  const std::size_t peer_staging = situation.through_host ? host_peer_staging : device_peer_staging;

  DeviceTuning tuning{};
  // Copies inside one GPU take every multiprocessor that they can get. A link is full long before that.
  const int useful_lanes = situation.through_host ? 16 : situation.shared_gpu ? max_lanes : max_lanes / 2;
  tuning.lanes =
      std::clamp(situation.multiprocessors, 1, std::clamp(settings.least_blocks, useful_lanes, max_lanes));
  if (settings.most_blocks > 0) tuning.lanes = std::min(tuning.lanes, settings.most_blocks);
  tuning.least_lanes = std::clamp(settings.least_blocks, 1, tuning.lanes);
  tuning.peer_lanes = std::min(tuning.lanes, ranks <= 8 ? std::max(max_peer_lanes, tuning.least_lanes) : 8);
  tuning.lane_grain = 16 * KiB;
  tuning.slot_bytes = situation.through_host ? 4 * KiB : tuning.lane_grain;
  // Both kinds of staging have two halves, one being filled while the other is read.
  tuning.lane_bytes = round_down((staging - slot_count * tuning.slot_bytes) / 2 / tuning.lanes, line_pair);
  tuning.peer_lane_bytes = round_down(peer_staging / 2 / peers / tuning.peer_lanes, line_pair);

  // One shot reads every peer's whole buffer, and two shots pay for one more barrier. Between two ranks, two
  // shots spare the link nothing and the memory little.
  const std::size_t worth_a_barrier = situation.gated ? 64 * MiB : ranks == 2 ? 4 * MiB : 512 * KiB;
  tuning.two_shot_from = forced_or(worth_a_barrier / peers, settings);

  tuning.works_in_place = settings.single_copy != Settings::SingleCopy::never;
  // Where streams wait, a barrier costs more than staging all that fits between two.
  tuning.direct_from = settings.single_copy == Settings::SingleCopy::always ? 0
                       : situation.gated                                    ? never
                                                                            : 4 * MiB;
  return tuning;
}

}  // namespace tutti::plan
