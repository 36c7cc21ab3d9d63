#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/scores.h"
#include "result/phrases.h"
#include "result/statistics.h"

namespace tutti::report {
namespace {

using result::Finding;
using result::Pair;
using result::Severity;

constexpr double faulty_share = 0.75;
constexpr std::size_t most_evidence = 5;

struct Link {
  Pair pair;
  /// The run that the state is from.
  const Reading* worst = nullptr;
  double typical = 0;
};

void add_run(Link& link, const Reading& reading, const std::optional<Score>& score) {
  Pair& pair = link.pair;
  Pair::State state = reading.failure ? Pair::State::failed
                      : score         ? Pair::State::good
                                      : Pair::State::cut_short;
  const bool is_slowest = score && score->typical > 0 && (!pair.share || score->share() < *pair.share);
  if (is_slowest) {
    pair.share = score->share();
    link.typical = score->typical;
    if (score->share() < slow_share) state = Pair::State::slow;
  }
  if (is_slowest || (score && !pair.busbw)) pair.busbw = score->busbw;
  if (link.worst == nullptr || state > pair.state || (state == pair.state && is_slowest))
    link.worst = &reading;
  pair.state = std::max(pair.state, state);
}

Finding bad_node(const std::string& host, const std::vector<const Link*>& bad, std::size_t pairs) {
  std::vector<double> shares;
  Finding finding{.host = host,
                  .remedy =
                      "Take it out of service, and run `tutti doctor` on it. Look at its adapters' rates, "
                      "PCIe links, heat and BIOS settings."};
  for (const Link* link : bad) {
    if (link->pair.state == Pair::State::slow) shares.push_back(*link->pair.share);
    if (finding.evidence.size() < most_evidence) finding.evidence.push_back(evidence_of(*link->worst));
  }
  const bool is_slow = 2 * shares.size() >= bad.size();
  finding.id = is_slow ? "slow-node" : "failing-node";
  finding.message =
      is_slow ? text("{} is slow with {} of its {} partners, at about {:.0f}% of a typical pair's bandwidth",
                     host, bad.size(), pairs, result::median(shares) * 100)
              : text("runs of {} do not finish, or are slow, with {} of its {} partners", host, bad.size(),
                     pairs);
  return finding;
}

/// A node is bad if most of its pairs are. Those then say nothing of its partners, so they are taken away.
void find_bad_nodes(std::vector<const Link*>& links, result::PairMatrix& matrix, Findings& findings) {
  while (true) {
    std::vector<std::size_t> pairs(matrix.hosts.size());
    std::vector<std::vector<const Link*>> bad(matrix.hosts.size());
    for (const Link* link : links) {
      for (const std::size_t host : {link->pair.first, link->pair.second}) {
        ++pairs[host];
        if (link->pair.state != Pair::State::good) bad[host].push_back(link);
      }
    }
    std::optional<std::size_t> worst;
    for (std::size_t host = 0; host < pairs.size(); ++host) {
      if (bad[host].size() < 2 || 3 * bad[host].size() <= 2 * pairs[host]) continue;
      if (!worst || bad[host].size() * pairs[*worst] > bad[*worst].size() * pairs[host]) worst = host;
    }
    if (!worst) return;
    matrix.bad_hosts.push_back(matrix.hosts[*worst]);
    findings.push_back(bad_node(matrix.hosts[*worst], bad[*worst], pairs[*worst]));
    std::erase_if(
        links, [&](const Link* link) { return link->pair.first == *worst || link->pair.second == *worst; });
  }
}

/// A node that does well with most partners, and yet has a part in every run that ends in one bad way.
void find_suspects(const std::vector<const Link*>& links, const result::PairMatrix& matrix,
                   Findings& findings) {
  for (const Pair::State state : {Pair::State::failed, Pair::State::cut_short}) {
    std::map<std::size_t, std::size_t> counts;
    std::vector<result::Evidence> evidence;
    for (const Link* link : links) {
      if (link->pair.state != state) continue;
      ++counts[link->pair.first];
      ++counts[link->pair.second];
      evidence.push_back(evidence_of(*link->worst));
    }
    const std::size_t total = evidence.size();
    evidence.resize(std::min(total, most_evidence));
    for (const auto& [host, count] : counts) {
      if (count < 2 || count != total) continue;
      findings.push_back(
          {.id = "suspect-node",
           .severity = Severity::warning,
           .host = matrix.hosts[host],
           .message = text("{} is in each of the {} pairs that {}, though it does well with other partners",
                           matrix.hosts[host], total, state == Pair::State::failed ? "failed" : "stop short"),
           .remedy = "Run `tutti doctor` on it: one of its adapters or GPUs may be bad, or it may fail now "
                     "and then.",
           .evidence = evidence});
    }
  }
}

void find_slow_links(std::vector<const Link*> links, const result::PairMatrix& matrix, Findings& findings) {
  std::vector<std::size_t> good(matrix.hosts.size());
  for (const Link* link : links) {
    for (const std::size_t host : {link->pair.first, link->pair.second})
      good[host] += link->pair.state == Pair::State::good ? 1 : 0;
  }
  std::erase_if(links, [](const Link* link) { return link->pair.state != Pair::State::slow; });
  std::ranges::stable_sort(links, {}, [](const Link* link) { return *link->pair.share; });
  for (const Link* link : links) {
    const Pair& pair = link->pair;
    const bool are_cleared = good[pair.first] > 0 && good[pair.second] > 0;
    findings.push_back(
        {.id = "slow-link",
         .severity = *pair.share < faulty_share ? Severity::error : Severity::warning,
         .subject = text("{} - {}", matrix.hosts[pair.first], matrix.hosts[pair.second]),
         .message = text("{} reaches {} GB/s at large sizes, {:.0f}% of a typical pair's {}; {}",
                         link->worst->title(), result::rounded(*pair.busbw), *pair.share * 100,
                         result::rounded(link->typical),
                         are_cleared ? "both nodes do well with others"
                                     : "too few other pairs were run to clear the nodes"),
         .remedy = are_cleared ? "Run the pair again. If it stays slow, follow its route (ibtracert), and "
                                 "read the error counters of the switch ports on the way."
                               : "Run each of the two with another node, to tell a bad node from a bad link.",
         .evidence = {evidence_of(*link->worst)}});
  }
}

/// A run that failed early lists no hosts, but its file's name may.
std::vector<std::string> hosts_of(const Reading& reading, const std::map<std::string, std::size_t>& known) {
  if (!reading.run.hosts.empty() || reading.run.outcome == result::Outcome::complete)
    return reading.run.hosts;
  std::vector<std::string> hosts;
  const std::string name = "/" + reading.run.file->substr(reading.run.file->rfind('/') + 1) + "/";
  for (const auto& [host, index] : known) {
    for (std::size_t at = name.find(host, 1); at != std::string::npos && at + host.size() < name.size();
         at = name.find(host, at + 1)) {
      if (std::isalnum(static_cast<unsigned char>(name[at - 1])) == 0 &&
          std::isalnum(static_cast<unsigned char>(name[at + host.size()])) == 0) {
        hosts.push_back(host);
        break;
      }
    }
  }
  return hosts;
}

}  // namespace

void judge_pairs(const Readings& readings, const std::vector<std::optional<Score>>& scores, Peers& peers) {
  std::map<std::string, std::size_t> places;
  for (const Reading& reading : readings) {
    if (reading.run.hosts.size() == 2) places.insert({{reading.run.hosts[0], 0}, {reading.run.hosts[1], 0}});
  }
  for (const Reading& reading : readings) {
    // It may never have come as far as a list of hosts.
    if (reading.run.hosts.empty() && !reading.failed_host.empty()) places.try_emplace(reading.failed_host);
  }
  result::PairMatrix matrix;
  for (const auto& [host, index] : places) matrix.hosts.push_back(host);
  std::ranges::sort(matrix.hosts, result::is_naturally_before);
  for (std::size_t index = 0; index < matrix.hosts.size(); ++index) places[matrix.hosts[index]] = index;

  std::map<std::pair<std::size_t, std::size_t>, Link> by_ends;
  for (std::size_t index = 0; index < readings.size(); ++index) {
    const std::vector<std::string> hosts = hosts_of(readings[index], places);
    if (hosts.size() != 2) continue;
    const auto [first, second] = std::minmax(places[hosts[0]], places[hosts[1]]);
    add_run(by_ends.try_emplace({first, second}, Link{{first, second}}).first->second, readings[index],
            scores[index]);
  }
  if (by_ends.size() < least_peers) return;
  std::vector<const Link*> links;
  for (const auto& [ends, link] : by_ends) {
    links.push_back(&link);
    matrix.pairs.push_back(link.pair);
  }
  find_bad_nodes(links, matrix, peers.findings);
  find_suspects(links, matrix, peers.findings);
  find_slow_links(links, matrix, peers.findings);
  peers.matrix = std::move(matrix);
}

}  // namespace tutti::report
