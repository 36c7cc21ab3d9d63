// What can be said of one run alone.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/judges.h"
#include "result/link_share.h"
#include "result/phrases.h"

namespace tutti::report {
namespace {

using result::Finding;
using result::Row;
using result::Severity;

constexpr std::size_t most_evidence = 5;
/// Below this, protocols change and timings scatter.
constexpr std::uint64_t least_bytes_for_a_dip = 1 << 20;
constexpr double dip = 0.6;
constexpr std::uint64_t least_bytes_to_fill_a_link = 64 << 20;

std::string size_of(const Row& row) {
  return result::size_in_words(row.bytes);
}

Finding about(const Reading& reading, const char* id, Severity severity) {
  Finding finding{.id = id, .severity = severity, .subject = reading.run.file};
  if (reading.run.hosts.size() == 1) finding.host = reading.run.hosts.front();
  return finding;
}

std::optional<Finding> judge_values(const Reading& reading) {
  Finding finding = about(reading, "wrong-results", Severity::error);
  double wrong = 0;
  std::vector<std::string> sizes;
  for (const Row& row : reading.run.rows) {
    const double before = wrong;
    for (const auto& half : {row.out_of_place, row.in_place})
      wrong += half ? static_cast<double>(half->wrong.value_or(0)) : 0;
    if (wrong == before) continue;
    sizes.push_back(size_of(row));
    if (sizes.size() <= most_evidence) finding.evidence.push_back(reading.quote(row));
  }
  if (sizes.empty() && !reading.out_of_bounds) return std::nullopt;
  if (reading.out_of_bounds) finding.evidence.push_back(*reading.out_of_bounds);
  finding.message = sizes.empty() ? text("{} gave values that are out of bounds", reading.title())
                                  : text("{} gave {:.0f} wrong values, at {}", reading.title(), wrong,
                                         result::listed(sizes));
  finding.remedy =
      "Do not train here until it is explained. Run each node alone, then with NCCL_P2P_DISABLE=1 and "
      "NCCL_NET_GDR_LEVEL=0; `tutti doctor` shows ECC errors and ACS.";
  return finding;
}

/// In bytes a microsecond, by the better half: a dip in only one is noise.
double speed_of(const Row& row) {
  const double time = std::min(row.main().time_us, row.in_place.value_or(row.main()).time_us);
  return time > 0 ? static_cast<double>(row.bytes) / time : 0;
}

/// What goes through a node's links in one direction, in GB/s. Empty if the bandwidths do not tell.
std::optional<double> traffic_of(const Reading& reading, const Row& row) {
  const auto nodes = static_cast<double>(reading.nodes());
  const std::string& collective = reading.run.collective;
  if (nodes < 2 || reading.run.ranks <= nodes) return row.main().busbw;
  if (collective.starts_with("alltoall"))
    return row.main().algbw * reading.run.ranks / nodes * (nodes - 1) / nodes;
  // These use the link of one rank of each node.
  if (collective == "sendrecv" || collective == "gather" || collective == "scatter" ||
      collective == "hypercube")
    return std::nullopt;
  return row.main().busbw;
}

}  // namespace

Findings judge_outcome(const Reading& reading) {
  Findings findings;
  if (std::optional<Finding> wrong = judge_values(reading)) findings.push_back(std::move(*wrong));
  const std::string when =
      reading.run.rows.empty() ? "before its first result" : "after " + size_of(reading.run.rows.back());
  if (reading.failure) {
    Finding& finding = findings.emplace_back(about(reading, "run-failed", Severity::error));
    if (!reading.failed_host.empty()) finding.host = reading.failed_host;
    finding.message = text("{} failed {}", reading.title(), when);
    finding.remedy = "Run it again with NCCL_DEBUG=INFO, and give the log to `tutti explain`.";
    finding.evidence = {*reading.failure};
  } else if (reading.run.outcome == result::Outcome::cut_short) {
    Finding& finding = findings.emplace_back(about(reading, "run-cut-short", Severity::error));
    finding.message = text("{} stops {}, with no error", reading.title(), when);
    finding.remedy =
        "It hung, was killed, or is still running; or else the file is not whole. Run it again with a "
        "timeout (-T) and NCCL_DEBUG=INFO.";
    finding.evidence = {reading.end};
  }
  if (!reading.damaged_rows.empty()) {
    Finding& finding = findings.emplace_back(about(reading, "rows-unreadable", Severity::warning));
    finding.message = text("some rows of {} are damaged, and are left out", reading.title());
    finding.remedy = "Keep other output out of the table, as with NCCL_DEBUG_FILE.";
    finding.evidence = reading.damaged_rows;
  }
  return findings;
}

Findings judge_curve(const Reading& reading) {
  // A curve for each type and operator, with the best of the rows of each size.
  std::map<std::string, std::map<std::uint64_t, const Row*>> curves;
  for (const Row& row : reading.run.rows) {
    const Row*& best = curves[row.type + " " + row.op.value_or("")][row.bytes];
    if (best == nullptr || speed_of(row) > speed_of(*best)) best = &row;
  }
  // On host memory, bandwidth falls for good where the data outgrow a cache.
  const bool has_caches = reading.parameter("device") == result::Value("cpu");
  Finding finding = about(reading, "bandwidth-dip", Severity::warning);
  std::vector<std::string> sizes;
  double deepest = dip;
  for (const auto& [name, curve] : curves) {
    std::map<std::uint64_t, double> best_later;
    double later = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): clang 14 cannot compile the views of libstdc++ 12.
    for (auto point = curve.rbegin(); point != curve.rend(); ++point)
      best_later[point->first] = later = std::max(later, speed_of(*point->second));
    const Row* best = nullptr;
    for (const auto& [bytes, row] : curve) {
      if (best == nullptr || speed_of(*row) > speed_of(*best)) best = row;
      const double expected = has_caches ? std::min(speed_of(*best), best_later[bytes]) : speed_of(*best);
      if (bytes < least_bytes_for_a_dip || speed_of(*row) >= dip * expected) continue;
      if (std::ranges::count(sizes, size_of(*row)) == 0) sizes.push_back(size_of(*row));
      if (speed_of(*row) / speed_of(*best) >= deepest) continue;
      deepest = speed_of(*row) / speed_of(*best);
      finding.evidence = {reading.quote(*row), reading.quote(*best)};
    }
  }
  if (sizes.empty()) return {};
  finding.message = text("{} dips at {}, down to {:.0f}% of the bandwidth of a smaller size", reading.title(),
                         result::listed(sizes), deepest * 100);
  finding.remedy =
      "If it repeats at a few sizes, the library chooses badly there: try NCCL_ALGO and NCCL_PROTO. If it "
      "worsens with size, run it under `tutti doctor --` to find losses or congestion.";
  return {finding};
}

