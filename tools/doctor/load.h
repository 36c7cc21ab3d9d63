#pragma once

#include <optional>
#include <string>
#include <vector>

#include "result/document.h"

namespace tutti::doctor {

/// Runs the command under whose load the counters are watched. Returns a finding if it fails, and throws a
/// UsageError if it cannot be started.
std::optional<result::Finding> run_program(std::vector<std::string> words, bool keep_output_clean);

}  // namespace tutti::doctor
