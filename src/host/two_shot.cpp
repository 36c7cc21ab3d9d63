#include "host/two_shot.h"

#include "host/copy.h"

namespace tutti::host {
namespace {

Cut cut_into_slices(Bus& bus, const Node& node, Pattern pattern, std::size_t bytes) {
  const std::size_t slice = round_up(divide_up(bytes, node.ranks()), cache_line);
  return {bus, node.ranks(), pattern, slice, node.tuning().personal_piece, bytes};
}

}  // namespace

TwoShot::TwoShot(Node& node, const Call& call)
    : node_(node),
      call_(call),
      rank_(node.rank()),
      shape_(plan::shape_of(call.signature, node.ranks())),
      streaming_(call.bytes() >= node.tuning().streaming_from),
      inputs_(cut_into_slices(node.inputs(), node, {.personal = true, .mutual = true}, call.bytes())),
      results_(cut_into_slices(node.results(), node, {.mutual = shape_.senders == shape_.receivers},
                               call.bytes())),
      outflow_(node, inputs_, call, node.others()),
      reducer_(node, inputs_, call),
      inflow_(node, results_, call.signature, call.receive, /*block_for_each=*/true, shape_.writers_to(rank_),
              node.stores_to_deliver(results_.block, call.bytes())) {
  node.prepare_for(call.bytes());
}

Progress TwoShot::advance() {
  Progress progress;
  outflow_.advance(progress);
  if (!reducer_.done() && reducer_.ready(progress)) reduce_and_post(progress);
  // In place is safe: another rank's result comes only after it has had the piece that the result replaces.
  inflow_.advance(progress);
  progress.done = outflow_.done() && reducer_.done() && inflow_.done();
  return progress;
}

void TwoShot::reduce_and_post(Progress& progress) {
  const std::uint64_t step = reducer_.step();
  std::byte* own = shape_.receivers.contains(rank_) ? call_.receive + inputs_.offset(step, rank_) : nullptr;
  if (shape_.readers_of(rank_).empty()) {
    reducer_.reduce(own, nullptr, streaming_, progress);
    return;
  }

  const std::size_t bytes = reducer_.length();
  std::byte* post = results_.reserve(step, progress);
  if (post == nullptr) return;
  post = results_.place(post, step, rank_, node_.others().first());
  // The kernels have only plain stores, which suit memory that is this core's already.
  const Stores stores = results_.on_trays ? Stores::plain : node_.stores_to_post(bytes, /*on_trays=*/false);
  std::byte* result = stores == Stores::string ? node_.result_piece() : post;
  if (own != nullptr) {
    reducer_.reduce(own, result, streaming_, progress);
  } else {
    reducer_.reduce(result, nullptr, false, progress);
  }
  if (result != post) copy(post, result, bytes, stores);
  results_.publish(step, call_.signature);
}

}  // namespace tutti::host
