#pragma once

#include "report/judges.h"

namespace tutti::report {

/// How runs on one host, or on a pair, stand among their like.

inline constexpr double slow_share = 0.9;
inline constexpr std::size_t least_peers = 3;

/// A run's bandwidth, and that of its peers.
struct Score {
  double busbw = 0;
  double typical = 0;

  double share() const { return busbw / typical; }
};

/// For each reading. Empty for one that is not whole, and `typical` is 0 where there are too few peers.
std::vector<std::optional<Score>> scores_of(const Readings& readings);

/// Its failure, or else the line that it ends with.
result::Evidence evidence_of(const Reading& reading);

/// Adds the matrix of the runs on two hosts, and findings that tell bad nodes from bad links.
void judge_pairs(const Readings& readings, const std::vector<std::optional<Score>>& scores, Peers& peers);

}  // namespace tutti::report
