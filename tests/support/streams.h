#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "cuda_driver/driver.h"
#include "support/crew.h"
#include "support/gpu.h"

namespace tutti::test {

/// Keeps streams from running, until the host opens it.
class Gate {
 public:
  Gate() : memory_(gpu::allocate(Storage::pinned, sizeof(std::uint32_t))) {
    flag() = 0;
    TUTTI_CU(cuMemHostGetDevicePointer(&address_, memory_.get(), 0));
  }

  void hold(CUstream stream) const {
    TUTTI_CU(cuStreamWaitValue32(stream, address_, 1, CU_STREAM_WAIT_VALUE_EQ));
  }
  void open() { flag() = 1; }

 private:
  /// Polled by the GPU. It publishes nothing.
  std::atomic_ref<std::uint32_t> flag() {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(memory_.get()));
  }

  std::shared_ptr<std::byte> memory_;
  CUdeviceptr address_ = 0;
};

/// A second stream for each of the crew's ranks.
class SpareStreams {
 public:
  explicit SpareStreams(Crew& crew) : crew_(crew) {
    for (const Rank& rank : crew.ranks()) {
      rank.enter();
      streams_.push_back(gpu::create_stream());
    }
  }

  /// Exchanges them with the ranks' present streams.
  void swap() {
    for (Rank& rank : crew_.ranks()) rank.stream.swap(streams_[rank.slot]);
  }

 private:
  Crew& crew_;
  std::vector<gpu::Stream> streams_;
};

}  // namespace tutti::test
