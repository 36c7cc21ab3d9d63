#pragma once

#include "host/outflow.h"
#include "host/reducer.h"
#include "plan/shape.h"

namespace tutti::host {

/// All-reduce, reduce and reduce-scatter in one exchange: every rank posts its input, and each receiver
/// reduces all that it needs.
class OneShot {
 public:
  OneShot(Node& node, const Call& call) : OneShot(node, call, plan::shape_of(call.signature, node.ranks())) {}

  bool post(Progress& progress) { return outflow_.post(progress); }
  Progress advance();

 private:
  OneShot(Node& node, const Call& call, const plan::Shape& shape);

  std::byte* destination_;
  bool receives_;
  bool streaming_;
  Cut cut_;
  Outflow outflow_;
  Reducer reducer_;
};

}  // namespace tutti::host
