#include "host/one_shot.h"

namespace tutti::host {

OneShot::OneShot(Node& node, const Call& call, const plan::Shape& shape)
    : destination_(call.receive),
      receives_(shape.receivers.contains(node.rank())),
      streaming_(call.bytes() >= node.tuning().streaming_from),
      cut_(cut_input(node, call, shape)),
      outflow_(node, cut_, call, shape.readers_of(node.rank())),
      reducer_(node, cut_, call) {}

Progress OneShot::advance() {
  Progress progress;
  outflow_.advance(progress);
  if (!receives_) {
    if (!reducer_.done()) reducer_.skip();
  } else if (reducer_.step() < outflow_.posted() && reducer_.ready(progress)) {
    // In place, the result replaces a piece that has been posted.
    reducer_.reduce(destination_ + cut_.offset(reducer_.step(), 0), nullptr, streaming_, progress);
  }
  progress.done = outflow_.done() && reducer_.done();
  return progress;
}

}  // namespace tutti::host
