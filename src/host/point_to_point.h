#pragma once

#include "host/inflow.h"
#include "host/outflow.h"

namespace tutti::host {

/// Done when the message is in the ring, or when the peer has read it from this rank's memory.
class Send {
 public:
  Send(Node& node, const Call& call)
      : cut_(node.link_to(call.peer()), node.ranks(), {}, call.bytes(), node.tuning().peer_piece),
        outflow_(node, cut_, call, RankSet::only(call.peer()),
                 call.bytes() >= node.tuning().peer_single_copy_from &&
                     node.can_be_read_by(RankSet::only(call.peer()))) {}

  Progress advance() {
    Progress progress;
    outflow_.advance(progress);
    progress.done = outflow_.done();
    return progress;
  }

 private:
  Cut cut_;
  Outflow outflow_;
};

class Receive {
 public:
  Receive(Node& node, const Call& call)
      : expected_(matching_send(call.signature, node.rank())),
        cut_(node.link_from(call.peer()), node.ranks(), {}, call.bytes(), node.tuning().peer_piece),
        inflow_(node, cut_, expected_, call.receive, /*block_for_each=*/false, RankSet::only(call.peer()),
                node.stores_to_deliver(call.bytes(), call.bytes())) {}

  Progress advance() {
    Progress progress;
    inflow_.advance(progress);
    progress.done = inflow_.done();
    return progress;
  }

 private:
  Signature expected_;
  Cut cut_;
  Inflow inflow_;
};

}  // namespace tutti::host
