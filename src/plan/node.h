#pragma once

#include <cstddef>

#include "base/call.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "plan/shape.h"

/// Which algorithm a collective takes inside a node, and in what pieces. All sizes are in bytes.
namespace tutti::plan {

enum class NodeAlgorithm : std::uint8_t {
  /// Senders post their blocks, and receivers copy them.
  move,
  /// Senders post their blocks, and each receiver reduces all that it needs.
  one_shot,
  /// Each rank reduces one slice and posts it, and receivers copy the slices.
  two_shot,
};

/// Whether a collective can take two shots, as well as one.
constexpr bool can_take_two_shots(Collective collective) {
  return collective == Collective::all_reduce || collective == Collective::reduce;
}

/// A threshold that no call reaches.
inline constexpr std::size_t never = ~std::size_t{0};

/// `two_shot_from` is the smallest all-reduce or reduce that takes two shots. Advice overrides it, unless it
/// is 0 or `never`, as only TUTTI_NODE_ALGO makes it.
constexpr NodeAlgorithm choose_algorithm(const Call& call, int ranks, std::size_t two_shot_from) {
  const Collective collective = call.signature.collective;
  if (!reduces(collective) || ranks == 1) return NodeAlgorithm::move;
  const bool is_advised =
      call.advice.shape != Advice::Shape::none && two_shot_from != 0 && two_shot_from != never;
  const bool large = is_advised ? call.advice.shape == Advice::Shape::ring
                                : call.signature.count * size_of(call.signature.type) >= two_shot_from;
  return large && can_take_two_shots(collective) ? NodeAlgorithm::two_shot : NodeAlgorithm::one_shot;
}

struct Caches {
  /// The largest that one core has to itself, and the one that cores share.
  std::size_t core = 512 * KiB;
  std::size_t shared = 32 * MiB;
  /// A string move is the fastest way to overwrite lines that another core has read.
  bool favour_string_moves = false;
  /// The shared cache takes a core's writes no faster than memory does, as on a mesh of many cores.
  bool shared_is_slow = false;
};
Caches caches_of_this_machine();

/// The capacity of each ring that a rank has for collectives, and of each that it has for one peer.
inline constexpr std::size_t collective_ring_bytes = 1 * MiB;
std::size_t peer_ring_bytes(int ranks);

/// Up to this much travels beside its flag.
inline constexpr std::size_t inline_bytes = 96;

/// How much of a block goes in one step of a collective lies between these.
inline constexpr std::size_t shortest_piece = 4 * KiB;
inline constexpr std::size_t longest_piece = 64 * KiB;

/// The most that a rank's tray for one peer holds.
std::size_t tray_bytes(int ranks);

/// Whether blocks that all ranks give each other go on trays, where each is written once for each reader.
constexpr bool suits_trays(int ranks, bool personal, std::size_t block_bytes) {
  if (ranks == 2) return block_bytes > inline_bytes;
  return ranks > 2 && personal && block_bytes >= cache_line;
}

struct HostTuning {
  std::size_t two_shot_from;
  /// How much of a block goes in one step: when all receivers get the same block, when each gets its own, and
  /// from one rank to another. The second is a power of two, and half of a tray in use.
  std::size_t common_piece;
  std::size_t personal_piece;
  std::size_t peer_piece;
  /// The smallest message that its receiver reads straight from the sender's memory.
  std::size_t peer_single_copy_from;
  /// The same for the blocks of a collective, with the limits on one that all receivers read, and on one that
  /// only one does.
  std::size_t single_copy_from;
  std::size_t common_single_copy_below;
  std::size_t personal_single_copy_below;
  /// The smallest output that is written past the caches.
  std::size_t streaming_from;
  /// The smallest piece that is copied by a string move.
  std::size_t string_move_from;

  bool suits_single_copy(const Shape& shape, std::size_t block_bytes) const {
    if (block_bytes < single_copy_from) return false;
    const bool personal = shape.send_blocks || shape.receivers.size() == 1;
    return block_bytes < (personal ? personal_single_copy_below : common_single_copy_below);
  }
};
HostTuning host_tuning(int ranks, const Caches& caches, const NodeSettings& settings);

struct DeviceSituation {
  /// The smallest share of a GPU's multiprocessors that any rank has.
  int multiprocessors = 1;
  /// The same share of its last cache.
  std::size_t cache_bytes = 0;
  bool shared_gpu = false;
  /// Ranks wait in their streams, where each barrier costs a switch of the GPU from one process to another.
  bool gated = false;
  bool through_host = false;
};

/// A lane is one thread block on each rank, with staging memory and flags of its own.
inline constexpr int max_lanes = 64;
inline constexpr int max_peer_lanes = 32;

/// A small collective is staged in the next of a ring of slots.
inline constexpr int slot_count = 128;

/// All that a rank stages, for collectives, with the slots, and for its sends.
inline constexpr std::size_t device_collective_staging = 34 * MiB;
inline constexpr std::size_t device_peer_staging = 24 * MiB;
inline constexpr std::size_t host_collective_staging = 4 * MiB;
inline constexpr std::size_t host_peer_staging = 4 * MiB;

struct DeviceTuning {
  std::size_t two_shot_from;
  /// A call takes one more lane for each `lane_grain` bytes that a rank handles, up to `lanes` or
  /// `peer_lanes`.
  std::size_t lane_grain;
  int lanes;
  int peer_lanes;
  /// For a call that does not fit in a slot.
  int least_lanes;
  std::size_t slot_bytes;
  /// Work in registered buffers takes a closing barrier. It is worth that where staging would take more than
  /// one barrier too, and if a rank handles at least `direct_from`.
  bool works_in_place;
  std::size_t direct_from;
  /// What one lane stages between two barriers, and in one message to a peer.
  std::size_t lane_bytes;
  std::size_t peer_lane_bytes;
  /// A lane's third place for a result of two shots, which lets it copy results during a barrier. It may be
  /// 0.
  std::size_t spare_bytes;

  /// The staging of all lanes: two halves each, and the spare.
  std::size_t all_lanes_bytes() const { return (2 * lane_bytes + spare_bytes) * lanes; }
};
DeviceTuning device_tuning(int ranks, const DeviceSituation& situation, const NodeSettings& settings);

}  // namespace tutti::plan
