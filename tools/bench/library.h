#pragma once

#include <optional>
#include <string>

#include <tutti/compat/nccl.h>

#include "bench/vendor.h"

#define TUTTI_REQUIRED_FUNCTIONS(X) \
  X(ncclAllGather)                  \
  X(ncclAllReduce)                  \
  X(ncclBroadcast)                  \
  X(ncclCommDestroy)                \
  X(ncclCommGetAsyncError)          \
  X(ncclCommInitRank)               \
  X(ncclGetErrorString)             \
  X(ncclGetUniqueId)                \
  X(ncclGetVersion)                 \
  X(ncclGroupEnd)                   \
  X(ncclGroupStart)                 \
  X(ncclRecv)                       \
  X(ncclReduce)                     \
  X(ncclReduceScatter)              \
  X(ncclSend)

/// These are null if the library lacks them.
#define TUTTI_OPTIONAL_FUNCTIONS(X) \
  X(ncclAlltoAll)                   \
  X(ncclAlltoAllv)                  \
  X(ncclCommInitRankConfig)         \
  X(ncclCommRegister)               \
  X(ncclCommWindowRegister)         \
  X(ncclMemAlloc)                   \
  X(ncclGather)                     \
  X(ncclGetLastError)               \
  X(ncclScatter)

namespace tutti::bench {

/// A library with NCCL's C ABI, loaded at run time. It stays loaded, since its threads may outlive our use.
struct Library {
  /// Throws a UsageError if the file is no such library. It does not start CUDA or HIP.
  explicit Library(std::string file);

  /// Unless `result` is success, throws an error with all that the library says about it.
  void check(ncclResult_t result, const char* function) const {
    if (result != ncclSuccess) fail(result, function);
  }

  bool is_tutti() const { return tutti_version.has_value(); }

  std::string path;
  std::optional<std::string> tutti_version;
  std::string nccl_version;
  Vendor vendor = Vendor::nvidia;

#define TUTTI_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TUTTI_REQUIRED_FUNCTIONS(TUTTI_DECLARE)
  TUTTI_OPTIONAL_FUNCTIONS(TUTTI_DECLARE)
#undef TUTTI_DECLARE

 private:
  [[noreturn]] void fail(ncclResult_t result, const char* function) const;
};

}  // namespace tutti::bench
