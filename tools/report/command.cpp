#include "report/command.h"

#include <algorithm>

#include "base/text.h"
#include "input/files.h"
#include "report/judges.h"
#include "report/reader.h"
#include "result/overview.h"
#include "result/phrases.h"
#include "result/usage_error.h"

namespace tutti::report {
namespace {

void append(Findings& findings, Findings more) {
  std::ranges::move(more, std::back_inserter(findings));
}

struct Results {
  Readings readings;
  Trainings trainings;
  Inspection inspection;
};

Results read_all(const std::vector<std::string>& paths, Findings& skipped) {
  Results results;
  append(skipped, input::read_files(paths, [&](input::Lines& lines) {
           std::ranges::move(read_runs(lines, {&results.trainings, &results.inspection}),
                             std::back_inserter(results.readings));
         }));
  if (results.readings.empty() && results.trainings.empty() && results.inspection.empty())
    throw UsageError(text("{} has only an inspector's metrics; its records are in the .jsonl files",
                          result::listed(paths)));
  std::ranges::move(results.inspection.readings(), std::back_inserter(results.readings));
  append(skipped, std::move(results.inspection.findings));
  return results;
}

std::vector<Comparison> compare_all(const Results& now, const Results& then, const Options& options) {
  const double tolerance = options.tolerance_percent / 100.0;
  std::vector<Comparison> comparisons;
  if (!now.readings.empty())
    comparisons.push_back(compare(now.readings, then.readings, tolerance, options.compare_unlike));
  if (now.trainings.empty()) return comparisons;
  Comparison training = compare(now.trainings, then.trainings, tolerance, options.compare_unlike);
  if (training.table.rows.empty()) {
    const std::string lack = "the traces and their baseline do not both have steps of training to compare";
    if (comparisons.empty()) throw UsageError(lack);
    training.findings.push_back({.id = "no-baseline",
                                 .severity = result::Severity::warning,
                                 .message = lack,
                                 .remedy = "Add a result of `tutti trace` to the baseline."});
  }
  comparisons.push_back(std::move(training));
  return comparisons;
}

/// Puts the benchmarks first, and compares those alone.
Peers judge_benchmarks(Readings& readings) {
  const auto rest = std::ranges::stable_partition(
      readings, [](const Reading& reading) { return !result::is_inspected(reading.run); });
  Readings inspected(std::make_move_iterator(rest.begin()), std::make_move_iterator(rest.end()));
  readings.erase(rest.begin(), rest.end());
  Peers peers = judge_peers(readings);
  std::ranges::move(inspected, std::back_inserter(readings));
  return peers;
}

/// Wrong values matter most. Then comes a bad node, which explains the failures of its runs.
int urgency_of(const result::Finding& finding) {
  if (finding.id == "wrong-results") return 0;
  if (finding.id == "slow-node" || finding.id == "failing-node" || finding.id == "straggler") return 1;
  return finding.id == "run-failed" ? 2 : finding.id == "run-cut-short" ? 3 : 4;
}

}  // namespace

result::Document report(const Options& options) {
  Findings skipped;
  Results results = read_all(options.paths, skipped);
  Readings& readings = results.readings;
  Peers peers = judge_benchmarks(readings);
  Findings findings = std::move(peers.findings);
  result::Document document = result::document_of("report");
  document.tables = results.inspection.tables();
  if (!options.baselines.empty()) {
    for (Comparison& comparison : compare_all(results, read_all(options.baselines, skipped), options)) {
      append(findings, std::move(comparison.findings));
      document.tables.push_back(std::move(comparison.table));
    }
    document.parameters = {{"baseline", result::listed(options.baselines)},
                           {"tolerance_percent", options.tolerance_percent}};
  }
  for (std::size_t index = 0; index < readings.size(); ++index) {
    append(findings, judge_outcome(readings[index]));
    if (!result::is_inspected(readings[index].run) && !peers.is_slow[index])
      append(findings, judge_curve(readings[index]));
    if (options.link_gigabits) append(findings, judge_link(readings[index], *options.link_gigabits));
  }
  if (options.link_gigabits) document.parameters.emplace_back("link_rate", *options.link_gigabits);
  for (Training& training : results.trainings) {
    append(findings, std::move(training.findings));
    std::ranges::move(training.traces, std::back_inserter(document.traces));
  }
  std::ranges::stable_sort(findings, {}, urgency_of);
  append(findings, std::move(skipped));
  result::add_findings(document, std::move(findings));
  document.pairs = std::move(peers.matrix);
  for (Reading& reading : readings) document.runs.push_back(std::move(reading.run));
  return document;
}

int run(const Options& options) {
  result::check_writable(options.output);
  result::check_not_read(options.output, options.paths);
  result::check_not_read(options.output, options.baselines);
  const result::Document document = report(options);
  result::present(document, options.output);
  return result::exit_status(document);
}

}  // namespace tutti::report
