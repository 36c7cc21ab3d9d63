#pragma once

#include <span>

#include "cuda/layout.h"
#include "plan/node.h"

namespace tutti::cuda {

inline bool same_context(const Offer& left, const Offer& right) {
  return left.process == right.process && left.context == right.context;
}

/// Those of rank 0, but with limits on thread blocks that suit every rank.
NodeSettings common_settings(std::span<const Offer> offers);

/// How many of the ranks are in the same context as `own`, and so have streams of one process on one GPU.
int ranks_in_context_of(const Offer& own, std::span<const Offer> offers);

/// How the ranks share their GPUs. Every rank comes to the same answer; the settings are those of rank 0.
plan::DeviceSituation assess(std::span<const Offer> offers, bool through_host);

}  // namespace tutti::cuda
