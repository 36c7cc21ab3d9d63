#include "plan/node.h"

#include <algorithm>
#include <bit>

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

/// Intel's processors with AVX-512 are, but for a few, those whose cores are on a mesh.
bool has_mesh() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

/// The size of the last cache, or 0. On AMD's processors the C library adds up those of all dies, though a
/// core can use only its own die's.
long shared_cache_bytes() {
#ifdef __x86_64__
  constexpr unsigned level = 3;
  const unsigned leaf = __builtin_cpu_is("amd") ? 0x8000001d : 4;
  unsigned kind = 0;
  unsigned shape = 0;
  unsigned sets = 0;
  unsigned unused = 0;
  if (__get_cpuid_count(leaf, level, &kind, &shape, &sets, &unused) != 0 && (kind >> 5 & 7) == level) {
    const long ways = (shape >> 22) + 1;
    return ways * ((shape >> 12 & 0x3ff) + 1) * ((shape & 0xfff) + 1) * (sets + 1);
  }
#endif
  return sysconf(_SC_LEVEL3_CACHE_SIZE);
}

}  // namespace

Caches caches_of_this_machine() {
  Caches caches;
  if (const long size = sysconf(_SC_LEVEL2_CACHE_SIZE); size > 0) caches.core = size;
  if (const long size = shared_cache_bytes(); size > 0) caches.shared = size;
  caches.favour_string_moves = is_zen5_or_later();
  caches.shared_is_slow = has_mesh();
  return caches;
}

std::size_t peer_ring_bytes(int ranks) {
  return std::min(collective_ring_bytes, round_down(4 * MiB / peers_of(ranks), 4 * KiB));
}

std::size_t tray_bytes(int ranks) {
  return std::min(2 * longest_piece, std::bit_floor(collective_ring_bytes / peers_of(ranks)));
}

HostTuning host_tuning(int ranks, const Caches& caches, const NodeSettings& settings) {
  const std::size_t peers = peers_of(ranks);
  HostTuning tuning{};
  // Long beside the cost of a flag, and short enough that the pieces of all stages stay in a core's cache.
  tuning.common_piece = std::clamp(caches.core / 32, 16 * KiB, longest_piece);
  tuning.personal_piece =
      std::bit_floor(std::clamp(caches.core / 8 / peers, shortest_piece, tray_bytes(ranks) / 2));
  tuning.peer_piece = std::min(tuning.common_piece, peer_ring_bytes(ranks) / 4);

  // One shot reads every peer's whole buffer. A second exchange takes as long as reading this much more.
  constexpr std::size_t worth_an_exchange = 384 * cache_line;
  // Between two ranks it spares no traffic, only half of the arithmetic, and pays once its stages overlap.
  tuning.two_shot_from = forced_or(ranks == 2 ? tuning.personal_piece : worth_an_exchange / peers, settings);

  // Below this, the system call and the pinning of pages cost more than the copy that they save. With string
  // moves they do at every size.
  tuning.single_copy_from = caches.favour_string_moves ? never : 32 * KiB;
  // Several readers of one block queue for its pages. A lone reader gains only while its buffers are not much
  // beyond its own cache, since the kernel's copy cannot write past it.
  tuning.common_single_copy_below = 0;
  tuning.personal_single_copy_below = 2 * caches.core / ranks;
  if (settings.single_copy == Settings::SingleCopy::never) tuning.single_copy_from = never;
  if (settings.single_copy == Settings::SingleCopy::always) {
    tuning.single_copy_from = 1;
    tuning.common_single_copy_below = tuning.personal_single_copy_below = never;
  }
  // Such a send waits for its receive, which programs do not expect of a short one.
  tuning.peer_single_copy_from =
      settings.single_copy == Settings::SingleCopy::always ? 1 : std::max(tuning.single_copy_from, 64 * KiB);
  // From here on a call's input and output no longer fit in the last cache that is faster than memory.
  tuning.streaming_from =
      caches.shared_is_slow ? caches.core / 2 : std::max(caches.core, caches.shared / 2 / ranks);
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
  // Both kinds of staging have two halves, one being filled while the other is read. A lane's half has a
  // place for each rank, and its spare is one more. Where streams wait, no kernel runs during a barrier to
  // use it.
  const std::size_t spares = situation.gated ? 0 : 1;
  const std::size_t room = (staging - slot_count * tuning.slot_bytes) / tuning.lanes;
  tuning.lane_bytes = round_down(room * ranks / (2 * ranks + spares), line_pair);
  // Inside one GPU, staging that stays in the cache halves the traffic to memory. All of it stays while it
  // takes up to three eighths of the cache, and is worth the further barriers unless they come too thick.
  const std::size_t cached = std::bit_floor(situation.cache_bytes / 8 * 3 / 2 / tuning.lanes);
  // Where that leaves each peer less than a grain, a round's fixed cost outweighs some misses.
  const std::size_t wanted = cached / ranks < tuning.lane_grain ? cached / 2 * 3 : cached;
  if (situation.shared_gpu && !situation.gated && !situation.through_host && cached >= 4 * tuning.lane_grain)
    tuning.lane_bytes = std::min(tuning.lane_bytes, wanted);
  tuning.spare_bytes = round_down(spares * tuning.lane_bytes / ranks, line_pair);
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
