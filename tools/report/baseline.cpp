#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text.h"
#include "report/judges.h"
#include "result/overview.h"
#include "result/phrases.h"
#include "result/usage_error.h"

namespace tutti::report {
namespace {

using result::Row;

/// Sizes are judged together in three bands, since one small size alone scatters by more than any tolerance.
constexpr std::array<std::uint64_t, 2> band_ends{64 << 10, 16 << 20};
constexpr std::uint64_t least_bytes_to_judge_alone = 1 << 20;

/// What makes two runs unlike. What either does not record cannot count.
std::vector<std::string> differences(const Reading& now, const Reading& then) {
  std::vector<std::string> found;
  const auto check = [&](std::string_view name, const result::Value& ours, const result::Value& theirs) {
    if (ours.index() != 0 && theirs.index() != 0 && ours != theirs) {
      found.push_back(text("{} {} against {}", name, result::to_words(ours), result::to_words(theirs)));
    }
  };
  const auto known = [](std::int64_t count) { return count == 0 ? result::Value() : count; };
  check("ranks", known(now.run.ranks), known(then.run.ranks));
  check("nodes", known(now.nodes()), known(then.nodes()));
  for (const char* name : {"device", "device_name", "nthreads", "ngpus", "agg_iters", "cudagraph", "blocking",
                           "average", "unalign", "algorithm"}) {
    check(name, now.parameter(name), then.parameter(name));
  }
  if (result::is_inspected(now.run) != result::is_inspected(then.run))
    found.emplace_back("one is a benchmark and the other an inspector's records");
  return found;
}

/// All rows of one size, type and operator.
struct Case {
  const Row* first = nullptr;
  /// For each half.
  std::array<std::vector<const result::Measurement*>, 2> samples;
};

using Cases = std::map<std::pair<std::uint64_t, std::string>, Case>;

Cases cases_of(const Reading& reading, bool by_size_alone) {
  Cases cases;
  for (const Row& row : reading.run.rows) {
    // The tests' "sum" for collectives that have no operator varies with their age.
    const bool reduces =
        reading.run.collective.empty() || reading.run.collective.find("reduce") != std::string::npos;
    if (row.bytes == 0) continue;
    Case& each =
        cases[{row.bytes, by_size_alone ? "" : row.type + (reduces ? " " + row.op.value_or("") : "")}];
    if (each.first == nullptr) each.first = &row;
    if (row.out_of_place) each.samples[0].push_back(&*row.out_of_place);
    if (row.in_place) each.samples[1].push_back(&*row.in_place);
  }
  return cases;
}

double median(const std::vector<const result::Measurement*>& samples, double result::Measurement::*figure) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const result::Measurement* sample : samples) values.push_back(sample->*figure);
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

struct Change {
  const Row* now;
  const Row* then;
  /// The speed now over the speed then, for the halves together and for the better of them.
  double ratio;
  double best_ratio;
};

std::vector<Change> changes_between(const Reading& now, const Reading& then, bool by_size_alone) {
  std::vector<Change> changes;
  const Cases earlier = cases_of(then, by_size_alone);
  for (const auto& [key, ours] : cases_of(now, by_size_alone)) {
    const auto theirs = earlier.find(key);
    std::vector<double> ratios;
    for (std::size_t half = 0; half < 2 && theirs != earlier.end(); ++half) {
      const auto& new_samples = ours.samples.at(half);
      const auto& old_samples = theirs->second.samples.at(half);
      if (new_samples.empty() || old_samples.empty()) continue;
      // Tables round bandwidths to two decimals, which leaves nothing of a small one.
      const auto bandwidth = &result::Measurement::busbw;
      const auto time = &result::Measurement::time_us;
      const bool is_precise = median(old_samples, bandwidth) >= 5 && median(new_samples, bandwidth) >= 1;
      const double ratio = is_precise ? median(new_samples, bandwidth) / median(old_samples, bandwidth)
                                      : median(old_samples, time) / median(new_samples, time);
      if (std::isnormal(ratio)) ratios.push_back(ratio);
    }
    if (!ratios.empty())
      changes.push_back({ours.first, theirs->second.first, std::sqrt(ratios.front() * ratios.back()),
                         std::ranges::max(ratios)});
  }
  return changes;
}

std::string size_of(const Row* row) {
  return result::size_in_words(row->bytes);
}

void judge(const Reading& now, const Reading& then, const std::vector<Change>& changes, double tolerance,
           Comparison& comparison) {
  result::Finding finding{.id = "regression",
                          .subject = now.run.file,
                          .remedy =
                              "Run it again, to rule out a neighbour's load. Then look at what has changed "
                              "since: driver, firmware, library, settings, or which nodes took part."};
  std::vector<std::string> losses;
  for (auto first = changes.begin(); first != changes.end();) {
    const auto band = [](const Change& change) {
      return std::ranges::lower_bound(band_ends, change.now->bytes);
    };
    const auto end = std::find_if(first, changes.end(),
                                  [&](const Change& change) { return band(change) != band(*first); });
    double logarithms = 0;
    for (auto change = first; change != end; ++change) logarithms += std::log(change->ratio);
    const double ratio = std::exp(logarithms / static_cast<double>(end - first));
    const std::string sizes = first->now->bytes == end[-1].now->bytes
                                  ? size_of(first->now)
                                  : text("{} to {}", size_of(first->now), size_of(end[-1].now));
    comparison.table.rows.push_back(
        {result::unless_empty(now.run.collective), sizes, (ratio - 1) * 100, *now.run.file, *then.run.file});

    auto worst = std::ranges::min_element(first, end, {}, &Change::best_ratio);
    if (ratio < 1 - tolerance) {
      losses.push_back(text("{:.0f}% at {}", (1 - ratio) * 100, sizes));
    } else {
      const auto large = std::find_if(
          first, end, [](const Change& change) { return change.now->bytes >= least_bytes_to_judge_alone; });
      worst = std::ranges::min_element(large, end, {}, &Change::best_ratio);
      if (worst != end && worst->best_ratio >= 1 - 2 * tolerance) worst = end;
      if (worst != end)
        losses.push_back(text("{:.0f}% at {}", (1 - worst->ratio) * 100, size_of(worst->now)));
    }
    if (worst != end)
      finding.evidence.insert(finding.evidence.end(), {now.quote(*worst->now), then.quote(*worst->then)});
    first = end;
  }
  if (losses.empty()) return;
  finding.message = text("{} is slower than its baseline, by {}", now.title(), result::listed(losses));
  comparison.findings.push_back(std::move(finding));
}

std::vector<std::string> sorted(std::vector<std::string> names) {
  std::ranges::sort(names);
  return names;
}

/// The run of that collective that is most like it, and best of all on the same hosts.
const Reading* counterpart_of(const Reading& now, const std::vector<const Reading*>& candidates,
                              bool of_any_collective) {
  const Reading* best = nullptr;
  std::tuple<bool, std::size_t, bool, bool> best_distance;
  for (const Reading* then : candidates) {
    const bool is_same = then->run.collective == now.run.collective;
    if (!is_same && !of_any_collective && !then->run.collective.empty() && !now.run.collective.empty())
      continue;
    const std::tuple distance(!is_same, differences(now, *then).size(),
                              now.parameter("communicator") != then->parameter("communicator"),
                              changes_between(now, *then, false).empty());
    if (best == nullptr || distance < best_distance)
      std::tie(best, best_distance) = std::pair(then, distance);
    if (distance == decltype(distance){}) break;
  }
  return best;
}

}  // namespace

