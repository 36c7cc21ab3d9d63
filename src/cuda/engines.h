#pragma once

#include <vector>

#include "cuda/agenda.h"
#include "cuda/module.h"

namespace tutti::cuda {

/// A collective that has no kernel. Each receiver's stream copies from the senders' buffers, between waits on
/// latches.
struct EngineLaunch {
  struct Copy {
    std::byte* to;
    const std::byte* from;
  };

  Team team;
  Mark mark;
  CallName call;
  std::size_t bytes;
  std::vector<Copy> copies;
  /// The other ranks that it reads from, and those that read from it.
  RankSet sources;
  RankSet readers;
};

constexpr bool suits_engines(Collective collective) {
  return collective >= Collective::all_gather && collective <= Collective::all_to_all;
}

/// For a call that `agenda` has just accepted.
EngineLaunch plan_engines(const Call& call, const Team& team, const Agenda& agenda);

/// The context must be current. `module` is used only if calls are timed.
void issue(const EngineLaunch& launch, const Module& module, CUstream stream);

}  // namespace tutti::cuda
