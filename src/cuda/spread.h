#pragma once

#include <algorithm>

#include "cuda/kernels/protocol.h"

namespace tutti::cuda {

/// How many lanes a call takes, if a rank handles `work` bytes.
inline int lanes_for(std::size_t work, const plan::DeviceTuning& tuning, int most) {
  const std::size_t least = work <= tuning.slot_bytes ? 1 : tuning.least_lanes;
  return static_cast<int>(std::min<std::size_t>(std::max(divide_up(work, tuning.lane_grain), least), most));
}

/// Spreads a block over lanes, in rounds of equal pieces.
inline Cut spread(std::size_t block, std::size_t total, int lanes, std::size_t most_piece) {
  const std::size_t rounds = divide_up(block, lanes * round_down(most_piece, line_pair));
  return {block, total, static_cast<std::uint32_t>(rounds), static_cast<std::uint32_t>(lanes),
          static_cast<std::uint32_t>(round_up(divide_up(block, lanes * rounds), line_pair))};
}

}  // namespace tutti::cuda
