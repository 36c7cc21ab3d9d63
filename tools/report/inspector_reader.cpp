#include "report/inspector_reader.h"

#include "base/text.h"
#include "input/line.h"
#include "input/refusal.h"
#include "input/words.h"
#include "result/phrases.h"

namespace tutti::report {
namespace {

using input::Json;
using input::member;
using input::number_at;
using input::string_at;

/// A verbose record of NCCL's on 64 channels has about 14 KiB.
constexpr std::size_t longest_record = std::size_t{256} << 10;
constexpr std::size_t most_evidence = 3;

/// `kind` is "coll" or "p2p", with which the keys of `figures` begin.
std::optional<Operation> operation_in(const Json& record, const Json& figures, const std::string& kind) {
  const auto figure = [&](const char* name) { return number_at(figures, (kind + name).c_str()); };
  const Json& header = member(record, "header");
  const std::optional<std::string> function = string_at(figures, kind.c_str());
  const std::optional<int> rank = to_root(number_at(header, "rank"));
  const std::optional<int> ranks = to_root(number_at(header, "n_ranks"));
  const std::optional<std::int64_t> bytes = to_count(figure("_msg_size_bytes"));
  const std::optional<double> nanoseconds = figure("_exec_time_ns");
  const std::optional<result::Measurement> measurement =
      to_measurement(nanoseconds ? *nanoseconds / 1000 : figure("_exec_time_us"), figure("_algobw_gbs"),
                     figure("_busbw_gbs"), {});
  if (!function || !rank || !ranks || *rank >= *ranks || !bytes || !measurement) return std::nullopt;

  const std::string name = string_at(header, "comm_name").value_or("");
  const std::string collective = collective_named(*function);
  return Operation{name == "unknown" ? "" : name,
                   collective.empty() ? input::lower_case(*function) : collective,
                   *ranks,
                   to_root(number_at(header, "nnodes")).value_or(0),
                   *rank,
                   string_at(member(record, "metadata"), "hostname").value_or(""),
                   static_cast<std::uint64_t>(*bytes),
                   *measurement};
}

}  // namespace

bool InspectorReader::read(std::string_view line) {
  is_cut_off_ = false;
  const auto has = [&](const char* words) { return input::contains(line, words); };
  const bool has_marks = has("\"coll_perf\"") || has("\"p2p_perf\"") || (has("{\"header\":") && has("\"0x"));
  if (!has_marks && (inspection_.empty() || !has("{\""))) return false;
  line = input::trim(line);
  // A whole array in one line is the JsonReader's.
  if (line.starts_with("[{")) return false;
  if (!line.starts_with('{')) line = input::trim(input::take_prefixes(line).text);

  const Json record =
      line.size() <= longest_record ? Json::parse(line, nullptr, false) : Json(Json::value_t::discarded);
  if (!record.is_discarded()) return take(record, lines_.number());
  if (!has_marks && !line.starts_with('{')) return false;
  note_damage(lines_.quote());
  is_cut_off_ = !line.ends_with("}}");
  return true;
}

bool InspectorReader::take(const Json& record, std::int64_t line) {
  const bool is_message = record.contains("p2p_perf");
  if (!is_message && !record.contains("coll_perf")) return false;
  const std::string kind = is_message ? "p2p" : "coll";
  if (const auto operation = operation_in(record, member(record, (kind + "_perf").c_str()), kind)) {
    inspection_.add(*operation, lines_.name(), line);
    const std::int64_t lost = to_count(number_at(member(record, "metadata"), "records_lost")).value_or(0);
    lost_ = std::min<std::int64_t>(lost_ + lost, 1e18);
  } else {
    note_damage(
        {lines_.name(), line, "a record whose rank, size, time or bandwidth is missing or impossible"});
  }
  return true;
}

void InspectorReader::note_damage(result::Evidence where) {
  if (++damaged_ <= most_evidence) first_damage_.push_back(std::move(where));
}

Inspection InspectorReader::finish(bool matters) {
  if (inspection_.empty()) {
    if (damaged_ == 0 || !matters) return {};
    throw input::Refusal(text("has an inspector's records, but none is whole; the first is in line {}",
                              *first_damage_.front().line));
  }
  if (damaged_ != 0) {
    const bool only_stops = damaged_ == 1 && is_cut_off_;
    inspection_.findings.push_back(
        {.id = "records-unreadable",
         .severity = only_stops ? result::Severity::info : result::Severity::warning,
         .subject = lines_.name(),
         .message = only_stops ? "the last record is cut off, and is left out"
                               : text("{} cannot be read", result::counted(damaged_, "record")),
         .remedy = only_stops ? std::nullopt
                              : std::optional<std::string>("Give each process's file as it was written."),
         .evidence = std::move(first_damage_)});
  }
  if (lost_ != 0) {
    inspection_.findings.push_back(
        {.id = "records-lost",
         .severity = result::Severity::warning,
         .subject = lines_.name(),
         .message = text("the inspector lost {}, so the figures are of a part of the operations",
                         result::counted(lost_, "record")),
         .remedy = "Give TUTTI_INSPECT a folder on a fast local disk that has room."});
  }
  return std::move(inspection_);
}

}  // namespace tutti::report
