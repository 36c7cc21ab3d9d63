#pragma once

#include <algorithm>

#include "base/sizes.h"

/// How plans are pipelined. The cost model is right only if the executor does the same.
namespace tutti::plan {

/// A rank's scratch memory, which has room for two rounds.
inline constexpr std::size_t scratch_bytes = 4 * MiB;

struct Pieces {
  /// The most bytes of each block that one run of a plan handles.
  std::size_t longest;
  /// How many pieces a queue takes through one step before it starts its next step.
  std::size_t round;
};

constexpr Pieces pieces_for(std::size_t block_bytes, int scratch_blocks) {
  constexpr std::size_t full_round = 4;
  // TCP takes up to 64 KiB, in whole segments, through the kernel as one packet. A piece of a round size,
  // with its header, would need one more for its last few bytes.
  constexpr std::size_t packet = 61 * KiB;
  // Below the first, system calls cost more than overlap gains. Above the second, a piece leaves the cache
  // before it is passed on.
  constexpr std::size_t small = 2 * packet;
  constexpr std::size_t large = 4 * packet;

  // Where scratch memory is short, fewer pieces are better than smaller ones.
  const std::size_t room = scratch_bytes / 2 / std::max(scratch_blocks, 1);
  const std::size_t round = std::clamp<std::size_t>(room / packet, 1, full_round);
  const std::size_t wanted = std::clamp(round_down(block_bytes / full_round, packet), small, large);
  return {std::max(round_down(std::min(wanted, room / round), cache_line), cache_line), round};
}

}  // namespace tutti::plan
