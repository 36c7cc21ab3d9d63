#include "result/overview.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "result/phrases.h"
#include "result/statistics.h"
#include "result/trace_views.h"

namespace tutti::result {
namespace {

Value size_of(const Row* row) {
  return row == nullptr ? Value() : size_in_words(row->bytes);
}

Value percent(const std::optional<double>& share) {
  return share ? text("{:.0f}%", *share * 100) : Value();
}

Value count_of(std::size_t count) {
  return count == 0 ? Value() : static_cast<std::int64_t>(count);
}

Table table_of(const std::vector<Run>& runs) {
  Table table{"runs",
              "Runs",
              {"collective", "ranks", "hosts", "rows", "peak GB/s", "at", "of link", "latency us", "at",
               "outcome", "file"}};
  for (const Run& run : runs) {
    const Row* peak = peak_of(run);
    const Row* smallest = smallest_of(run);
    table.rows.push_back(
        {unless_empty(run.collective), count_of(run.ranks), count_of(run.hosts.size()),
         static_cast<std::int64_t>(run.rows.size()), peak == nullptr ? Value() : peak->main().busbw,
         size_of(peak), percent(run.link_share), smallest == nullptr ? Value() : smallest->main().time_us,
         size_of(smallest), run.outcome ? std::string(name_of(*run.outcome)) : Value(), value_of(run.file)});
  }
  return table;
}

/// The worst come first.
Table table_of(const PairMatrix& matrix) {
  struct Record {
    std::string host;
    std::int64_t pairs = 0;
    std::int64_t slow = 0;
    std::int64_t unfinished = 0;
    std::vector<double> bandwidths;
  };
  std::vector<Record> records;
  records.reserve(matrix.hosts.size());
  for (const std::string& host : matrix.hosts) records.push_back({host});
  for (const Pair& pair : matrix.pairs) {
    for (Record* record : {&records[pair.first], &records[pair.second]}) {
      ++record->pairs;
      if (pair.state != Pair::State::good)
        ++(pair.state == Pair::State::slow ? record->slow : record->unfinished);
      if (pair.busbw) record->bandwidths.push_back(*pair.busbw);
    }
  }
  std::ranges::stable_sort(records, std::greater(),
                           [](const Record& each) { return each.slow + each.unfinished; });
  Table table{
      "hosts", "Hosts, by their pairs", {"host", "pairs", "slow", "unfinished", "median GB/s", "worst GB/s"}};
  for (const Record& record : records) {
    const std::vector<double>& all = record.bandwidths;
    table.rows.push_back({record.host, record.pairs, record.slow, record.unfinished,
                          all.empty() ? Value() : median(all),
                          all.empty() ? Value() : std::ranges::min(all)});
  }
  return table;
}

Table table_of(const Forecast& forecast) {
  Table table{"forecast",
              text("Predicted for {} on {} ranks", forecast.collective, forecast.ranks),
              {"size", "algorithm", "time us", "algbw GB/s", "busbw GB/s"}};
  for (const ForecastRow& row : forecast.rows) {
    table.rows.push_back({size_in_words(row.bytes), row.chosen.algorithm, row.chosen.time_us,
                          row.chosen.algbw, row.chosen.busbw});
  }
  return table;
}

Table table_of(const LiveCommunicator& communicator) {
  Table table{"communicator",
              text("Communicator {}: {}", communicator.name.value_or(communicator.id.value_or("")),
                   communicator.state),
              {"rank", "host", "pid", "state", "last call", "waiting s"}};
  for (const LiveRank& rank : communicator.ranks) {
    table.rows.push_back({rank.rank, rank.host, rank.pid, rank.state,
                          rank.last_calls.empty() ? Value() : rank.last_calls.back(),
                          rank.waits.empty() ? Value() : rank.waits.front().seconds});
  }
  return table;
}

Table table_of(const std::vector<Trace>& traces) {
  Table table{"traces", "Traces, with shares of each one's span", {"rank", "host", "steps", "step ms"}};
  table.columns.insert(table.columns.end(), uses_of_time.begin(), uses_of_time.end());
  table.columns.insert(table.columns.end(), {"overlap", "file"});
  for (const Trace* trace : ranks_of(traces)) {
    auto& row = table.rows.emplace_back(
        std::vector<Value>{value_of(trace->rank), value_of(trace->host), count_of(trace->steps),
                           trace->mean_step_us ? *trace->mean_step_us / 1000 : Value()});
    if (trace->times) {
      for (const double share : shares_of(*trace)) row.push_back(percent(share));
      row.push_back(percent(trace->times->overlap_ratio()));
    }
    row.resize(table.columns.size() - 1);
    row.emplace_back(trace->file);
  }
  return table;
}

Table table_of(const std::vector<Check>& checks) {
  Table table{"checks", "Checks", {"check", "state", "detail"}};
  for (const Check& check : checks)
    table.rows.push_back({check.id, std::string(name_of(check.state)), check.detail});
  return table;
}

Table without_empty_columns(Table table) {
  for (auto column = std::ssize(table.columns); column-- > 0;) {
    if (std::ranges::any_of(table.rows, [&](const auto& row) { return row.at(column).index() != 0; }))
      continue;
    table.columns.erase(table.columns.begin() + column);
    for (std::vector<Value>& row : table.rows) row.erase(row.begin() + column);
  }
  return table;
}

}  // namespace

std::vector<Table> overview_of(const Document& document) {
  std::vector<Table> tables;
  if (document.pairs) tables.push_back(table_of(*document.pairs));
  // An inspector's records have tables of their own.
  const bool has_records = std::ranges::count(document.tables, "by_size", &Table::id) != 0;
  if (!document.findings_lead && !(has_records && std::ranges::all_of(document.runs, is_inspected)))
    tables.push_back(table_of(document.runs));
  tables.push_back(table_of(document.traces));
  if (document.forecast) tables.push_back(table_of(*document.forecast));
  if (document.communicators) {
    for (const LiveCommunicator& each : *document.communicators) tables.push_back(table_of(each));
  }
  tables.insert(tables.end(), document.tables.begin(), document.tables.end());
  tables.push_back(table_of(document.checks));
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  for (Table& table : tables) table = without_empty_columns(std::move(table));
  return tables;
}

Table rows_of(const Run& run) {
  Table table{
      "rows",
      text("Sizes of {}: {}", run.collective.empty() ? "the run" : run.collective, label_of(run)),
      {"size", "type", "op", "time us", "busbw GB/s", "wrong", "in place: time us", "busbw GB/s", "wrong"}};
  for (const Row& row : run.rows) {
    auto& values = table.rows.emplace_back(std::vector<Value>{size_of(&row), row.type, value_of(row.op)});
    for (const std::optional<Measurement>& half : {row.out_of_place, row.in_place}) {
      values.push_back(half ? half->time_us : Value());
      values.push_back(half ? half->busbw : Value());
      values.push_back(half && half->wrong ? static_cast<std::int64_t>(*half->wrong) : Value());
    }
  }
  return without_empty_columns(std::move(table));
}

bool is_inspected(const Run& run) {
  return std::ranges::count(run.parameters, Properties::value_type("source", "inspector")) != 0;
}

std::string label_of(const Run& run) {
  if (is_inspected(run)) {
    std::string label = counted(run.ranks, "rank");
    for (const auto& [name, value] : run.parameters) {
      if (name == "communicator") label = text("{}, {}", to_words(value), label);
      if (name == "nodes" && value != Value(std::int64_t{1})) label += text(" on {} nodes", to_words(value));
    }
    return label;
  }
  const std::string label =
      run.file ? std::filesystem::path(*run.file).filename().string() : counted(run.ranks, "rank");
  const auto algorithm = std::ranges::find(run.parameters, "algorithm", &Properties::value_type::first);
  return algorithm == run.parameters.end() ? label : text("{}, {}", label, to_words(algorithm->second));
}

}  // namespace tutti::result
