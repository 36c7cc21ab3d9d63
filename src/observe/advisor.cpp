#include "observe/advisor.h"

#include <algorithm>

#include "plan/node.h"

namespace tutti::observe {

plugin::Tuner::Costs Advisor::costs_on_one_node(const Call& call) const {
  const Collective collective = call.signature.collective;
  if (!plan::can_take_two_shots(collective))
    return {.ring = selector_.choose(collective, call.bytes()).seconds};
  // One shot posts the buffer and reads all ranks'. Two shots post it, reduce a slice of each, and collect
  // it.
  const plan::Fabric fabric;
  const double pass = static_cast<double>(call.bytes()) / fabric.node_bandwidth;
  plugin::Tuner::Costs costs;
  if (two_shot_from_ != 0) costs.tree = fabric.node_latency + (1 + ranks_) * pass;
  if (two_shot_from_ != plan::never) costs.ring = 2 * fabric.node_latency + 3 * pass;
  return costs;
}

Advice Advisor::advise(plugin::Tuner& tuner, const Call& call) const {
  const Collective collective = call.signature.collective;
  // NCCL makes the others of messages, and asks no tuner about them.
  if (collective > Collective::all_gather || ranks_ == 1) return {};
  const bool spreads = collective == Collective::all_gather || collective == Collective::reduce_scatter;
  const plugin::Tuner::Costs costs =
      is_one_node_ ? costs_on_one_node(call)
                   : plugin::Tuner::Costs{selector_.predict(plan::Algorithm::tree, collective, call.bytes()),
                                          selector_.predict(plan::Algorithm::ring, collective, call.bytes())};
  Advice advice = tuner.advise(collective, call.bytes() * (spreads ? ranks_ : 1), costs);
  if (is_one_node_ && !plan::can_take_two_shots(collective)) advice.shape = Advice::Shape::none;
  advice.blocks =
      is_one_node_ && is_on_cuda(call) ? std::min<std::uint8_t>(advice.blocks, plan::max_lanes) : 0;
  return advice;
}

int Advisor::algorithm_of(const Call& call) const {
  namespace abi = plugin::abi;
  const Advice::Shape shape = call.advice.shape;
  if (shape != Advice::Shape::none) return shape == Advice::Shape::tree ? abi::tree : abi::ring;
  if (is_one_node_ && !plan::can_take_two_shots(call.signature.collective)) return abi::ring;
  // It is chosen later, by the CUDA path.
  if (is_on_cuda(call)) return -1;
  if (is_one_node_)
    return plan::choose_algorithm(call, ranks_, two_shot_from_) == plan::NodeAlgorithm::one_shot ? abi::tree
                                                                                                 : abi::ring;
  switch (selector_.choose(call.signature.collective, call.bytes()).algorithm) {
    case plan::Algorithm::ring:
      return abi::ring;
    case plan::Algorithm::tree:
      return abi::tree;
    case plan::Algorithm::bruck:
      return abi::pat;
    default:
      return -1;
  }
}

}  // namespace tutti::observe
