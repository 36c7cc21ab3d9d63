#pragma once

#include <map>
#include <span>
#include <variant>
#include <vector>

#include "base/call.h"
#include "cuda/engines.h"
#include "cuda/kernels/dock.h"
#include "cuda/module.h"

namespace tutti::cuda {

struct Launch {
  Kernel kernel;
  int blocks;
  /// The stream first waits for this gate of each of `gated_on`.
  Signal gate;
  RankSet gated_on;
  std::variant<CollectiveLaunch, BundleLaunch, TransferLaunch, FerryLaunch, CopyLaunch, ScaleLaunch,
               EngineLaunch>
      parameters;
  /// How often a collective or a bundle is launched. All but the first wait at the gates.
  std::uint32_t stretches = 1;
  /// What the peers must be able to reach for as long as it can run. Some may be null.
  std::vector<std::shared_ptr<const Exposure>> exposures;
};

/// What a rank's launches on one node are planned with.
struct Means {
  const Team& team;
  const plan::DeviceTuning& tuning;
  /// Empty if no buffer can be used in place.
  FindExposure find;
  /// The calls that all ranks have agreed to leave to copy engines.
  std::map<const Call*, Launch> by_engines;
};

inline bool stays_local(const Call& call, int rank, int ranks) {
  return is_point_to_point(call.signature.collective) ? call.peer() == rank : ranks == 1;
}

/// Only a rank knows its factor, and all-to-all in place overwrites blocks that the peers have yet to read.
inline bool must_be_staged(const Call& call) {
  return call.is_scaled() ||
         (call.signature.collective == Collective::all_to_all && call.send == call.receive);
}

/// Adds the copies for the calls that stay local. They come last: with CUDA_LAUNCH_BLOCKING, a launch also
/// waits for the kernels of other ranks in its context, which may be waiting for this rank's next.
void plan_copies(std::span<const Call> calls, int rank, int ranks, std::vector<Launch>& launches);

/// The launches that do one rank's calls on CUDA memory in one group: its collectives in order, then all of
/// its sends and receives. A send to oneself has the matching receive's buffer as well as its own.
std::vector<Launch> plan_launches(std::span<const Call> calls, const Means& means);

/// For the launches whose blocks are not agreed between ranks. A limit of 0 is none.
void limit_blocks(std::span<Launch> launches, int most_blocks);

}  // namespace tutti::cuda
