#include "status/table.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/lateness.h"
#include "result/phrases.h"

namespace tutti::status {
namespace {

using result::LiveCommunicator;
using result::LiveRank;
using Row = std::array<std::string, 7>;

constexpr std::size_t most_rows = 24;

std::string heading(const LiveCommunicator& communicator) {
  std::string words = "Communicator";
  if (communicator.id) words += " " + *communicator.id;
  if (communicator.name) words += text(" \"{}\"", *communicator.name);
  words += ": " + result::counted(communicator.size, "rank");
  if (const auto nodes = communicator.nodes) words += " on " + result::counted(*nodes, "node");
  return text("{}, {}\n", words, communicator.state);
}

/// Like "all_reduce 411 to 412, broadcast 3".
std::string counts_of(const LiveCommunicator& communicator) {
  std::map<std::string, std::vector<std::uint64_t>> counts;
  std::size_t answers = 0;
  for (const LiveRank& rank : communicator.ranks) {
    answers += rank.last_calls.empty() ? 0 : 1;
    for (const auto& [collective, count] : rank.counts) counts[collective].push_back(count);
  }
  std::string words;
  for (auto& [collective, all] : counts) {
    all.resize(std::max(answers, all.size()));
    const auto [least, most] = std::ranges::minmax(all);
    words += text("{}{} {}{}", words.empty() ? "" : ", ", collective, least,
                  least == most ? "" : text(" to {}", most));
  }
  return words.empty() ? "" : text("  Calls by each rank: {}\n", words);
}

Row row_of(const LiveRank& rank) {
  std::string waits;
  for (const result::LiveWait& wait : rank.waits) {
    waits += text("{}{:.1f} s in {}{}{}{}", waits.empty() ? "" : "; ", wait.seconds, wait.call,
                  wait.on == "gpu" ? " on the GPU" : "", wait.awaited.empty() ? "" : ", for ",
                  list_of(wait.awaited));
  }
  std::string last;
  if (!rank.last_calls.empty()) {
    const std::string& call = rank.last_calls.back();
    last = text("{}, {:.1f} s ago", call.substr(0, call.find(" (")), *rank.seconds_since_last_call);
  }
  return {std::to_string(rank.rank),       rank.host, std::to_string(rank.pid), rank.state, last,
          std::to_string(rank.times_last), waits};
}

std::vector<const LiveRank*> ranks_to_show(const LiveCommunicator& communicator) {
  const auto is_notable = [&](const LiveRank* rank) {
    return (rank->state != "running" && rank->state != "waiting") ||
           rank->rank == communicator.most_often_last ||
           std::ranges::count(communicator.held_up_by, rank->rank) != 0;
  };
  std::vector<const LiveRank*> ranks;
  ranks.reserve(communicator.ranks.size());
  for (const LiveRank& rank : communicator.ranks) ranks.push_back(&rank);
  std::ranges::stable_partition(ranks, is_notable);
  ranks.resize(std::min(ranks.size(), most_rows));
  std::ranges::sort(ranks, {}, &LiveRank::rank);
  return ranks;
}

}  // namespace

std::string to_table(const LiveCommunicator& communicator) {
  std::vector<Row> rows{{"rank", "host", "pid", "state", "last call", "times last", "waiting"}};
  const std::vector<const LiveRank*> ranks = ranks_to_show(communicator);
  for (const LiveRank* rank : ranks) rows.push_back(row_of(*rank));
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }

  std::string table = heading(communicator) + counts_of(communicator);
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += text("  {:<{}}", row[column], widths[column]);
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  const std::size_t hidden = communicator.ranks.size() - ranks.size();
  return hidden == 0 ? table : table + text("  and {} more, which --json lists\n", hidden);
}

}  // namespace tutti::status
