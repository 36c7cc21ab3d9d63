#pragma once

#include "input/lines.h"
#include "report/inspection.h"
#include "report/reading.h"
#include "report/training.h"

namespace tutti::report {

/// The runs of a file in any format, which is known by its content. Refuses a file that has none,
/// unless it has figures of traces or the output of an inspector, and that is wanted.
Readings read_runs(input::Lines& lines, Trainings* trainings = nullptr, Inspection* inspection = nullptr);

}  // namespace tutti::report
