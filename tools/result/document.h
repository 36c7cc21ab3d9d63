#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "result/forecast.h"
#include "result/live.h"
#include "result/pairs.h"
#include "result/trace.h"

namespace tutti::result {

enum class Severity : std::uint8_t { error, warning, info };

/// Where something was seen.
struct Evidence {
  std::string file;
  std::optional<std::int64_t> line;
  std::string text;
};

struct Finding {
  std::string id;
  Severity severity = Severity::error;
  std::optional<std::string> host;
  std::optional<int> rank;
  std::optional<std::string> subject;
  std::string message;
  std::optional<std::string> remedy;
  std::vector<Evidence> evidence;
};

/// One half of a row. Bandwidths are in GB/s.
struct Measurement {
  double time_us = 0;
  std::optional<double> time_stddev_us;
  double algbw = 0;
  double busbw = 0;
  std::optional<std::uint64_t> wrong;  ///< Elements, over all ranks. Empty if they were not checked.
};

struct Row {
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  std::string type;
  std::optional<std::string> op;
  std::optional<int> root;
  /// At least one half is there. Tutti's own rows have both.
  std::optional<Measurement> out_of_place;
  std::optional<Measurement> in_place;
  std::optional<double> copy_floor_us;

  /// The half that figures are quoted from.
  const Measurement& main() const { return out_of_place ? *out_of_place : *in_place; }
};

using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;
using Properties = std::vector<std::pair<std::string, Value>>;

enum class Outcome : std::uint8_t { complete, cut_short, failed };

struct Run {
  std::string collective;  ///< Empty if unknown.
  int ranks = 0;           ///< 0 if unknown.
  std::vector<std::string> hosts;
  std::vector<Row> rows;
  // The rest is known of a run that was read from a file.
  std::optional<std::string> file;
  std::optional<Outcome> outcome;
  Properties parameters;
  std::optional<double> link_share;  ///< Of --link-rate, at the peak.
};

/// Where one rank ran.
struct Placement {
  int rank = 0;
  std::string host;
  int pid = 0;
  std::optional<int> gpu;
  std::optional<std::string> bus_id;
  std::string device_name;
  std::optional<std::string> cpus;  ///< Those it was bound to, as a list such as "0-3,8".
};

/// Facts of one kind, such as a node's GPUs. The names of the columns are also the keys in JSON.
struct Table {
  std::string id;
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<Value>> rows;
};

struct Check {
  /// Of two results of one check, the later state stands.
  enum class State : std::uint8_t { skipped, passed, warned, failed };

  std::string id;
  State state = State::skipped;
  std::string detail;  ///< What was examined, or why nothing was.
};

/// What every command produces, and every renderer shows.
struct Document {
  std::string command;
  std::vector<Finding> findings;  ///< The root cause comes first.
  std::vector<Run> runs;
  Properties parameters;
  Properties versions;
  std::vector<Placement> topology;
  Properties environment;
  std::optional<Forecast> forecast;
  std::optional<std::vector<LiveCommunicator>> communicators;
  Properties facts;
  std::vector<Table> tables;
  std::vector<Check> checks;
  std::optional<PairMatrix> pairs;
  std::vector<Trace> traces;
  /// The runs and traces only back the findings, and a table of the command's own sums the runs up.
  bool findings_lead = false;
};

/// With nothing in it yet but the version of Tutti.
Document document_of(std::string command);

std::string_view name_of(Severity severity);
std::string_view name_of(Outcome outcome);
std::string_view name_of(Check::State state);

/// The first row with the highest bus bandwidth. Null if there is no row.
const Row* peak_of(const Run& run);

/// The first of the smallest rows that move any data, whose time is the latency. Null if there is none.
const Row* smallest_of(const Run& run);

/// Null for an empty text.
Value unless_empty(std::string words);

template <typename Type>
Value value_of(const std::optional<Type>& known) {
  return known ? Value(*known) : Value();
}

/// Adds `more`, and puts errors before warnings before the rest, each kind in its order.
void add_findings(Document& document, std::vector<Finding> more);

/// "pass", "warn" or "fail".
std::string_view verdict(const Document& document);

int exit_status(const Document& document);

}  // namespace tutti::result
