#include "host/move.h"

namespace tutti::host {
namespace {

Stores stores_for(const Node& node, const Call& call, const plan::Shape& shape) {
  return node.stores_to_deliver(call.bytes(), call.bytes() * (shape.receive_blocks ? node.ranks() : 1));
}

Outflow make_outflow(Node& node, const Cut& cut, const Call& call, const plan::Shape& shape, bool may_refer) {
  const RankSet readers = shape.readers_of(node.rank());
  return {node, cut, call, readers, may_refer && !readers.empty() && node.can_be_read_by(readers)};
}

LocalCopy make_own_block(const Node& node, const Cut& cut, const Call& call, const plan::Shape& shape) {
  if (!(shape.senders & shape.receivers).contains(node.rank()))
    return {nullptr, nullptr, 0, 0, Stores::plain};
  const std::size_t own = node.rank() * call.bytes();
  return {call.receive + (shape.receive_blocks ? own : 0), call.send + (shape.send_blocks ? own : 0),
          call.bytes(), cut.piece, stores_for(node, call, shape)};
}

}  // namespace

Move::Move(Node& node, const Call& call, const plan::Shape& shape)
    : suits_single_copy_(node.tuning().suits_single_copy(shape, call.bytes())),
      overwrites_source_(shape.send_blocks && call.send == call.receive),
      // A writer that posts a reference would leave its trays out, and each chooses for itself.
      cut_(cut_input(node, call, shape, /*may_use_trays=*/!suits_single_copy_)),
      outflow_(make_outflow(node, cut_, call, shape, suits_single_copy_ && !overwrites_source_)),
      own_block_(make_own_block(node, cut_, call, shape)),
      inflow_(node, cut_, call.signature, call.receive, shape.receive_blocks, shape.writers_to(node.rank()),
              stores_for(node, call, shape)) {}

Progress Move::advance() {
  Progress progress;
  outflow_.advance(progress);
  // Following the posts, the copy finds its source in the cache.
  own_block_.advance(progress, outflow_.posted() * cut_.piece);
  inflow_.advance(progress, overwrites_source_ ? outflow_.posted() : cut_.steps);
  progress.done = outflow_.done() && own_block_.done() && inflow_.done();
  return progress;
}

}  // namespace tutti::host
