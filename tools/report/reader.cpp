#include "report/reader.h"

#include <algorithm>

#include "input/refusal.h"
#include "report/csv_reader.h"
#include "report/json_reader.h"
#include "report/table_reader.h"

namespace tutti::report {

Readings read_runs(input::Lines& lines, const Extras& extras) {
  Trainings* const trainings = extras.trainings;
  Inspection* const inspection = extras.inspection;
  Readings readings;
  Records records;
  Trainings found;
  InspectorReader inspector(lines);
  const auto take_document = [&](const input::Json& document, const result::Evidence& where) {
    if (!input::array_at(document, "traces").empty()) found.push_back(read_training(document, where));
    if (extras.take_document) extras.take_document(document);
  };
  JsonReader json(lines, readings, records, inspector, take_document);
  TableReader tables(lines);
  std::optional<CsvReader> csv;
  while (const std::optional<std::string_view> whole = lines.next()) {
    // The inspector's metrics lie beside its records, and add nothing to them.
    if (inspection != nullptr && lines.number() == 1 && whole->starts_with("# HELP tutti_")) return {};
    if (!csv && ((!json.is_open() && inspector.read(*whole)) || json.read(*whole))) continue;
    if (std::optional<CsvReader> titled = CsvReader::for_titles(*whole)) {
      csv = std::move(titled);
    } else if (!csv) {
      tables.read(*whole);
    } else {
      csv->read(*whole, lines.quote(), records);
    }
  }
  std::ranges::move(tables.finish(), std::back_inserter(readings));
  std::ranges::move(records.finish(), std::back_inserter(readings));
  const bool has_no_runs = readings.empty() && (found.empty() || trainings == nullptr);
  Inspection inspected = inspection != nullptr ? inspector.finish(has_no_runs) : Inspection();
  const bool has_nothing = has_no_runs && inspected.empty();
  json.finish(has_nothing);
  if (has_nothing)
    throw input::Irrelevant(std::string("has no results of nccl-tests, rccl-tests or tutti bench") +
                            (inspection != nullptr ? ", and no inspector's records" : ""));
  if (trainings != nullptr) std::ranges::move(found, std::back_inserter(*trainings));
  if (inspection != nullptr) inspection->add(std::move(inspected));
  return readings;
}

}  // namespace tutti::report
