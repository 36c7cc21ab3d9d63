#include "base/log.h"

#include <array>
#include <climits>
#include <cstdio>
#include <mutex>
#include <set>
#include <system_error>

#include <unistd.h>

#include "base/configuration.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/uncancellable.h"

namespace tutti {
namespace {

void write_line(std::FILE* file, std::string_view level, std::string_view message) {
  const std::string line = text("{}:{} tutti {} {}\n", host_name(), getpid(), level, message);
  const Uncancellable uncancellable;
  std::fwrite(line.data(), 1, line.size(), file);
  std::fflush(file);
}

std::FILE* open_log() {
  const std::string pattern = configured_value("NCCL_DEBUG_FILE");
  std::string path;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const char code = pattern[index] == '%' ? pattern[index + 1] : '\0';
    if (code == 'h' || code == 'p') {
      path += code == 'h' ? std::string(host_name()) : std::to_string(getpid());
      ++index;
    } else {
      path += pattern[index];
    }
  }
  if (path.empty() || path == "/dev/stdout") return stdout;
  if (path == "/dev/stderr") return stderr;
  const Uncancellable uncancellable;
  if (std::FILE* file = std::fopen(path.c_str(), "we")) return file;
  alert(text("cannot write NCCL_DEBUG_FILE, {}: {}; logging to standard output", path,
             std::generic_category().message(errno)));
  return stdout;
}

}  // namespace

void log(LogLevel level, std::string_view message) {
  const std::optional<LogLevel> wanted = read_log_level();
  if (!wanted || level > *wanted) return;
  static std::FILE* const file = open_log();
  write_line(file, level == LogLevel::warn ? "WARN" : "INFO", message);
}

void alert(std::string_view message) {
  write_line(stderr, "WARN", message);
}

void alert_once(const std::string& message) {
  struct Said {
    std::mutex mutex;
    std::set<std::string> messages;
  };
  // Never destroyed: clients make communicators while the process exits.
  static auto& said = *new Said;
  const std::lock_guard lock(said.mutex);
  if (said.messages.insert(message).second) alert(message);
}

std::string_view host_name() {
  static const auto name = [] {
    std::array<char, HOST_NAME_MAX + 1> buffer{};
    gethostname(buffer.data(), HOST_NAME_MAX);
    return buffer;
  }();
  return name.data();
}

}  // namespace tutti
