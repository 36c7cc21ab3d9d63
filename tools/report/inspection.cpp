#include "report/inspection.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/text.h"
#include "input/refusal.h"

namespace tutti::report {
namespace {

constexpr std::size_t most_exact_sizes = 64;

/// nccl-tests gives the size of the larger buffer, and the Inspector that of one rank's block.
std::int64_t whole_size(const std::string& collective, int ranks, double block_bytes) {
  static const std::set<std::string> with_blocks{"all_gather", "reduce_scatter", "alltoall", "gather",
                                                 "scatter"};
  return std::llround(std::min(block_bytes * (with_blocks.contains(collective) ? ranks : 1), 1e18));
}

}  // namespace

void Inspection::Tally::add(const Tally& other) {
  operations += other.operations;
  bytes += other.bytes;
  least_bytes = std::min(least_bytes, other.least_bytes);
  most_bytes = std::max(most_bytes, other.most_bytes);
  timed += other.timed;
  time_us += other.time_us;
  algbw += other.algbw;
  busbw += other.busbw;
  best_busbw = std::max(best_busbw, other.best_busbw);
}

result::Measurement Inspection::Tally::mean() const {
  return {time_us / static_cast<double>(timed), std::nullopt, algbw / time_us, busbw / time_us};
}

void Inspection::Tally::put_into(std::vector<result::Value>& row) const {
  row.emplace_back(operations);
  if (timed == 0) return row.resize(row.size() + 4);
  row.insert(row.end(), {mean().time_us, mean().algbw, mean().busbw, best_busbw});
}

void Inspection::Series::add_size(const Tally& tally) {
  by_size[is_coarse ? std::bit_ceil(tally.most_bytes) : tally.most_bytes].add(tally);
  if (by_size.size() > most_exact_sizes) coarsen();
}

void Inspection::Series::coarsen() {
  if (std::exchange(is_coarse, true)) return;
  for (const auto& [bytes, tally] : std::exchange(by_size, {})) by_size[std::bit_ceil(bytes)].add(tally);
}

void Inspection::add(const Operation& operation, const std::string& file, std::int64_t line) {
  Series& series = series_[{operation.collective, operation.ranks, operation.nodes, operation.communicator}];
  if (series.by_size.empty()) series.first = {file, line, "an inspector's record"};
  const result::Measurement& measured = operation.measurement;
  const bool is_timed = measured.time_us > 0;
  const Tally one{1,
                  static_cast<double>(operation.bytes),
                  operation.bytes,
                  operation.bytes,
                  is_timed ? 1 : 0,
                  measured.time_us,
                  measured.algbw * measured.time_us,
                  measured.busbw * measured.time_us,
                  is_timed ? measured.busbw : 0};
  rows_ -= series.rows();
  series.add_size(one);
  series.by_rank[{operation.rank, operation.host}].add(one);
  rows_ += series.rows();
  if (rows_ > most_rows_in_a_file)
    throw input::Refusal(
        text("has records for more than {} sizes and ranks, the limit", most_rows_in_a_file));
}

void Inspection::add(Inspection other) {
  std::ranges::move(other.findings, std::back_inserter(findings));
  series_.merge(other.series_);
  for (const auto& [kind, theirs] : other.series_) {
    Series& own = series_[kind];
    if (theirs.is_coarse) own.coarsen();
    for (const auto& [bytes, tally] : theirs.by_size) own.add_size(tally);
    for (const auto& [place, tally] : theirs.by_rank) own.by_rank[place].add(tally);
  }
}

Readings Inspection::readings() const {
  Readings readings;
  for (const auto& [kind, series] : series_) {
    const auto& [collective, ranks, nodes, communicator] = kind;
    Reading reading{.run = {collective, ranks, {}, {}, series.first.file, result::Outcome::complete},
                    .end = series.first};
    reading.set("source", "inspector");
    reading.set("communicator", result::unless_empty(communicator));
    if (nodes != 0) reading.set("nodes", std::int64_t{nodes});
    for (const auto& [bytes, tally] : series.by_size) {
      if (tally.timed == 0) continue;
      const std::int64_t size =
          whole_size(collective, ranks, tally.bytes / static_cast<double>(tally.operations));
      reading.add_row({.bytes = static_cast<std::uint64_t>(size), .out_of_place = tally.mean()},
                      *series.first.line);
    }
    if (!reading.run.rows.empty()) readings.push_back(std::move(reading));
  }
  return readings;
}

std::vector<result::Table> Inspection::tables() const {
  if (empty()) return {};
  const auto table_of = [](const char* id, const char* title, std::initializer_list<std::string> columns) {
    result::Table table{id, title, {"collective", "communicator", "ranks", "nodes"}};
    table.columns.insert(table.columns.end(), columns);
    table.columns.insert(table.columns.end(), {"records", "time_us", "algbw", "busbw", "best_busbw"});
    return table;
  };
  result::Table collectives = table_of("by_collective", "Operations by collective: mean times, and GB/s", {});
  result::Table sizes = table_of("by_size", "By size", {"bytes", "message_bytes", "from_bytes", "to_bytes"});
  result::Table places = table_of("by_rank", "By rank", {"rank", "host"});
  for (const auto& [kind, series] : series_) {
    const auto& [collective, ranks, nodes, communicator] = kind;
    const std::vector<result::Value> start{collective, result::unless_empty(communicator),
                                           std::int64_t{ranks},
                                           nodes != 0 ? result::Value(std::int64_t{nodes}) : result::Value()};
    const auto add_row = [&](result::Table& table, std::initializer_list<result::Value> values,
                             const Tally& tally) {
      std::vector<result::Value>& row = table.rows.emplace_back(start);
      row.insert(row.end(), values);
      tally.put_into(row);
    };
    Tally all;
    for (const auto& [bytes, tally] : series.by_size) {
      all.add(tally);
      const double block = tally.bytes / static_cast<double>(tally.operations);
      result::Value from;
      result::Value to;
      if (tally.least_bytes != tally.most_bytes) {
        from = whole_size(collective, ranks, static_cast<double>(tally.least_bytes));
        to = whole_size(collective, ranks, static_cast<double>(tally.most_bytes));
      }
      add_row(sizes, {whole_size(collective, ranks, block), std::int64_t{std::llround(block)}, from, to},
              tally);
    }
    add_row(collectives, {}, all);
    for (const auto& [place, tally] : series.by_rank)
      add_row(places, {std::int64_t{place.first}, result::unless_empty(place.second)}, tally);
  }
  return {std::move(collectives), std::move(sizes), std::move(places)};
}

}  // namespace tutti::report
