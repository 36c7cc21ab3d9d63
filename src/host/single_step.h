#pragma once

#include <array>

#include "host/cut.h"

namespace tutti::host {

/// A collective so short that it is one post. It does what a Move or a OneShot would, and peers cannot tell
/// the difference. Having no stages to set up and keep in step, it takes a third of the instructions.
class SingleStep {
 public:
  static bool takes(const Node& node, const Call& call) {
    const plan::HostTuning& tuning = node.tuning();
    return call.bytes() <= plan::shortest_piece && call.bytes() < tuning.single_copy_from &&
           !call.is_scaled() && node.ranks() > 1 && !is_point_to_point(call.signature.collective) &&
           plan::choose_algorithm(call, node.ranks(), tuning.two_shot_from) != plan::NodeAlgorithm::two_shot;
  }

  SingleStep(Node& node, const Call& call);

  bool post(Progress& progress);
  /// If it throws, it has changed nothing that would keep it from throwing the same again.
  Progress advance();

 private:
  void keep_own_block();
  void take(int writer, const std::byte* block);
  void reduce();

  Node& node_;
  const Call& call_;
  plan::Shape shape_;
  Cut cut_;
  bool is_posted_ = false;
  bool has_own_block_ = false;
  RankSet pending_;
  std::array<const std::byte*, max_node_ranks> sources_;
};

}  // namespace tutti::host
