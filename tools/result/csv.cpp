#include "base/text.h"
#include "result/escape.h"
#include "result/phrases.h"
#include "result/render.h"
#include "result/trace_views.h"

namespace tutti::result {
namespace {

template <typename Type>
std::string or_empty(const std::optional<Type>& value) {
  return value ? text("{}", *value) : "";
}

/// A plain word needs no quotes.
std::string as_word(const std::string& word) {
  const bool plain = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return plain ? word : as_cell(word);
}

std::string line(const Run& run, const Row& row, std::string_view placement, const Measurement& half) {
  return text("{},{},{},{},{},{},{},{},{},{},{},{},{},{}{}\n", as_word(run.collective),
              run.ranks == 0 ? "" : std::to_string(run.ranks), row.bytes, row.count, as_word(row.type),
              as_word(or_empty(row.op)), or_empty(row.root), placement, half.time_us,
              or_empty(half.time_stddev_us), half.algbw, half.busbw, or_empty(half.wrong),
              or_empty(row.copy_floor_us), run.file ? "," + as_cell(*run.file) : "");
}

std::string csv_of(const std::vector<Finding>& findings) {
  std::string csv = "severity,id,host,rank,subject,message,remedy,file,line\n";
  for (const Finding& finding : findings) {
    const Evidence first = finding.evidence.empty() ? Evidence{} : finding.evidence.front();
    csv += text("{},{},{},{},{},{},{},{},{}\n", name_of(finding.severity), finding.id,
                as_cell(or_empty(finding.host)), or_empty(finding.rank), as_cell(or_empty(finding.subject)),
                as_cell(finding.message), as_cell(or_empty(finding.remedy)), as_cell(first.file),
                or_empty(first.line));
  }
  return csv;
}

std::string csv_of(const Forecast& forecast) {
  std::string csv = "collective,nodes,ranks,bytes,algorithm,chosen,allowed,time_us,algbw,busbw\n";
  for (const ForecastRow& row : forecast.rows) {
    const auto add = [&](const Estimate& estimate, bool chosen) {
      csv += text("{},{},{},{},{},{},{},{},{},{}\n", forecast.collective, forecast.nodes, forecast.ranks,
                  row.bytes, estimate.algorithm, chosen, estimate.allowed, estimate.time_us, estimate.algbw,
                  estimate.busbw);
    };
    add(row.chosen, true);
    for (const Estimate& other : row.alternatives) add(other, false);
  }
  return csv;
}

std::string csv_of(const std::vector<LiveCommunicator>& communicators) {
  std::string csv = "communicator,name,rank,host,pid,state,calls,last_call,waiting_s,times_last\n";
  for (const LiveCommunicator& communicator : communicators) {
    for (const LiveRank& rank : communicator.ranks) {
      std::uint64_t calls = 0;
      for (const auto& [collective, count] : rank.counts) calls += count;
      csv += text("{},{},{},{},{},{},{},{},{},{}\n", or_empty(communicator.id),
                  as_cell(or_empty(communicator.name)), rank.rank, as_cell(rank.host), rank.pid, rank.state,
                  calls, as_cell(rank.last_calls.empty() ? "" : rank.last_calls.back()),
                  rank.waits.empty() ? "" : text("{}", rank.waits.front().seconds), rank.times_last);
    }
  }
  return csv;
}

std::string csv_of(const std::vector<Trace>& traces) {
  std::string csv = "file,host,rank";
  for (const auto& [name, value] : figures_of({})) csv += ',' + name;
  for (const Trace* trace : ranks_of(traces)) {
    csv += text("\n{},{},{}", as_cell(trace->file), as_cell(or_empty(trace->host)), or_empty(trace->rank));
    for (const auto& [name, value] : figures_of(*trace)) {
      const auto* number = std::get_if<double>(&value);
      csv += ',' + (number != nullptr ? text("{}", *number) : value.index() != 0 ? to_words(value) : "");
    }
  }
  return csv + '\n';
}

}  // namespace

std::string to_csv(const Document& document) {
  if (document.communicators) return csv_of(*document.communicators);
  if (document.forecast) return csv_of(*document.forecast);
  if (document.findings_lead) return csv_of(document.findings);
  if (document.runs.empty() && !document.traces.empty()) return csv_of(document.traces);
  if (document.runs.empty()) return csv_of(document.findings);
  std::string csv =
      "collective,ranks,bytes,count,type,op,root,placement,"
      "time_us,time_stddev_us,algbw,busbw,wrong,copy_floor_us";
  csv += document.runs.front().file ? ",file\n" : "\n";
  for (const Run& run : document.runs) {
    for (const Row& row : run.rows) {
      if (row.out_of_place) csv += line(run, row, "out_of_place", *row.out_of_place);
      if (row.in_place) csv += line(run, row, "in_place", *row.in_place);
    }
  }
  return csv;
}

}  // namespace tutti::result
