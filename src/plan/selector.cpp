#include "plan/selector.h"

#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace tutti::plan {

Selector::Selector(const NodeMap& map, Preferences preferences, Fabric fabric)
    : census_(map), fabric_(fabric) {
  for (int index = 0; index < planned_collectives; ++index) {
    const auto collective = static_cast<Collective>(index);
    for (const Algorithm algorithm : all_algorithms) {
      if (!preferences.allows(algorithm, collective)) continue;
      candidates_[index].push_back({algorithm, outline_of(algorithm, collective, census_)});
    }
    if (candidates_[index].empty()) {
      throw Error(ErrorKind::invalid_argument, text("no algorithm is allowed for {}", name_of(collective)));
    }
  }
}

std::optional<double> Selector::predict(Algorithm algorithm, Collective collective,
                                        std::size_t block_bytes) const {
  for (const Candidate& candidate : candidates_[static_cast<int>(collective)]) {
    if (candidate.algorithm == algorithm)
      return plan::predict(candidate.outline, collective, block_bytes, census_, fabric_);
  }
  return std::nullopt;
}

Choice Selector::choose(Collective collective, std::size_t block_bytes, Advice::Shape shape) const {
  if (is_point_to_point(collective))
    return {Algorithm::direct, predict_message(block_bytes, census_, fabric_)};
  if (shape != Advice::Shape::none) {
    const Algorithm advised = shape == Advice::Shape::tree ? Algorithm::tree : Algorithm::ring;
    if (const std::optional<double> seconds = predict(advised, collective, block_bytes))
      return {advised, *seconds};
  }
  const std::vector<Candidate>& candidates = candidates_[static_cast<int>(collective)];
  Choice best{candidates.front().algorithm, std::numeric_limits<double>::infinity()};
  for (const Candidate& candidate : candidates) {
    const double seconds = plan::predict(candidate.outline, collective, block_bytes, census_, fabric_);
    if (seconds < best.seconds) best = {candidate.algorithm, seconds};
  }
  return best;
}

}  // namespace tutti::plan
