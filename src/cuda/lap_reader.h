#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cuda/footing.h"

namespace tutti::cuda {

/// A thread that fetches what a rank's kernels have timed, and hands it to the timekeeper. It copies on a
/// stream of its own, so the kernels need not write to the host's memory.
class LapReader {
 public:
  /// The context must be current. `laps` is the ring in device memory.
  LapReader(const Footing& footing, const Lap* laps);
  LapReader(const LapReader&) = delete;
  /// Fetches the rest.
  ~LapReader();

  /// Any thread may call this. It gives up if another has been at it for a second.
  void fetch() noexcept;

 private:
  static constexpr std::uint64_t batch = 512;

  /// False once it has caught up.
  bool fetch_batch();

  CUcontext context_;
  Timekeeper& timekeeper_;
  const Lap* laps_;
  Lap* copies_ = nullptr;
  OwnStream stream_;

  /// Guards the rest, and the copies.
  std::mutex mutex_;
  std::uint64_t fetched_ = 0;
  std::condition_variable wake_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace tutti::cuda
