#pragma once

#include <cstdint>

#include "plan/shape.h"

namespace tutti::observe {

/// Who timed an operation: the thread that did it, the courier for a kernel, or the kernel itself.
enum class Timer : std::uint8_t { host, courier, gpu };

/// One finished operation.
struct Record {
  std::uint64_t number;
  /// Of one block.
  std::uint64_t bytes;
  std::uint64_t nanoseconds;
  /// In nanoseconds of the steady clock.
  std::uint64_t noted_at;
  std::int32_t peer;
  Collective collective;
  Timer timer;
};

/// The bytes that the algorithm bandwidth counts, as in nccl-tests: those of the larger buffer.
constexpr double payload_of(const Record& record, int ranks) {
  return static_cast<double>(record.bytes) * (plan::has_one_block(record.collective) ? 1 : ranks);
}

/// Those that the bus bandwidth counts.
constexpr double traffic_of(const Record& record, int ranks) {
  const auto block = static_cast<double>(record.bytes);
  if (record.collective == Collective::all_reduce) return block * 2 * (ranks - 1) / ranks;
  return plan::has_one_block(record.collective) ? block : block * (ranks - 1);
}

}  // namespace tutti::observe
