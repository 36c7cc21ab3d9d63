#pragma once

#include <functional>
#include <utility>

#include "cuda_driver/driver.h"

namespace tutti::cuda {

/// Makes a context current for a while. If it cannot, the calls that follow fail and say why.
class InContext {
 public:
  explicit InContext(CUcontext context) {
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    pushed_ = current != context && driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    if (pushed_) find_driver()->cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;
};

/// Also lets this thread allocate, free and wait for a while, without spoiling a graph capture that is under
/// way.
class Housekeeping {
 public:
  explicit Housekeeping(CUcontext context) : in_context_(context) { exchange_mode(); }
  Housekeeping(const Housekeeping&) = delete;
  Housekeeping& operator=(const Housekeeping&) = delete;
  ~Housekeeping() { exchange_mode(); }

 private:
  void exchange_mode() { find_driver()->cuThreadExchangeStreamCaptureMode(&mode_); }

  InContext in_context_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Gives something back to the driver on destruction. Failure is ignored: at exit the driver may have gone
/// first.
class Release {
 public:
  Release() = default;

  template <typename Handle>
  Release(CUcontext context, CUresult (*function)(Handle), Handle handle)
      : release_([=] {
          const Housekeeping housekeeping(context);
          function(handle);
        }) {}

  Release(Release&& other) noexcept : release_(std::exchange(other.release_, nullptr)) {}
  Release& operator=(Release other) noexcept {
    release_.swap(other.release_);
    return *this;
  }
  ~Release() {
    if (release_) release_();
  }

 private:
  std::function<void()> release_;
};

/// A stream that does not wait for the null stream, and is freed with its owner. The context must be current.
class OwnStream {
 public:
  explicit OwnStream(CUcontext context) {
    check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
    release_ = Release(context, driver().cuStreamDestroy, stream_);
  }

  CUstream get() const { return stream_; }

 private:
  CUstream stream_ = nullptr;
  Release release_;
};

/// `otherwise` if CUDA has not been started or does not know the pointer.
template <typename Value>
Value attribute_of(const void* pointer, CUpointer_attribute attribute, Value otherwise) {
  const Driver* found = find_driver();
  Value value = otherwise;
  void* values = &value;
  const bool known =
      found != nullptr && found->cuPointerGetAttributes(
                              1, &attribute, &values, reinterpret_cast<CUdeviceptr>(pointer)) == CUDA_SUCCESS;
  return known ? value : otherwise;
}

}  // namespace tutti::cuda
