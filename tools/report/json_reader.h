#pragma once

#include <functional>
#include <string>

#include "input/lines.h"
#include "report/inspector_reader.h"
#include "report/records.h"

namespace tutti::report {

/// Finds JSON among a file's lines, and reads that of nccl-tests, rccl-tests and Tutti.
class JsonReader {
 public:
  /// Is given each of Tutti's result documents, for what that has beside its runs.
  using TakeDocument = std::function<void(const input::Json& document, const result::Evidence& where)>;

  JsonReader(const input::Lines& lines, Readings& readings, Records& records, InspectorReader& inspector,
             TakeDocument take_document)
      : lines_(lines),
        readings_(readings),
        records_(records),
        inspector_(inspector),
        take_document_(std::move(take_document)) {}

  /// False if the line is no part of any JSON.
  bool read(std::string_view line);

  /// Whether the next line must go on with some JSON.
  bool is_open() const { return depth_ > 0; }

  /// Refuses JSON that is broken or cut off, if it holds results or `matters` anyway: a log may print JSON of
  /// its own.
  void finish(bool matters);

 private:
  void interpret();

  const input::Lines& lines_;
  Readings& readings_;
  Records& records_;
  InspectorReader& inspector_;
  TakeDocument take_document_;
  std::string text_;
  std::int64_t first_line_ = 0;
  std::int64_t last_line_ = 0;
  int depth_ = 0;
  std::string trouble_;
};

}  // namespace tutti::report
