#pragma once

#include <vector>

#include "cuda/footing.h"
#include "cuda/launches.h"

namespace tutti::cuda {

class StreamSubmission final : public Submission {
 public:
  /// Enters the streams at once. When ranks of one thread share a stream, all have thus entered before any
  /// leaves.
  /// `control` is the rank's own, and may be null if no launch waits for a gate.
  StreamSubmission(std::span<const Call> calls, std::vector<Launch> launches, bool own_stream,
                   Footing& footing, Control* control);

  /// Before the first advance, for launches that were not known at first.
  void assign(std::vector<Launch> launches);

  /// Launches that a failure cut short must still be waited for.
  ~StreamSubmission() override;

  Progress advance() override;

 private:
  /// False while `launch` has more stretches.
  bool issue(Launch& launch);
  void await_gates(const Launch& launch) const;

  CUcontext context_;
  const Module& module_;
  Control* control_;
  StreamOrder& order_;
  int most_blocks_;
  std::vector<Launch> launches_;
  std::size_t next_ = 0;
  std::uint32_t stretch_ = 0;
  std::vector<CUstream> callers_;
  CUstream stream_;
  bool left_ = false;
};

}  // namespace tutti::cuda
