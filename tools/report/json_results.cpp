#include "report/json_results.h"

#include "base/text.h"
#include "input/refusal.h"
#include "input/words.h"
#include "result/overview.h"

namespace tutti::report {
namespace {

using input::array_at;
using input::Json;
using input::member;
using input::number_at;
using input::string_at;

constexpr int newest_schema = 1;

std::optional<result::Measurement> half_of(const Json& half) {
  const auto either = [&](const char* ours, const char* theirs) {
    return member(half, ours).is_null() ? number_at(half, theirs) : number_at(half, ours);
  };
  std::optional<double> time = either("time_us", "time");
  if (!time) time = number_at(half, "cpu_time");
  auto measurement =
      to_measurement(time, either("algbw", "alg_bw"), either("busbw", "bus_bw"), either("wrong", "nwrong"));
  if (measurement) measurement->time_stddev_us = number_at(half, "time_stddev_us");
  return measurement;
}

void add_rows(const Json& rows, const char* size, const char* op, Reading& reading) {
  for (const Json& row : rows) {
    const std::optional<std::int64_t> bytes = to_count(number_at(row, size));
    result::Row figures{static_cast<std::uint64_t>(bytes.value_or(0)),
                        static_cast<std::uint64_t>(to_count(number_at(row, "count")).value_or(0)),
                        string_at(row, "type").value_or(""),
                        to_operator(string_at(row, op).value_or("")),
                        to_root(number_at(row, "root")),
                        half_of(member(row, "out_of_place")),
                        half_of(member(row, "in_place")),
                        number_at(row, "copy_floor_us")};
    if (!bytes || (!figures.out_of_place && !figures.in_place)) {
      throw input::Refusal(text("has no size, time or bandwidth in result {}", reading.run.rows.size() + 1));
    }
    reading.add_row(std::move(figures), *reading.end.line);
  }
}

Reading empty_run(const result::Evidence& where) {
  return {.run = {.file = where.file, .outcome = result::Outcome::complete}, .end = where};
}

void add_parameters(const Json& parameters, Reading& reading) {
  if (!parameters.is_object()) return;
  for (const auto& [name, value] : parameters.items()) {
    if (value.is_string()) reading.set(name, value.get<std::string>());
    if (value.is_number_integer()) reading.set(name, value.get<std::int64_t>());
    if (value.is_boolean()) reading.set(name, value.get<bool>());
  }
}

}  // namespace

Reading read_nccl_tests(const Json& document, const result::Evidence& where) {
  Reading reading = empty_run(where);
  const Json& config = member(document, "config");
  for (const auto& [theirs, ours] : {std::pair("nthreads", "nthreads"),
                                     {"ngpus", "ngpus"},
                                     {"minimum_bytes", "minbytes"},
                                     {"maximum_bytes", "maxbytes"},
                                     {"step_factor", "stepfactor"},
                                     {"step_bytes", "stepbytes"},
                                     {"warmup_iters", "warmup_iters"},
                                     {"iterations", "iters"},
                                     {"aggregated_iterations", "agg_iters"},
                                     {"validation", "check"},
                                     {"graph", "cudagraph"}}) {
    reading.set(ours, result::value_of(to_count(number_at(config, theirs))));
  }
  for (const Json& device : array_at(config, "devices")) {
    ++reading.run.ranks;
    reading.add_host(string_at(device, "hostname").value_or(""));
    reading.set("device", "cuda");
    reading.set("device_name", result::value_of(string_at(device, "device_info")));
  }
  if (const Json& words = array_at(document, "args"); !words.empty() && words[0].is_string()) {
    const auto& program = words[0].get_ref<const std::string&>();
    reading.run.collective = collective_named(program.substr(program.rfind('/') + 1));
  }
  add_rows(array_at(document, "results"), "size", "redop", reading);
  if (const auto count = to_count(number_at(member(document, "out_of_bounds"), "count")); count > 0) {
    reading.out_of_bounds = {where.file, where.line, text("out_of_bounds: {}", *count)};
  }
  for (const Json& error : array_at(document, "errors")) {
    if (reading.failure || !error.is_string() || input::trim(error.get_ref<const std::string&>()).empty())
      continue;
    reading.failure = {where.file, where.line, error.get<std::string>()};
  }
  if (reading.run.rows.empty()) reading.run.outcome = result::Outcome::cut_short;
  // The library's last error is also recorded when it was only a warning.
  if (!reading.run.rows.empty() && document.contains("out_of_bounds")) reading.failure.reset();
  if (reading.failure) reading.run.outcome = result::Outcome::failed;
  return reading;
}

void read_ours(const Json& document, const result::Evidence& where, Readings& readings) {
  if (number_at(document, "schema") > newest_schema) {
    throw input::Refusal(text("has schema {}, from a later Tutti; this one reads {}",
                              *number_at(document, "schema"), newest_schema));
  }
  const bool is_bench = string_at(document, "command") == "bench";
  for (const Json& run : array_at(document, "runs")) {
    Reading& reading = readings.emplace_back(empty_run(where));
    reading.run.collective = collective_named(string_at(run, "collective").value_or(""));
    reading.run.ranks = to_root(number_at(run, "ranks")).value_or(0);
    for (const Json& host : array_at(run, "hosts"))
      reading.add_host(host.is_string() ? host.get<std::string>() : "");
    add_parameters(member(is_bench ? document : run, "parameters"), reading);
    if (result::is_inspected(reading.run)) reading.run.collective = string_at(run, "collective").value_or("");
    for (const Json& rank : array_at(member(document, "topology"), "ranks"))
      reading.set("device_name", result::value_of(string_at(rank, "device_name")));
    add_rows(array_at(run, "rows"), "bytes", "op", reading);
    if (string_at(run, "outcome") == "failed") reading.failure = {where.file, where.line, "outcome: failed"};
    for (const Json& finding : array_at(document, "findings")) {
      if (!is_bench || reading.failure || string_at(finding, "severity") != "error" ||
          string_at(finding, "id") == "wrong-results")
        continue;
      reading.failure = {where.file, where.line, string_at(finding, "message").value_or("")};
      reading.failed_host = string_at(finding, "host").value_or("");
    }
    if (string_at(run, "outcome") == "cut-short" || reading.run.rows.empty())
      reading.run.outcome = result::Outcome::cut_short;
    if (reading.failure) reading.run.outcome = result::Outcome::failed;
  }
}

void read_record(const Json& record, const result::Evidence& where, Records& records) {
  if (!record.is_object() || !record.contains("busBw")) return;
  std::map<std::string, std::string, std::less<>> fields;
  for (const auto& [name, value] : record.items()) {
    if (value.is_primitive())
      fields[input::lower_case(name)] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  records.add(
      [&](std::string_view name) {
        const auto found = fields.find(name);
        return found == fields.end() ? "" : found->second;
      },
      where);
}

}  // namespace tutti::report
