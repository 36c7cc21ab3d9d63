#pragma once

#include "input/json.h"
#include "input/lines.h"
#include "report/inspection.h"

namespace tutti::report {

/// Finds the records of NCCL's Inspector and of Tutti's among a file's lines. A damaged one costs only
/// itself: files are read while they are written, and joined after their writers were killed.
class InspectorReader {
 public:
  explicit InspectorReader(const input::Lines& lines) : lines_(lines) {}

  /// False if the line is no record, whole or damaged.
  bool read(std::string_view line);

  /// For JSON that was spread over lines, from `line` on. False if it is no record.
  bool take(const input::Json& record, std::int64_t line);

  /// Refuses a file whose records are all damaged, if that `matters`.
  Inspection finish(bool matters);

 private:
  void note_damage(result::Evidence where);

  const input::Lines& lines_;
  Inspection inspection_;
  std::int64_t lost_ = 0;
  std::size_t damaged_ = 0;
  std::vector<result::Evidence> first_damage_;
  /// The last line so far has JSON that stops short.
  bool is_cut_off_ = false;
};

}  // namespace tutti::report
