#pragma once

#include "cuda/submission.h"

namespace tutti::cuda {

/// A submission under the ZERO policy. It first settles with the other ranks which calls go to copy engines.
class EngineSubmission final : public Submission {
 public:
  EngineSubmission(std::span<const Call> calls, Means means, Agenda& agenda, bool own_stream,
                   Footing& footing);

  Progress advance() override;

 private:
  /// False if the rank's buffer is not registered, or cannot be read in place.
  bool propose(const Call& call);

  std::span<const Call> calls_;
  Means means_;
  Agenda& agenda_;
  StreamSubmission streams_;
  /// The calls before this one are settled.
  std::size_t next_ = 0;
  /// Null unless that call has been proposed.
  std::shared_ptr<const Exposure> exposure_;
  bool is_planned_ = false;
};

}  // namespace tutti::cuda
