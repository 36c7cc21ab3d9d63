#include "plugin/logger.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <optional>

#include <strings.h>

#include "base/configuration.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/split.h"
#include "base/text.h"

namespace tutti::plugin {
namespace {

// NCCL's levels.
constexpr int warning = 2;
constexpr int information = 3;

using Line = std::array<char, 1024>;
thread_local Line last_warning;

/// The subsystems whose information is wanted. A tuner may log at every call.
unsigned long wanted_subsystems() {
  if (read_log_level() != LogLevel::info) return 0;
  // In the order of their bits.
  static constexpr std::array names{"INIT",  "COLL", "P2P",   "SHM",  "NET",       "GRAPH", "TUNING",  "ENV",
                                    "ALLOC", "CALL", "PROXY", "NVLS", "BOOTSTRAP", "REG",   "PROFILE", "RAS"};
  std::string list = configured_value("NCCL_DEBUG_SUBSYS");
  if (list.empty()) list = "INIT,BOOTSTRAP,ENV";
  const bool negated = list.starts_with('^');
  unsigned long listed = 0;
  for (const std::string_view part : split(std::string_view(list).substr(negated ? 1 : 0), ",")) {
    const std::string word(part);
    if (strcasecmp(word.c_str(), "ALL") == 0) listed = ~0UL;
    for (std::size_t bit = 0; bit < names.size(); ++bit)
      if (strcasecmp(word.c_str(), names[bit]) == 0) listed |= 1UL << bit;
  }
  return negated ? ~listed : listed;
}

}  // namespace

void logger(int level, unsigned long subsystems, const char* /*file*/, int /*line*/, const char* format,
            ...) {
  try {
    static const unsigned long wanted = wanted_subsystems();
    if (format == nullptr || (level != warning && (level != information || (subsystems & wanted) == 0)))
      return;
    Line line{};
    std::va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(line.data(), line.size(), format, arguments);
    va_end(arguments);
    if (level == warning) last_warning = line;
    log(level == warning ? LogLevel::warn : LogLevel::info, line.data());
  } catch (const std::exception&) {
    // The caller is C, and only a line of the log is lost.
  }
}

std::string describe_failure(int result) {
  static constexpr std::array names{"ncclSuccess",       "ncclUnhandledCudaError", "ncclSystemError",
                                    "ncclInternalError", "ncclInvalidArgument",    "ncclInvalidUsage",
                                    "ncclRemoteError",   "ncclInProgress"};
  const auto index = static_cast<std::size_t>(result);
  std::string description = index < names.size() ? names[index] : text("error {}", result);
  if (last_warning.front() != '\0') description += text(" ({})", last_warning.data());
  last_warning.front() = '\0';
  return description;
}

}  // namespace tutti::plugin
