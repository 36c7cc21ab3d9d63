#pragma once

#include <optional>
#include <vector>

#include "report/reading.h"
#include "report/training.h"
#include "result/document.h"

namespace tutti::report {

using Findings = std::vector<result::Finding>;

/// Wrong results, failures, and runs that stop short.
Findings judge_outcome(const Reading& reading);

/// Sizes that are much slower than smaller ones.
Findings judge_curve(const Reading& reading);

/// Also notes the share in the run.
Findings judge_link(Reading& reading, double gigabits);

struct Comparison {
  Findings findings;
  result::Table table;
};

/// `tolerance` is the share of its speed that a run may lose. Throws a UsageError if runs cannot be compared.
Comparison compare(const Readings& readings, const Readings& baseline, double tolerance, bool even_if_unlike);

/// By the mean time of a step. The table has no rows if either side has no steps.
Comparison compare(const Trainings& trainings, const Trainings& baseline, double tolerance,
                   bool even_if_unlike);

struct Peers {
  Findings findings;
  std::optional<result::PairMatrix> matrix;
  /// For each reading, whether a finding says that it is slow.
  std::vector<bool> is_slow;
};

/// Compares like runs on different hosts, or on different pairs of them.
Peers judge_peers(const Readings& readings);

}  // namespace tutti::report
