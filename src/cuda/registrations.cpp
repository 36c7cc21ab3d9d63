#include "cuda/registrations.h"

#include "base/thread.h"

namespace tutti::cuda {

Registrations::Registrations(const Footing& footing, Gpu gpu, Setup& setup)
    : footing_(footing),
      imports_(footing, gpu, setup.offers(), setup.take_listener()),
      exports_(footing, gpu, setup.offers(), wakeup_) {
  thread_ = start_thread("tutti-buffers", [this] { serve(); });
}

Registrations::~Registrations() {
  ending_ = true;
  wakeup_->raise();
  thread_.join();
}

void Registrations::serve() {
  using namespace std::chrono_literals;
  const Housekeeping housekeeping(footing_.context);
  try {
    for (Duration nap = 1h;;) {
      Interests interests{wakeup_->interest()};
      imports_.add_interests(interests);
      exports_.add_interests(interests);
      await_any(interests, nap);
      wakeup_->clear();
      if (ending_) return;
      nap = exports_.serve() ? 5ms : Duration(1h);
      imports_.serve();
    }
  } catch (const std::exception& error) {
    footing_.membership.health.condemn(
        Error(ErrorKind::system, text("{} could not share a registered buffer: {}",
                                      footing_.membership.health.describe_self(), error.what())));
  }
}

std::shared_ptr<Exposure> Registrations::add(void* data, std::size_t bytes, bool is_window) {
  const Housekeeping housekeeping(footing_.context);
  if (footing_.order.traffic().may_wait_for_gpu()) imports_.close_handles();
  return exports_.add(data, bytes, is_window);
}

Progress Registrations::locate(const Exposure& own, tuttiDeviceWindow_t& window) {
  const Membership& membership = footing_.membership;
  RankSet awaited;
  std::vector<std::shared_ptr<void>> mappings;
  window.bytes = own.bytes;
  for (int rank = 0; rank < membership.ranks; ++rank) {
    const std::optional<Imports::View> view = rank == membership.rank
                                                  ? Imports::View{own.addresses[rank], own.bytes}
                                                  : imports_.find_window(rank, own.window);
    if (!view) {
      awaited.add(rank);
      continue;
    }
    if (view->data == nullptr) {
      throw Error(ErrorKind::invalid_usage,
                  text("window #{} of {} has been deregistered, or is not device memory that GPUs can share; "
                       "take it from ncclMemAlloc",
                       own.window, membership.health.describe(rank)));
    }
    window.buffers[rank] = view->data;
    window.bytes = std::min(window.bytes, view->bytes);
    mappings.push_back(view->mapping);
  }
  if (!awaited.empty()) return {.awaited = awaited};
  for (std::shared_ptr<void>& mapping : mappings) exports_.attach(own, std::move(mapping));
  return {.done = true};
}

}  // namespace tutti::cuda
