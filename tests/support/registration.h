#pragma once

#include <tutti/compat/nccl.h>

#include "support/effort.h"
#include "support/region.h"

namespace tutti::test {

/// Keeps a region registered with one rank of a communicator, which may be freed first.
class Registration {
 public:
  /// `how` is not `mixed`.
  Registration(ncclComm_t comm, const Region& region, Registering how) : comm_(comm) {
    if (how == Registering::buffers) result_ = ncclCommRegister(comm, region.data(), region.size(), &buffer_);
    if (how == Registering::windows)
      result_ = ncclCommWindowRegister(comm, region.data(), region.size(), &window_, NCCL_WIN_COLL_SYMMETRIC);
  }
  Registration(const Registration&) = delete;
  ~Registration() {
    if (buffer_ != nullptr) ncclCommDeregister(comm_, buffer_);
    if (window_ != nullptr) ncclCommWindowDeregister(comm_, window_);
  }

  ncclResult_t result() const { return result_; }
  ncclComm_t comm() const { return comm_; }
  ncclWindow_t window() const { return window_; }

 private:
  ncclComm_t comm_;
  ncclResult_t result_ = ncclSuccess;
  void* buffer_ = nullptr;
  ncclWindow_t window_ = nullptr;
};

}  // namespace tutti::test
