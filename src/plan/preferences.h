#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/algorithm.h"
#include "plan/blocks.h"

namespace tutti::plan {

/// Which algorithms each collective may use: by default, all. Ranks must agree on it, and may send it as
/// bytes.
struct Preferences {
  /// For each collective, a bit for each algorithm.
  std::array<std::uint8_t, planned_collectives> excluded{};

  bool allows(Algorithm algorithm, Collective collective) const;
  bool operator==(const Preferences&) const = default;
};

/// Reads the value of NCCL_ALGO, which may be empty, and leaves every collective an algorithm. Names of
/// NCCL's that have no counterpart add one line to `warnings`. Throws an error of kind `invalid_argument` for
/// a value that is malformed, or that conflicts with TUTTI_DETERMINISTIC.
Preferences read_preferences(std::string_view nccl_algo, bool deterministic,
                             std::vector<std::string>& warnings);

}  // namespace tutti::plan
