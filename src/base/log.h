#pragma once

#include <string>
#include <string_view>

namespace tutti {

enum class LogLevel { warn, info };

/// Writes a line to standard output, or to NCCL_DEBUG_FILE, if NCCL_DEBUG asks for this level.
void log(LogLevel level, std::string_view message);

/// Writes a line to standard error, always: for what a user must see although no call has failed.
void alert(std::string_view message);

/// The same, unless this process has said it before: every communicator would.
void alert_once(const std::string& message);

std::string_view host_name();

}  // namespace tutti