Findings judge_link(Reading& reading, double gigabits) {
  const Row* peak = result::peak_of(reading.run);
  if (peak == nullptr) return {};
  const std::optional<double> traffic = traffic_of(reading, *peak);
  Finding finding = about(reading, "link-share", Severity::info);
  finding.evidence = {reading.quote(*peak)};
  if (!traffic) {
    finding.message =
        text("{} does not load all of a node's links, so it is not judged by their rate", reading.title());
    return {finding};
  }
  const double share = *(reading.run.link_share = *traffic / (gigabits / 8));
  finding.message = text("{} reaches {} GB/s, which is {:.0f}% of {} Gbit/s", reading.title(),
                         result::rounded(*traffic), share * 100, gigabits);
  if (share > 1.05) {
    finding.remedy =
        "Trees and reduction in the switches can exceed the rate. Otherwise, give the sum of all of a node's "
        "links.";
  } else if (share < result::doubtful_share &&
             std::ranges::max(reading.run.rows, {}, &Row::bytes).bytes < least_bytes_to_fill_a_link) {
    finding.remedy = "These sizes are too small to fill a link. Measure up to 1 GiB or more.";
  } else if (share < result::doubtful_share) {
    finding.id = "below-link-rate";
    finding.severity = share < result::faulty_share ? Severity::error : Severity::warning;
    finding.remedy =
        "A healthy fabric gives 85% or more. Give `tutti explain` a log with NCCL_DEBUG=INFO, to see whether "
        "RDMA, GPUDirect and all adapters are used, and run `tutti doctor` on the nodes.";
  }
  return {finding};
}

}  // namespace tutti::report
