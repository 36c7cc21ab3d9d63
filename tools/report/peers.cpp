#include <set>

#include "base/text.h"
#include "report/judges.h"
#include "report/scores.h"
#include "result/phrases.h"

namespace tutti::report {

Peers judge_peers(const Readings& readings) {
  const std::vector<std::optional<Score>> scores = scores_of(readings);
  Peers peers;
  judge_pairs(readings, scores, peers);
  std::set<std::string> stragglers;
  for (std::size_t index = 0; index < readings.size(); ++index) {
    const Reading& reading = readings[index];
    const std::optional<Score>& score = scores[index];
    peers.is_slow.push_back(score && score->typical > 0 && score->share() < slow_share);
    if (!peers.is_slow.back() || reading.run.hosts.size() != 1 ||
        !stragglers.insert(reading.run.hosts[0]).second)
      continue;
    peers.findings.push_back(
        {.id = "slow-node",
         .host = reading.run.hosts[0],
         .message =
             text("{} reaches {} GB/s there, {:.0f}% of a typical node's {}", reading.title(),
                  result::rounded(score->busbw), score->share() * 100, result::rounded(score->typical)),
         .remedy =
             "Run `tutti doctor` on it. Look at its GPUs' links, heat and throttling, and its BIOS settings.",
         .evidence = {evidence_of(reading)}});
  }
  return peers;
}

}  // namespace tutti::report
