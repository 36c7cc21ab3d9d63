#include "cuda/stream_order.h"

#include <algorithm>
#include <thread>

#include "base/error.h"

namespace tutti::cuda {

StreamOrder::StreamOrder(CUcontext context, const NodeSettings& settings, const void* communicator)
    : context_(context),
      graphs_mix_(settings.graphs_mix),
      takes_turns_(settings.launch_order_implicit),
      own_stream_(context),
      sequence_(context),
      relay_(context),
      traffic_(Traffic::of(context)) {
  traffic_->add(sequence_, communicator);
}

void StreamOrder::enter(CUstream stream, std::span<const CUstream> callers) {
  track_ = Track::of(callers.front());
  for (CUstream caller : callers.subspan(1)) {
    if (Track::of(caller).graph == track_.graph) continue;
    throw Error(
        ErrorKind::invalid_usage,
        "a communicator's streams in one group must all be captured in the same graph, or none at all");
  }
  for (CUstream caller : callers) {
    if (caller == stream) continue;
    relay_.record(caller);
    relay_.hold_back(stream);
  }
  if (stream != track_.stream) track_ = Track::of(stream);
  sequence_.follow(track_, graphs_mix_);

  if (takes_turns_ && !traffic_->has_company(sequence_)) {
    traffic_->queue(sequence_);
    turn_ = Turn::awaited;
  }
}

bool StreamOrder::take_turn() {
  if (turn_ == Turn::awaited && traffic_->is_first(sequence_)) {
    traffic_->common().follow(track_, graphs_mix_);
    turn_ = Turn::held;
  }
  return turn_ != Turn::awaited;
}

std::unique_lock<std::timed_mutex> StreamOrder::guard_launch() {
  // Some programs make a stream for each call. Forgetting one costs only a lock.
  constexpr std::size_t most_remembered = 256;
  if (used_streams_.size() > most_remembered) used_streams_.clear();
  if (is_capturing() || !used_streams_.insert(track_.id).second) return {};
  return traffic_->exclude_first_launches();
}

void StreamOrder::leave(std::span<const CUstream> callers) {
  if (turn_ != Turn::needless) {
    // Even a failure must let the next communicator go on.
    const std::unique_ptr<const Sequence, std::function<void(const Sequence*)>> place(
        &sequence_, [this](const Sequence* own) { traffic_->leave_queue(*own); });
    if (std::exchange(turn_, Turn::needless) == Turn::held) traffic_->common().extend(track_, graphs_mix_);
  }
  const Event& end = sequence_.extend(track_, graphs_mix_);
  for (CUstream caller : callers) {
    if (caller != track_.stream) end.hold_back(caller);
  }
}

void StreamOrder::keep_with_graph(std::shared_ptr<const void> resource) const {
  using Kept = std::shared_ptr<const void>;
  auto kept = std::make_unique<Kept>(std::move(resource));
  CUuserObject object = nullptr;
  check(driver().cuUserObjectCreate(
            &object, kept.get(), [](void* data) { delete static_cast<Kept*>(data); }, 1,
            CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "tie a registered buffer to a graph");
  std::ignore = kept.release();
  const CUresult retained = driver().cuGraphRetainUserObject(track_.graph, object, 1, 0);
  driver().cuUserObjectRelease(object, 1);
  check(retained, "tie a registered buffer to a graph");
}

void StreamOrder::drain(const std::function<void()>& meanwhile) const {
  using namespace std::chrono_literals;
  const Housekeeping housekeeping(context_);
  for (Duration nap = 20us; !is_idle(); nap = std::min<Duration>(2 * nap, 2ms)) {
    meanwhile();
    std::this_thread::sleep_for(nap);
  }
}

}  // namespace tutti::cuda
