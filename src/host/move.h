#pragma once

#include "host/inflow.h"
#include "host/local_copy.h"
#include "host/outflow.h"
#include "plan/shape.h"

namespace tutti::host {

/// Broadcast, all-gather, gather, scatter and all-to-all: senders post, and receivers copy. On a communicator
/// of one rank, every collective is this.
class Move {
 public:
  Move(Node& node, const Call& call) : Move(node, call, plan::shape_of(call.signature, node.ranks())) {}

  bool post(Progress& progress) { return outflow_.post(progress); }
  Progress advance();

 private:
  Move(Node& node, const Call& call, const plan::Shape& shape);

  bool suits_single_copy_;
  /// The blocks that arrive replace those that leave.
  bool overwrites_source_;
  Cut cut_;
  Outflow outflow_;
  LocalCopy own_block_;
  Inflow inflow_;
};

}  // namespace tutti::host
