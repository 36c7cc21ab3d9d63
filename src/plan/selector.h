#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "base/call.h"
#include "plan/algorithm.h"
#include "plan/cost.h"
#include "plan/node_map.h"
#include "plan/preferences.h"

namespace tutti::plan {

struct Choice {
  Algorithm algorithm;
  double seconds;
};

/// Picks the allowed algorithm with the least predicted time. Ranks that construct it alike get the same
/// answers. It keeps no reference to the map.
class Selector {
 public:
  Selector(const NodeMap& map, Preferences preferences, Fabric fabric);

  /// `block_bytes` is the call's count times the size of its type. It takes constant time and allocates
  /// nothing. A send or a receive is `direct`. The algorithm of `shape` is taken if it is allowed.
  Choice choose(Collective collective, std::size_t block_bytes,
                Advice::Shape shape = Advice::Shape::none) const;

  /// The seconds that a collective takes by `algorithm`. Empty if that is not allowed.
  std::optional<double> predict(Algorithm algorithm, Collective collective, std::size_t block_bytes) const;

 private:
  struct Candidate {
    Algorithm algorithm;
    Outline outline;
  };

  Census census_;
  Fabric fabric_;
  std::array<std::vector<Candidate>, planned_collectives> candidates_;
};

}  // namespace tutti::plan
