#pragma once

#include <string>

#include "observe/record.h"
#include "plugin/subject.h"

namespace tutti::observe {

/// Writes one rank's records as the JSON lines of NCCL's Inspector.
class LineFormat {
 public:
  /// No line is longer.
  static constexpr std::size_t longest = 2048;

  explicit LineFormat(const plugin::Subject& subject);

  /// Puts a line at `out`, and gives its end. `epoch` turns the steady clock into the time of day, in
  /// nanoseconds. `lost` records are missing since the line before.
  char* write(char* out, const Record& record, std::int64_t epoch, std::uint64_t lost) const;

 private:
  int ranks_;
  /// What is the same in every line, before and after the time stamp.
  std::string opening_;
  std::string origin_;
};

}  // namespace tutti::observe
