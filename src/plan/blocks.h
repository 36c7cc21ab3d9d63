#pragma once

#include "plan/plan.h"

/// What the blocks of a plan mean in each collective.
namespace tutti::plan {

/// Those that have plans, which are the first values of Collective.
inline constexpr int planned_collectives = 8;

/// Whether the buffers are cut into Plan::parts blocks.
constexpr bool has_parts(Collective collective) {
  return collective == Collective::all_reduce || collective == Collective::reduce ||
         collective == Collective::broadcast;
}

constexpr bool has_root(Collective collective) {
  return collective == Collective::reduce || collective == Collective::broadcast ||
         collective == Collective::gather || collective == Collective::scatter;
}

/// One name for each place in memory: in place, an input block that is also an output block gets that name.
constexpr Block place_of(Block block, const Request& request) {
  if (!request.in_place || block.buffer != Buffer::input) return block;
  switch (request.collective) {
    case Collective::all_gather:
    case Collective::gather:
      return {Buffer::output, request.rank};
    case Collective::reduce_scatter:
    case Collective::scatter:
      return block.index == request.rank ? Block{Buffer::output, 0} : block;
    default:
      return {Buffer::output, block.index};
  }
}

}  // namespace tutti::plan
