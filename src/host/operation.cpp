#include "host/operation.h"

namespace tutti::host {

// The stages of an algorithm refer to each other, so it is made in its final place.
Operation::Algorithm Operation::choose(Node& node, const Call& call) {
  if (SingleStep::takes(node, call)) return Algorithm(std::in_place_type<SingleStep>, node, call);
  if (is_point_to_point(call.signature.collective)) {
    if (call.peer() == node.rank()) {
      return Algorithm(std::in_place_type<LocalCopy>, call.receive, call.send, call.bytes(),
                       node.tuning().common_piece, node.stores_to_deliver(call.bytes(), call.bytes()));
    }
    if (call.signature.collective == Collective::send) return Algorithm(std::in_place_type<Send>, node, call);
    return Algorithm(std::in_place_type<Receive>, node, call);
  }
  switch (plan::choose_algorithm(call, node.ranks(), node.tuning().two_shot_from)) {
    case plan::NodeAlgorithm::one_shot:
      return Algorithm(std::in_place_type<OneShot>, node, call);
    case plan::NodeAlgorithm::two_shot:
      return Algorithm(std::in_place_type<TwoShot>, node, call);
    default:
      if (call.is_scaled()) return Algorithm(std::in_place_type<LoneScaledSum>, call);
      return Algorithm(std::in_place_type<Move>, node, call);
  }
}

}  // namespace tutti::host
