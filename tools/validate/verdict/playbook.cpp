#include "validate/verdict/playbook.h"

#include "base/sizes.h"
#include "base/text.h"
#include "result/phrases.h"
#include "validate/statistics.h"

namespace tutti::validate {
namespace {

using result::Finding;
using result::rounded;
using result::Row;
using result::Severity;
using result::size_in_words;

/// Below this, a call's time is mostly latency.
constexpr std::size_t large = MiB;

/// A count is rounded down to what the ranks can share.
const Row* row_for(const result::Run& run, std::size_t bytes) {
  const Row* found = nullptr;
  for (const Row& row : run.rows) {
    if (row.bytes <= bytes && 2 * row.bytes > bytes) found = &row;
  }
  return found;
}

}  // namespace

std::optional<Finding> judge_noise(const result::Run& run) {
  std::vector<double> scatters;
  for (const Row& row : run.rows) {
    if (row.bytes >= large) scatters.push_back(scatter_of(row));
  }
  if (median(scatters) <= noisy) return std::nullopt;
  return Finding{.id = "noisy-measurement",
                 .severity = Severity::warning,
                 .subject = run.collective,
                 .message = text("the times of {} at large sizes scatter by {:.0f}%, and {:.0f}% is noise",
                                 run.collective, 100 * median(scatters), 100 * noisy),
                 .remedy = "Look for other jobs on the nodes or the fabric, and for clocks that vary."};
}

std::optional<Finding> judge_ring_and_tree(const result::Run& ring, const result::Run& tree) {
  struct Gap {
    double factor;
    const Row* of_ring;
    const Row* of_tree;
  };
  std::vector<Gap> gaps;
  for (const Row& row : ring.rows) {
    const auto other = std::ranges::find(tree.rows, row.bytes, &Row::bytes);
    if (row.bytes < large || other == tree.rows.end()) continue;
    const double ratio = row.main().time_us / other->main().time_us;
    gaps.push_back({std::max(ratio, 1 / ratio), &row, &*other});
  }
  if (gaps.size() < 2 || ring.hosts != tree.hosts) return std::nullopt;
  const Gap closest = std::ranges::min(gaps, {}, &Gap::factor);
  if (closest.factor < 2) return std::nullopt;
  return Finding{
      .id = "ring-tree-gap",
      .severity = Severity::warning,
      .message = text("ring and tree differ {:.1f}-fold even where they are closest: {} and {} GB/s at {}",
                      closest.factor, rounded(closest.of_ring->main().busbw),
                      rounded(closest.of_tree->main().busbw), size_in_words(closest.of_ring->bytes)),
      .remedy =
          "Look at the topology: the order of the hosts among the switches, the cabling of the rails, "
          "and which adapter each GPU uses."};
}

std::vector<Finding> judge_thresholds(const result::Run& run, const std::map<std::size_t, double>& least) {
  std::vector<Finding> findings;
  for (const auto& [bytes, required] : least) {
    const Row* row = row_for(run, bytes);
    if (row != nullptr && row->main().busbw >= required) continue;
    findings.push_back(
        {.id = row == nullptr ? "threshold-not-evaluated" : "below-threshold",
         .subject = run.collective,
         .message = row == nullptr ? text("a threshold is set for {} at {}, which was not measured",
                                          run.collective, size_in_words(bytes))
                                   : text("{} reaches {} GB/s at {} on {}, and {} is required",
                                          run.collective, rounded(row->main().busbw), size_in_words(bytes),
                                          result::counted(run.ranks, "rank"), rounded(required)),
         .remedy = "If the pairs are sound, give a log with NCCL_DEBUG=INFO to `tutti explain`."});
  }
  return findings;
}

double busbw_without_latency(std::span<const Row> rows) {
  if (rows.size() < 2) return 0;
  const result::Measurement& smaller = rows[rows.size() - 2].main();
  const result::Measurement& larger = rows.back().main();
  const double time = larger.time_us - smaller.time_us;
  return time > 0 ? (larger.busbw * larger.time_us - smaller.busbw * smaller.time_us) / time : 0;
}

std::optional<Finding> judge_scaling(std::span<const Scaled> points) {
  constexpr double holds = 0.75;
  for (auto point = points.begin(); point != points.end(); ++point) {
    const auto has_fallen = [&](const Scaled& later) {
      return std::max(later.value, later.ceiling) < holds * point->value;
    };
    if (point + 1 == points.end() || !std::all_of(point + 1, points.end(), has_fallen)) continue;
    return Finding{
        .id = "bisection-limit",
        .severity = Severity::warning,
        .message = text("bus bandwidth holds at {} GB/s up to {} nodes, and falls to {} on {}",
                        rounded(point->value), point->nodes, rounded(point[1].value), point[1].nodes),
        .remedy =
            "The links between switches carry less than the nodes send. Check their number "
            "and rates, and adaptive routing; or keep jobs under one switch."};
  }
  return std::nullopt;
}

std::optional<Finding> judge_training_scaling(const Scaled& one, const Scaled& more) {
  if (more.value >= 0.9 * one.value) return std::nullopt;
  return Finding{.id = "training-scaling",
                 .severity = Severity::warning,
                 .message = text("compute has {:.0f}% of the time on one node, and {:.0f}% on {}",
                                 100 * one.value, 100 * more.value, more.nodes),
                 .remedy =
                     "The network does not keep up with this model. See whether RDMA is used, and try "
                     "larger batches or buckets."};
}

std::optional<Finding> judge_slow_training(double link_share) {
  if (link_share < 0.85) return std::nullopt;
  return Finding{
      .id = "software-bound",
      .severity = Severity::info,
      .message = text("training misses its gates though collectives reach {:.0f}% of the link rate",
                      100 * link_share),
      .remedy = "The fabric is sound. Look at the software: data loading, checkpoints, versions."};
}

}  // namespace tutti::validate
