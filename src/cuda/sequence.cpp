#include "cuda/sequence.h"

namespace tutti::cuda {

Track Track::of(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture = 0;
  CUgraph graph = nullptr;
#if CUDA_VERSION >= 13000
  check(driver().cuStreamGetCaptureInfo(stream, &status, &capture, &graph, nullptr, nullptr, nullptr),
        "query stream");
#else
  check(driver().cuStreamGetCaptureInfo(stream, &status, &capture, &graph, nullptr, nullptr), "query stream");
#endif
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
    check(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "use stream");
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) return {stream, capture, graph};
  Track track{stream};
  check(driver().cuStreamGetId(stream, &track.id), "query stream");
  return track;
}

Event::Event(CUcontext context) {
  check(driver().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "create an event");
  release_ = Release(context, driver().cuEventDestroy, event_);
}

void Event::record(CUstream stream, unsigned flags) const {
  check(driver().cuEventRecordWithFlags(event_, stream, flags), "record an event on stream");
}

void Event::hold_back(CUstream stream, unsigned flags) const {
  check(driver().cuStreamWaitEvent(stream, event_, flags), "make stream wait for an event");
}

void Sequence::follow(const Track& track, bool graphs_mix) const {
  if (track.graph == nullptr) {
    if (has_graphs_ || (latest_stream_ && *latest_stream_ != track.id)) latest_.hold_back(track.stream);
  } else if (latest_capture_ == track.id) {
    // A capture keeps a wait that changes nothing out of its graph.
    captured_.hold_back(track.stream);
  } else if (graphs_mix) {
    latest_.hold_back(track.stream, CU_EVENT_WAIT_EXTERNAL);
  }
}

const Event& Sequence::extend(const Track& track, bool graphs_mix) {
  const bool captures = track.graph != nullptr;
  if (captures && graphs_mix) {
    latest_.record(track.stream, CU_EVENT_RECORD_EXTERNAL);
    has_graphs_ = true;
  }
  const Event& end = captures ? captured_ : latest_;
  end.record(track.stream);
  (captures ? latest_capture_ : latest_stream_) = track.id;
  return end;
}

}  // namespace tutti::cuda
