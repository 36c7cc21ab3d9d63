#include "host/single_step.h"

namespace tutti::host {

[[gnu::flatten]] SingleStep::SingleStep(Node& node, const Call& call)
    : node_(node),
      call_(call),
      shape_(plan::shape_of(call.signature, node.ranks())),
      cut_(cut_input(node, call, shape_)),
      pending_(shape_.writers_to(node.rank())) {}

[[gnu::flatten]] bool SingleStep::post(Progress& progress) {
  if (is_posted_) return true;
  if (const RankSet readers = shape_.readers_of(node_.rank()); !readers.empty()) {
    std::byte* post = cut_.reserve(0, progress);
    if (post == nullptr) return false;
    const Stores stores = node_.stores_to_post(cut_.block, cut_.on_trays);
    for (const int reader : readers) {
      copy(cut_.place(post, 0, node_.rank(), reader), call_.send + (cut_.personal ? reader * cut_.block : 0),
           cut_.block, stores);
      if (!cut_.personal) break;
    }
    cut_.publish(0, call_.signature);
    progress.moved = true;
  }
  return is_posted_ = true;
}

[[gnu::flatten]] Progress SingleStep::advance() {
  Progress progress;
  // In place, what comes replaces what has been posted.
  if (!post(progress)) return progress;
  if (!std::exchange(has_own_block_, true)) keep_own_block();
  for (const int writer : pending_) {
    const shm::Slot* slot = node_.find(cut_.bus, writer, cut_.first_step, call_.signature);
    if (slot == nullptr) continue;
    take(writer, cut_.place(cut_.bus.rings[writer].data_of(*slot), 0, writer, node_.rank()));
    pending_ = pending_.without(writer);
  }
  progress.awaited = pending_;
  if (!pending_.empty()) return progress;
  if (reduces(call_.signature.collective) && shape_.receivers.contains(node_.rank())) reduce();
  cut_.release(1);
  return {.done = true, .moved = true};
}

inline void SingleStep::keep_own_block() {
  if ((shape_.senders & shape_.receivers).contains(node_.rank()))
    take(node_.rank(), call_.send + (cut_.personal ? node_.rank() * cut_.block : 0));
}

inline void SingleStep::take(int writer, const std::byte* block) {
  if (reduces(call_.signature.collective)) {
    sources_[writer] = block;
    if (cut_.block > cache_line) prefetch_start_of(block, cut_.block);
    return;
  }
  std::byte* place = call_.receive + (shape_.receive_blocks ? writer * cut_.block : 0);
  if (place != block) copy(place, block, cut_.block);
}

inline void SingleStep::reduce() {
  node_.kernel_for(call_.signature)({.sources = std::span(sources_).first(node_.ranks()),
                                     .destination = call_.receive,
                                     .count = call_.signature.count});
}

}  // namespace tutti::host
