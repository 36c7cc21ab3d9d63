#pragma once

#include "plan/selector.h"
#include "plugin/tuner.h"

namespace tutti::observe {

/// Tutti's algorithms in the terms of NCCL's plugins. On one node, a tree is one shot and a ring is two.
class Advisor {
 public:
  /// `selector` must outlive it. `two_shot_from` is the host path's threshold.
  Advisor(const plugin::Subject& subject, const plan::Selector& selector, std::size_t two_shot_from)
      : ranks_(subject.ranks),
        is_one_node_(subject.nodes == 1),
        selector_(selector),
        two_shot_from_(two_shot_from) {}

  /// Offers `tuner` the shapes that the settings allow, and keeps what can have an effect of its answer.
  Advice advise(plugin::Tuner& tuner, const Call& call) const;

  /// As a plugin::Profiler::AlgorithmOf.
  int algorithm_of(const Call& call) const;

 private:
  plugin::Tuner::Costs costs_on_one_node(const Call& call) const;

  int ranks_;
  bool is_one_node_;
  const plan::Selector& selector_;
  std::size_t two_shot_from_;
};

}  // namespace tutti::observe
