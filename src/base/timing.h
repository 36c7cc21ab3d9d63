#pragma once

#include <span>

#include "base/call.h"

namespace tutti {

/// How long one call took on a GPU. A graph gives one for each replay, all with the number of the capture.
struct Timing {
  /// Without its sequence number and history.
  Signature signature;
  std::uint64_t number;
  /// Nanoseconds by the GPU's clock.
  std::uint64_t began;
  std::uint64_t ended;
  /// 0 if copy engines did it.
  int blocks;
};

/// Is told of finished calls some milliseconds later, by a thread of the library.
class Timekeeper {
 public:
  virtual ~Timekeeper() = default;
  /// `lost` calls before these ended too fast to be collected.
  virtual void take(std::span<const Timing> timings, std::uint64_t lost) = 0;
};

}  // namespace tutti
