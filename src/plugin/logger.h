#pragma once

#include <string>

namespace tutti::plugin {

/// NCCL's ncclDebugLogger_t.
using Logger = void (*)(int level, unsigned long subsystems, const char* file, int line, const char* format,
                        ...);

/// What every plugin is handed. It obeys NCCL_DEBUG and NCCL_DEBUG_SUBSYS, and any thread may call it.
void logger(int level, unsigned long subsystems, const char* file, int line, const char* format, ...);

/// Describes an ncclResult_t that a plugin has just returned, with the last warning that it logged on this
/// thread, if there is one. That warning is then forgotten.
std::string describe_failure(int result);

}  // namespace tutti::plugin