Comparison compare(const Readings& readings, const Readings& baseline, double tolerance,
                   bool even_if_unlike) {
  Comparison comparison{.table = {"baseline",
                                  "Speed against the baseline",
                                  {"collective", "sizes", "change_percent", "file", "baseline"}}};
  std::vector<const Reading*> all;
  std::map<std::vector<std::string>, std::vector<const Reading*>> by_hosts;
  for (const Reading& then : baseline) {
    if (then.run.rows.empty()) continue;
    all.push_back(&then);
    by_hosts[sorted(then.run.hosts)].push_back(&then);
  }
  if (all.empty()) throw UsageError("the baseline has no results");
  const auto refuse = [](const Reading& now, const Reading& then, const std::string& why) {
    throw UsageError(text("{} in {} is unlike its baseline in {}: {}; --force compares them anyway",
                          now.title(), *now.run.file, *then.run.file, why));
  };
  const Reading* unmatched = nullptr;
  for (const Reading& now : readings) {
    if (now.run.rows.empty()) continue;
    const Reading* then = counterpart_of(now, by_hosts[sorted(now.run.hosts)], false);
    if (then == nullptr || !differences(now, *then).empty())
      then = counterpart_of(now, all, even_if_unlike && readings.size() == 1);
    if (then == nullptr) {
      unmatched = &now;
      comparison.findings.push_back({.id = "no-baseline",
                                     .severity = result::Severity::warning,
                                     .subject = now.run.file,
                                     .message = text("the baseline has no {}", now.run.collective),
                                     .remedy = "Add one to the baseline.",
                                     .evidence = {now.end}});
      continue;
    }
    std::vector<std::string> unlike = differences(now, *then);
    std::vector<Change> changes = changes_between(now, *then, false);
    if (changes.empty()) {
      changes = changes_between(now, *then, true);
      if (changes.empty())
        throw UsageError(
            text("{} and its baseline {} have no size in common", *now.run.file, *then->run.file));
      const auto kind = [](const Row* row) { return row->type + (row->op ? " " + *row->op : ""); };
      unlike.push_back(text("{} against {}", kind(changes[0].now), kind(changes[0].then)));
    }
    if (!unlike.empty() && !even_if_unlike) refuse(now, *then, result::listed(unlike));
    if (!unlike.empty()) {
      comparison.findings.push_back(
          {.id = "unlike-baseline",
           .severity = result::Severity::info,
           .subject = now.run.file,
           .message = text("{} is compared with an unlike run: {}", now.title(), result::listed(unlike)),
           .evidence = {then->end}});
    }
    judge(now, *then, changes, tolerance, comparison);
  }
  if (comparison.table.rows.empty() && unmatched != nullptr && !even_if_unlike) {
    refuse(*unmatched, *all.front(),
           text("{} against {}", unmatched->run.collective, all.front()->run.collective));
  }
  return comparison;
}

}  // namespace tutti::report
