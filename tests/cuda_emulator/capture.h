#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "api.h"
#include "queue.h"

namespace tutti::emulator {
class Stream;
}

/// Stream capture and its rules. Whatever breaks one is refused, and invalidates the capture.
namespace tutti::emulator::capture {

/// Where in a capture an event was recorded.
struct Point {
  unsigned long long capture_id;
  std::size_t step;
  /// For each lane, how many of its tasks come before this point.
  std::vector<std::size_t> tasks_before;
};

/// False, with `task` untouched, if the stream is not capturing.
bool add_task(const Stream& stream, Task& task);

/// For the nodes of events outside the graph. Refused if the stream is not capturing.
void add_action(const Stream& stream, std::function<void(Queue&)> action);

/// The graph keeps `object` for as long as it, or anything made from it, exists or runs.
void retain(unsigned long long capture_id, std::shared_ptr<void> object);

/// Empty if the stream is not capturing.
std::optional<Point> record(const Stream& stream);

/// Makes the stream part of the capture if it is not yet.
void wait(const Stream& stream, const Point& point);

bool is_capturing(const Stream& stream);

/// For a call that cannot be captured.
void forbid_on(const Stream& stream, CUresult refusal = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

/// For a call that allocates, frees or synchronises, which the capture modes govern.
void forbid_unsafe_call();

/// For a query of an event that was recorded at `point`.
[[noreturn]] void forbid_query(const Point& point);

/// For a stream that is being destroyed.
void abandon(const Stream& stream);

}  // namespace tutti::emulator::capture
