#pragma once

#include <vector>

#include "result/document.h"

namespace tutti::result {

/// All that a document holds beside its findings and facts, as the tables that text and HTML show.
std::vector<Table> overview_of(const Document& document);

/// Each size of a run.
Table rows_of(const Run& run);

/// Whether it sums up an inspector's records of a program, and is no benchmark.
bool is_inspected(const Run& run);

/// What tells a run from the others in a legend.
std::string label_of(const Run& run);

}  // namespace tutti::result
