#pragma once

#include "host/inflow.h"
#include "host/outflow.h"
#include "host/reducer.h"

namespace tutti::host {

/// All-reduce and reduce in two exchanges. The buffer has a slice for each rank; that rank reduces it and
/// posts the result, and the receivers copy the results. The three stages run side by side, a few pieces
/// apart, so the data between them stays in the caches.
class TwoShot {
 public:
  TwoShot(Node& node, const Call& call);

  bool post(Progress& progress) { return outflow_.post(progress); }
  Progress advance();

 private:
  void reduce_and_post(Progress& progress);

  Node& node_;
  const Call& call_;
  int rank_;
  plan::Shape shape_;
  bool streaming_;
  Cut inputs_;
  Cut results_;
  Outflow outflow_;
  Reducer reducer_;
  Inflow inflow_;
};

}  // namespace tutti::host
