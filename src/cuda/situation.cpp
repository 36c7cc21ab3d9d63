#include "cuda/situation.h"

#include <algorithm>

namespace tutti::cuda {
namespace {

/// For ranks on one GPU: whether their kernels run at the same time, rather than in turns.
bool run_together(const Offer& left, const Offer& right) {
  return same_context(left, right) || (left.under_mps && right.under_mps);
}

}  // namespace

NodeSettings common_settings(std::span<const Offer> offers) {
  NodeSettings common = offers[0].settings;
  for (const Offer& offer : offers) {
    const NodeSettings& own = offer.settings;
    common.least_blocks = std::max(common.least_blocks, own.least_blocks);
    if (own.most_blocks > 0 && (common.most_blocks <= 0 || own.most_blocks < common.most_blocks))
      common.most_blocks = own.most_blocks;
  }
  return common;
}

int ranks_in_context_of(const Offer& own, std::span<const Offer> offers) {
  return static_cast<int>(std::count_if(offers.begin(), offers.end(),
                                        [&](const Offer& other) { return same_context(own, other); }));
}

plan::DeviceSituation assess(std::span<const Offer> offers, bool through_host) {
  plan::DeviceSituation situation{
      .multiprocessors = offers[0].multiprocessors, .cache_bytes = plan::never, .through_host = through_host};
  for (const Offer& offer : offers) {
    int together = 0;
    for (const Offer& other : offers) {
      if (other.uuid != offer.uuid) continue;
      if (&other != &offer) situation.shared_gpu = true;
      if (run_together(offer, other)) {
        ++together;
      } else {
        situation.gated = true;
      }
    }
    situation.multiprocessors = std::min(situation.multiprocessors, offer.multiprocessors / together);
    situation.cache_bytes = std::min<std::size_t>(situation.cache_bytes, offer.cache_bytes / together);
  }
  const Settings::GpuWait wait = offers[0].settings.gpu_wait;
  if (wait != Settings::GpuWait::automatic) situation.gated = wait == Settings::GpuWait::stream;
  return situation;
}

}  // namespace tutti::cuda
