#include "capture.h"

#include <algorithm>
#include <list>
#include <thread>
#include <utility>

#include "graph.h"
#include "stream.h"

namespace tutti::emulator::capture {
namespace {

struct Lane {
  unsigned long long stream_id;
  bool blocking;
  /// For each lane, how many of its tasks this lane's next one comes after.
  std::vector<std::size_t> tasks_before;
};

struct Capture {
  unsigned long long id;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::vector<Lane> lanes;
  Graph graph;

  std::size_t add_lane(const Stream& stream) {
    lanes.push_back({stream.id(), stream.kind() == Stream::Kind::blocking});
    for (Lane& lane : lanes) lane.tasks_before.resize(lanes.size());
    graph.lanes.push_back(&stream.context());
    return lanes.size() - 1;
  }

  bool joined() const {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      if (lanes[0].tasks_before[lane] != lanes[lane].tasks_before[lane]) return false;
    }
    return true;
  }

  void require_valid() const { require(!invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED); }

  [[noreturn]] void invalidate(CUresult refusal) {
    invalidated = true;
    throw Refusal{refusal};
  }
};

struct Place {
  Capture* capture = nullptr;
  std::size_t lane = 0;
};

struct Captures {
  std::mutex mutex;
  std::list<Capture> open;
  unsigned long long next_id = 1;

  Place place_of(const Stream& stream) {
    for (Capture& capture : open) {
      for (std::size_t lane = 0; lane < capture.lanes.size(); ++lane) {
        if (capture.lanes[lane].stream_id == stream.id()) return {&capture, lane};
      }
    }
    return {};
  }

  /// A capture that the stream would wait for implicitly, if it is the legacy one.
  Capture* blocker_of(const Stream& stream) {
    if (stream.kind() != Stream::Kind::legacy) return nullptr;
    for (Capture& capture : open) {
      for (std::size_t lane = 0; lane < capture.lanes.size(); ++lane) {
        if (capture.lanes[lane].blocking && capture.graph.lanes[lane] == &stream.context()) return &capture;
      }
    }
    return nullptr;
  }

  Place place_for_work(const Stream& stream) {
    if (Capture* blocker = blocker_of(stream)) blocker->invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const Place place = place_of(stream);
    if (place.capture != nullptr) place.capture->require_valid();
    return place;
  }

  Capture& capture_of(const Point& point) {
    const auto found = std::find_if(open.begin(), open.end(),
                                    [&](const Capture& capture) { return capture.id == point.capture_id; });
    require(found != open.end(), CUDA_ERROR_CAPTURED_EVENT);
    return *found;
  }

