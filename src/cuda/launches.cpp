#include "cuda/launches.h"

#include <algorithm>

#include "cuda/collectives.h"
#include "cuda/transfers.h"

namespace tutti::cuda {

void plan_copies(std::span<const Call> calls, int rank, int ranks, std::vector<Launch>& launches) {
  constexpr std::size_t most_blocks = 256;
  for (const Call& call : calls) {
    if (!is_on_cuda(call) || !stays_local(call, rank, ranks)) continue;
    if (call.signature.collective == Collective::receive) continue;
    const auto blocks = static_cast<int>(std::min(divide_up(call.bytes(), CopyLaunch::piece), most_blocks));
    const CopyLaunch copy{call.receive, call.send, call.bytes()};
    if (call.is_scaled()) {
      launches.push_back(
          {Kernel::tutti_scale, blocks, {}, {}, ScaleLaunch{copy, call.factor, call.signature.type}});
    } else if (call.send != call.receive) {
      launches.push_back({Kernel::tutti_copy, blocks, {}, {}, copy});
    }
  }
}

void limit_blocks(std::span<Launch> launches, int most_blocks) {
  for (Launch& launch : launches) {
    if (most_blocks <= 0 || launch.blocks <= most_blocks) continue;
    launch.blocks = most_blocks;
    if (auto* ferry = std::get_if<FerryLaunch>(&launch.parameters)) ferry->order.lanes = most_blocks;
  }
}

std::vector<Launch> plan_launches(std::span<const Call> calls, const Means& means) {
  const Team& team = means.team;
  std::vector<Launch> launches;
  Collectives collectives(means, launches);
  Transfers transfers(means);
  for (const Call& call : calls) {
    if (!is_on_cuda(call) || stays_local(call, team.rank, team.ranks)) continue;
    if (is_point_to_point(call.signature.collective)) {
      transfers.add(call);
    } else if (const auto found = means.by_engines.find(&call); found != means.by_engines.end()) {
      collectives.flush();
      launches.push_back(found->second);
    } else {
      collectives.add(call);
    }
  }
  collectives.flush();
  transfers.plan(launches);
  plan_copies(calls, team.rank, team.ranks, launches);
  return launches;
}

}  // namespace tutti::cuda
