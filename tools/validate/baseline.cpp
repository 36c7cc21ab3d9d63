#include "validate/baseline.h"

#include "base/text.h"
#include "input/files.h"
#include "input/json.h"
#include "input/refusal.h"
#include "report/reader.h"
#include "result/phrases.h"
#include "result/usage_error.h"

namespace tutti::validate {
namespace {

using input::member;
using input::number_at;
using input::string_at;

void read_tables(const input::Json& document, Baseline& baseline) {
  if (string_at(document, "command") != "validate") return;
  for (const input::Json& row : member(member(document, "tables"), "speeds")) {
    if (const std::optional<double> typical = number_at(row, "typical"))
      baseline.figures[{string_at(row, "figure").value_or(""), string_at(row, "device").value_or("")}] =
          *typical;
  }
  for (const input::Json& row : member(member(document, "tables"), "rails")) {
    if (const std::optional<double> typical = number_at(row, "gbit_s"))
      baseline.rails[string_at(row, "rail").value_or("")] = *typical;
  }
}

}  // namespace

Baseline read_baseline(const std::string& path) {
  // A conductor that takes over reads it again.
  if (path == "-") throw UsageError("--baseline must be a file or a folder, since it is read more than once");
  Baseline baseline{path};
  const report::Extras tables{
      .take_document = [&](const input::Json& document) { read_tables(document, baseline); }};
  input::read_files({path}, [&](input::Lines& lines) {
    try {
      std::ranges::move(report::read_runs(lines, tables), std::back_inserter(baseline.runs));
    } catch (const input::Irrelevant&) {
      if (baseline.figures.empty() && baseline.rails.empty()) throw;
    }
  });
  std::erase_if(baseline.runs, [](const report::Reading& reading) { return reading.run.rows.empty(); });
  if (baseline.runs.empty() && baseline.figures.empty() && baseline.rails.empty())
    throw UsageError(text("the baseline {} has no results", path));
  return baseline;
}

std::optional<result::Finding> regression(const Baseline& baseline, const std::string& what, double now,
                                          double then, double tolerance) {
  if (now >= (1 - tolerance) * then) return std::nullopt;
  return result::Finding{
      .id = "regression",
      .message = text("{} is {}, which is {:.0f}% below the {} of the baseline", what, result::rounded(now),
                      (1 - now / then) * 100, result::rounded(then)),
      .remedy = "Look at what has changed since on all nodes: driver, firmware, image or settings.",
      .evidence = {{baseline.file, std::nullopt, text("{}: {}", what, result::rounded(then))}}};
}

}  // namespace tutti::validate
