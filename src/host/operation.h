#pragma once

#include <variant>

#include "host/local_copy.h"
#include "host/move.h"
#include "host/one_shot.h"
#include "host/point_to_point.h"
#include "host/scaling.h"
#include "host/single_step.h"
#include "host/two_shot.h"

namespace tutti::host {

/// One call on host memory, from its start to its end. It allocates nothing.
///
/// Making it takes its steps, so a rank's collectives, and its messages to or from any one peer, must be made
/// in the order of the calls and must each be done before the next is advanced.
class Operation {
 public:
  /// `call` must outlive it. A send to oneself has the matching receive's buffer as well as its own.
  Operation(Node& node, const Call& call) : algorithm_(choose(node, call)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  /// Posts a collective's input ahead of its turn, which it may once all those before it have posted theirs.
  /// True when it has.
  bool post(Progress& progress) {
    return std::visit(
        [&](auto& algorithm) {
          if constexpr (requires { algorithm.post(progress); }) return algorithm.post(progress);
          return true;
        },
        algorithm_);
  }

  Progress advance() {
    return std::visit([](auto& algorithm) { return algorithm.advance(); }, algorithm_);
  }

 private:
  using Algorithm = std::variant<SingleStep, Move, OneShot, TwoShot, Send, Receive, LocalCopy, LoneScaledSum>;

  static Algorithm choose(Node& node, const Call& call);

  Algorithm algorithm_;
};

}  // namespace tutti::host
