#pragma once

#include "cuda/launches.h"

namespace tutti::cuda {

/// Turns a group's collectives into launches, in order. Small ones that follow each other share a bundle,
/// unless one needs the result of another, or overwrites its input.
class Collectives {
 public:
  Collectives(const Means& means, std::vector<Launch>& launches)
      : means_(means), team_(means.team), launches_(launches) {}

  void add(const Call& call);
  /// Adds the launch for those that are still held back.
  void flush();

 private:
  using Range = std::span<const std::byte>;

  struct Planned {
    const Call* call;
    Job job;
    /// Empty where the rank has no use for a buffer.
    Range input;
    Range output;
  };

  Planned plan_job(const Call& call) const;
  Launch plan_alone(const Planned& planned) const;
  void expose(const Planned& planned, Launch& launch) const;
  Launch plan_bundle() const;
  RankSet gated_on() const { return team_.gated ? RankSet::all(team_.ranks).without(team_.rank) : RankSet(); }

  const Means& means_;
  const Team& team_;
  std::vector<Launch>& launches_;
  std::vector<Planned> held_;
};

}  // namespace tutti::cuda
