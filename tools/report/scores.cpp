#include "report/scores.h"

#include <map>
#include <set>

#include "base/text.h"
#include "result/phrases.h"
#include "result/statistics.h"

namespace tutti::report {
namespace {

constexpr std::size_t sizes_in_a_score = 4;

/// The mean at the largest sizes. A peak would hide a link that loses packets under load.
double bandwidth_of(const result::Run& run) {
  std::map<std::uint64_t, std::pair<double, int>, std::greater<>> by_size;
  for (const result::Row& row : run.rows) {
    by_size[row.bytes].first += row.main().busbw;
    ++by_size[row.bytes].second;
  }
  double sum = 0;
  std::size_t count = 0;
  for (auto size = by_size.begin(); size != by_size.end() && count < sizes_in_a_score; ++size, ++count)
    sum += size->second.first / size->second.second;
  return sum / static_cast<double>(count);
}

}  // namespace

/// Typical is the upper quartile, since one bad node of four spoils half of the pairs.
std::vector<std::optional<Score>> scores_of(const Readings& readings) {
  std::map<std::string, std::vector<std::size_t>> kinds;
  for (std::size_t index = 0; index < readings.size(); ++index) {
    const Reading& each = readings[index];
    if (each.run.rows.empty() || each.run.outcome != result::Outcome::complete || each.run.hosts.empty() ||
        each.run.hosts.size() > 2)
      continue;
    kinds[text("{} {} {} {} {} {}", each.run.collective, each.run.ranks, each.run.hosts.size(),
               each.run.rows.back().bytes, each.run.rows.back().type,
               result::to_words(each.parameter("device_name")))]
        .push_back(index);
  }
  std::vector<std::optional<Score>> scores(readings.size());
  for (const auto& [kind, indices] : kinds) {
    std::vector<double> bandwidths;
    std::set<std::vector<std::string>> places;
    for (const std::size_t index : indices) {
      bandwidths.push_back((scores[index] = Score{bandwidth_of(readings[index].run)})->busbw);
      places.insert(readings[index].run.hosts);
    }
    const double typical = result::quantile(bandwidths, 0.75);
    // Tables round small bandwidths too much to compare them.
    for (const std::size_t index : indices)
      scores[index]->typical = places.size() >= least_peers && typical >= 0.2 ? typical : 0;
  }
  return scores;
}

result::Evidence evidence_of(const Reading& reading) {
  if (reading.failure) return *reading.failure;
  return reading.run.outcome == result::Outcome::complete ? reading.quote(reading.run.rows.back())
                                                          : reading.end;
}

}  // namespace tutti::report
