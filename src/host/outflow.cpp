#include "host/outflow.h"

#include "host/copy.h"
#include "host/scaling.h"

namespace tutti::host {

inline void Outflow::stage(std::byte* place, std::uint64_t step, int block) const {
  const std::byte* source = call_.send + cut_.offset(step, block);
  const std::size_t bytes = cut_.length(step, block);
  if (call_.is_scaled()) {
    copy_scaled(call_, place, source, bytes);
  } else {
    copy(place, source, bytes, node_.stores_to_post(bytes, cut_.on_trays));
  }
}

void Outflow::post_pieces(Progress& progress) {
  const std::uint64_t step = posted_;
  std::byte* post = cut_.reserve(step, progress);
  if (post == nullptr) return;

  for (const int reader : readers_) {
    stage(cut_.place(post, step, node_.rank(), reader), step, cut_.personal ? reader : 0);
    if (!cut_.personal) break;
  }
  cut_.publish(step, call_.signature);
  ++posted_;
  progress.moved = true;
}

void Outflow::post_reference(Progress& progress) {
  if (!cut_.bus.outbox.publish_reference(cut_.first_step, call_.signature, call_.send, progress)) return;
  posted_ = cut_.steps;
  progress.moved = true;
}

void Outflow::await_readers(Progress& progress) {
  readers_ = cut_.bus.outbox.behind(cut_.first_step + cut_.steps, readers_);
  progress.awaited |= readers_;
  by_reference_ = !readers_.empty();
}

}  // namespace tutti::host