  Capture close(Capture& capture);
};

/// Spares calls the lock, which would order all threads, while nothing is being captured. It publishes
/// nothing.
std::atomic<int> open_count = 0;

constinit thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool none_open() {
  return open_count.load(std::memory_order_relaxed) == 0;
}

Capture Captures::close(Capture& capture) {
  const auto found =
      std::find_if(open.begin(), open.end(), [&](const Capture& other) { return &other == &capture; });
  Capture closed = std::move(*found);
  open.erase(found);
  open_count.fetch_sub(1, std::memory_order_relaxed);
  return closed;
}

template <typename Function>
auto locked(Function function) {
  auto& captures = global<Captures>();
  const std::lock_guard lock(captures.mutex);
  return function(captures);
}

void require_mode(CUstreamCaptureMode mode) {
  require(mode == CU_STREAM_CAPTURE_MODE_GLOBAL || mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL ||
          mode == CU_STREAM_CAPTURE_MODE_RELAXED);
}

void begin(const Stream& stream, CUstreamCaptureMode mode) {
  require_mode(mode);
  require(stream.kind() != Stream::Kind::legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  locked([&](Captures& captures) {
    require(captures.place_of(stream).capture == nullptr, CUDA_ERROR_ILLEGAL_STATE);
    captures.open.push_back({captures.next_id++, mode});
    captures.open.back().add_lane(stream);
    open_count.fetch_add(1, std::memory_order_relaxed);
  });
}

Graph end(const Stream& stream) {
  Capture closed = locked([&](Captures& captures) {
    const Place place = captures.place_of(stream);
    require(place.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    if (place.lane != 0) place.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    return captures.close(*place.capture);
  });
  require(closed.mode == CU_STREAM_CAPTURE_MODE_RELAXED || closed.thread == std::this_thread::get_id(),
          CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  closed.require_valid();
  require(closed.joined(), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  return std::move(closed.graph);
}

CUstreamCaptureStatus status_of(const Stream& stream, cuuint64_t* id) {
  if (none_open()) return CU_STREAM_CAPTURE_STATUS_NONE;
  return locked([&](Captures& captures) {
    // Merely asking is refused too, but leaves the capture valid.
    require(captures.blocker_of(stream) == nullptr, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const Capture* capture = captures.place_of(stream).capture;
    if (capture == nullptr) return CU_STREAM_CAPTURE_STATUS_NONE;
    if (capture->invalidated) return CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    if (id != nullptr) *id = capture->id;
    return CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

}  // namespace

bool add_task(const Stream& stream, Task& task) {
  return !none_open() && locked([&](Captures& captures) {
    const auto [capture, lane] = captures.place_for_work(stream);
    if (capture == nullptr) return false;
    capture->graph.steps.push_back({Graph::Step::Kind::task, lane, std::move(task)});
    ++capture->lanes[lane].tasks_before[lane];
    return true;
  });
}

void add_action(const Stream& stream, std::function<void(Queue&)> action) {
  locked([&](Captures& captures) {
    const auto [capture, lane] = captures.place_for_work(stream);
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    capture->graph.steps.push_back({Graph::Step::Kind::at_launch, lane, nullptr, 0, std::move(action)});
    ++capture->lanes[lane].tasks_before[lane];
  });
}

void retain(unsigned long long capture_id, std::shared_ptr<void> object) {
  locked([&](Captures& captures) {
    captures.capture_of({capture_id}).graph.user_objects.push_back(std::move(object));
  });
}

std::optional<Point> record(const Stream& stream) {
  if (none_open()) return std::nullopt;
  return locked([&](Captures& captures) -> std::optional<Point> {
    const auto [capture, lane] = captures.place_for_work(stream);
    if (capture == nullptr) return std::nullopt;
    capture->graph.steps.push_back({Graph::Step::Kind::record, lane});
    return Point{capture->id, capture->graph.steps.size() - 1, capture->lanes[lane].tasks_before};
  });
}

void wait(const Stream& stream, const Point& point) {
  locked([&](Captures& captures) {
    Capture& capture = captures.capture_of(point);
    if (stream.kind() == Stream::Kind::legacy) capture.invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const Place place = captures.place_of(stream);
    if (place.capture != nullptr && place.capture != &capture) {
      capture.invalidated = true;
      place.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    capture.require_valid();

    const std::size_t lane = place.capture == nullptr ? capture.add_lane(stream) : place.lane;
    capture.graph.steps.push_back({Graph::Step::Kind::wait, lane, nullptr, point.step});
    std::vector<std::size_t>& before = capture.lanes[lane].tasks_before;
    for (std::size_t other = 0; other < point.tasks_before.size(); ++other) {
      before[other] = std::max(before[other], point.tasks_before[other]);
    }
  });
}

bool is_capturing(const Stream& stream) {
  return !none_open() &&
         locked([&](Captures& captures) { return captures.place_for_work(stream).capture != nullptr; });
}

void forbid_on(const Stream& stream, CUresult refusal) {
  if (none_open()) return;
  locked([&](Captures& captures) {
    if (Capture* capture = captures.place_for_work(stream).capture) capture->invalidate(refusal);
  });
}

void forbid_unsafe_call() {
  if (none_open() || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  locked([&](Captures& captures) {
    bool allowed = true;
    for (Capture& capture : captures.open) {
      const bool forbids = capture.thread == std::this_thread::get_id()
                               ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                               : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture.mode;
      capture.invalidated = capture.invalidated || forbids;
      allowed = allowed && !forbids;
    }
    require(allowed, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  });
}

void forbid_query(const Point& point) {
  locked([&](Captures& captures) { captures.capture_of(point).invalidated = true; });
  throw Refusal{CUDA_ERROR_CAPTURED_EVENT};
}

void abandon(const Stream& stream) {
  if (none_open()) return;
  locked([&](Captures& captures) {
    const Place place = captures.place_of(stream);
    if (place.capture != nullptr && place.lane == 0) captures.close(*place.capture);
  });
}

}  // namespace tutti::emulator::capture

using namespace tutti::emulator;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return driver_call([&] { capture::begin(*find_stream(stream), mode); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return driver_call([&] {
    output(graph) = nullptr;
    *graph = Graphs::add(std::make_shared<Graph>(capture::end(*find_stream(stream))));
  });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** dependencies,
                                const CUgraphEdgeData** edges, std::size_t* dependency_count) {
  return driver_call([&] {
    require(dependencies == nullptr && edges == nullptr && dependency_count == nullptr,
            CUDA_ERROR_NOT_SUPPORTED);
    output(status) = capture::status_of(*find_stream(stream), id);
    // Until the capture ends, its id stands for its graph.
    if (graph != nullptr && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
      *graph = reinterpret_cast<CUgraph>(output(id));
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return driver_call([&] {
    capture::require_mode(output(mode));
    std::swap(*mode, capture::thread_mode);
  });
}
