#include "cuda/orders.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "plan/shape.h"

namespace tutti::cuda {
namespace {

/// All ranks cut a collective alike, so room is kept for a buffer that only the root has.
Leg leg_for(const Call& call, int ranks, std::size_t offset, std::size_t room) {
  const Signature& signature = call.signature;
  const plan::Role role = plan::role_of(signature, signature.root);
  const std::uint32_t source_blocks = role.sends ? (role.send_blocks ? ranks : 1) : 0;
  const std::uint32_t destination_blocks = role.receives ? (role.receive_blocks ? ranks : 1) : 0;
  const std::size_t segment = round_down(room / 2 / (source_blocks + destination_blocks), 16);
  if (segment == 0)
    throw Error(ErrorKind::invalid_usage, "this collective on CUDA memory takes at most 65,536 ranks");
  return {mark_of(signature),
          call.send,
          call.receive,
          source_blocks,
          destination_blocks,
          static_cast<std::uint32_t>(segment),
          static_cast<std::uint32_t>(offset)};
}

Launch launch_for(std::span<const Call* const> calls, int ranks, FerryLaunch ferry) {
  const std::size_t room = round_down(dock_staging_bytes / calls.size(), line_pair);
  std::size_t most_bytes = 0;
  for (const Call* call : calls) {
    const int index = ferry.order.leg_count++;
    const Leg& leg = ferry.order.legs[index] = leg_for(*call, ranks, index * room, room);
    most_bytes = std::max(most_bytes, leg.length(0) * std::max(leg.source_blocks, leg.destination_blocks));
  }
  if (!is_point_to_point(calls.front()->signature.collective)) ferry.order.routed_from = 0;
  ferry.order.factor = calls.front()->factor;
  ferry.order.lanes =
      static_cast<int>(std::min<std::size_t>(divide_up(most_bytes, FerryLaunch::piece), ferry_lanes));
  return {Kernel::tutti_ferry, ferry.order.lanes, {}, {}, ferry};
}

}  // namespace

std::vector<Launch> plan_orders(std::span<const Call> calls, int rank, int ranks,
                                const FerryLaunch& pattern) {
  std::vector<Launch> launches;
  // More messages than an order holds go in several. A message has the same turn at both of its ends: its
  // number between the two, and then how far ahead its receiver is. So ranks that go by turns cannot
  // deadlock.
  std::map<std::pair<int, int>, std::vector<const Call*>> turns;
  std::map<int, int> numbers;
  for (const Call& call : calls) {
    if (!is_on_cuda(call) || stays_local(call, rank, ranks)) continue;
    const bool sends = call.signature.collective == Collective::send;
    if (!is_point_to_point(call.signature.collective)) {
      launches.push_back(launch_for(std::array{&call}, ranks, pattern));
    } else {
      const int distance = ((sends ? call.peer() - rank : rank - call.peer()) + ranks) % ranks;
      turns[{numbers[queue_of(call)]++, distance}].push_back(&call);
    }
  }

  std::vector<const Call*> messages;
  for (const auto& [turn, of_turn] : turns) {
    if (messages.size() + of_turn.size() > Order::capacity) {
      launches.push_back(launch_for(std::exchange(messages, {}), ranks, pattern));
    }
    messages.insert(messages.end(), of_turn.begin(), of_turn.end());
  }
  if (!messages.empty()) launches.push_back(launch_for(messages, ranks, pattern));
  plan_copies(calls, rank, ranks, launches);
  return launches;
}

}  // namespace tutti::cuda
