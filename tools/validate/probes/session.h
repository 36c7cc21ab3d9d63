#pragma once

#include "bench/call.h"
#include "validate/probes/probes.h"

namespace tutti::validate {

/// One worker's rank in a communicator of all the trial's workers, through the library under test. All ranks
/// make the same calls. Nothing is cleaned up unless close() is reached.
class Session {
 public:
  /// With buffers of `bytes`.
  Session(const Assignment& assignment, std::size_t bytes);

  bench::Call call_for(bench::Benchmark benchmark, std::size_t bytes) const;

  /// Of one call, as the slowest rank saw it.
  double seconds_of(const bench::Call& call, int iterations);

  /// Of one call, as this rank saw it.
  double seconds_alone(const bench::Call& call, int iterations = 1);

  /// How many elements of this rank's output come out wrong.
  std::uint64_t check(const bench::Call& call);

  /// The longest of the ranks' times. It is also a barrier.
  double longest(double seconds);

  bench::Gpu* gpu() const { return rank_.gpu; }
  int ordinal() const { return ordinal_; }

  void close();

 private:
  const Assignment& assignment_;
  bench::Library library_;
  int ordinal_ = 0;
  /// It is never destroyed: freeing a GPU's memory would wait for a collective that has failed.
  bench::Rank& rank_ = *new bench::Rank;
  std::uint64_t seed_ = 0;
};

}  // namespace tutti::validate
