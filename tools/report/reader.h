#pragma once

#include <functional>

#include "input/lines.h"
#include "report/inspection.h"
#include "report/reading.h"
#include "report/training.h"

namespace tutti::report {

/// What a caller wants of a file beside its runs. Each may be null.
struct Extras {
  Trainings* trainings = nullptr;
  Inspection* inspection = nullptr;
  /// Is given each of Tutti's result documents, even if the file is then refused.
  std::function<void(const input::Json&)> take_document;
};

/// The runs of a file in any format, which is known by its content. Refuses a file that has none,
/// unless it has figures of traces or the output of an inspector, and that is wanted.
Readings read_runs(input::Lines& lines, const Extras& extras = {});

}  // namespace tutti::report
