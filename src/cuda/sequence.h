#pragma once

#include <optional>

#include "cuda/context.h"

namespace tutti::cuda {

/// A stream, as it is while some launches go on it.
struct Track {
  /// The context must be current.
  static Track of(CUstream stream);

  CUstream stream;
  /// Unlike handles, ids are never used again. A stream that is being captured is known by the capture's.
  unsigned long long id = 0;
  /// Null unless it is being captured.
  CUgraph graph = nullptr;
};

/// An event that is freed with its owner.
class Event {
 public:
  explicit Event(CUcontext context);

  void record(CUstream stream, unsigned flags = CU_EVENT_RECORD_DEFAULT) const;
  void hold_back(CUstream stream, unsigned flags = CU_EVENT_WAIT_DEFAULT) const;
  CUresult state() const { return driver().cuEventQuery(event_); }
  bool is_pending() const { return state() == CUDA_ERROR_NOT_READY; }

 private:
  CUevent event_ = nullptr;
  Release release_;
};

/// Puts launches one after another, whichever streams they are on. With `graphs_mix`, that includes the
/// replays of graphs. The context must be current for every function.
class Sequence {
 public:
  explicit Sequence(CUcontext context) : latest_(context), captured_(context) {}

  /// Makes the stream wait for the launches so far.
  void follow(const Track& track, bool graphs_mix) const;
  /// Adds what is on the stream, and gives the event that marks its end.
  const Event& extend(const Track& track, bool graphs_mix);

  /// Any thread may call this.
  bool is_finished() const { return !latest_.is_pending(); }

 private:
  /// A graph waits for it, and records it again, through nodes that act when it is launched.
  Event latest_;
  /// Orders the launches inside one capture.
  Event captured_;
  /// What each was last recorded in.
  std::optional<unsigned long long> latest_stream_;
  std::optional<unsigned long long> latest_capture_;
  /// A replay may have recorded `latest_`, on any stream.
  bool has_graphs_ = false;
};

}  // namespace tutti::cuda
