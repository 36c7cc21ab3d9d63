#include "comm/courier.h"

#include <deque>

#include "base/text.h"
#include "base/thread.h"
#include "comm/engine.h"

namespace tutti::comm {

using namespace std::chrono_literals;

/// One call. Each segment of a collective is a collective of its own, and those of a message follow one
/// header. A message that goes in place is one segment.
class Courier::LegTask final : public Task {
 public:
  LegTask(Courier& courier, const cuda::Order& order, int index)
      : courier_(courier),
        order_(order),
        index_(index),
        leg_(order.legs[index]),
        call_{.signature = cuda::signature_of(leg_.mark), .factor = order.factor},
        owes_route_(order.asks_route(index)) {
    call_.number = ++courier.numbers_[queue_of(call_)];
    call_.signature.sequence = static_cast<std::uint32_t>(call_.number);
    health = &courier.health_;
    mesh = &courier.side_.mesh;
    call = call_.name();
    side = Memory::cuda;
    if (is_point_to_point(call_.signature.collective)) {
      passage_.emplace(host::passage_for(*mesh, call_.signature));
      passage_->begin_message(host::senders_signature(*mesh, call_.signature));
    } else {
      if (courier.observer_ != nullptr) call_.advice = courier.observer_->advise(call_);
      health->record_run(call_);
      signature = &call_.signature;
    }
  }

  int queue() const { return queue_of(call_); }

  Progress advance() override {
    if (courier_.ending_) {
      throw Error(ErrorKind::remote,
                  text("{} destroyed its communicator under a running graph", health->describe_self()));
    }
    if (courier_.observer_ != nullptr && began_at_ == 0) began_at_ = courier_.observer_->begin(call_);
    if (owes_route_) return choose_route();
    const std::uint64_t stamp = order_.base + segment_ + 1;
    if (!under_way_) {
      if (!courier_.berth_.is_loaded(index_, order_.lanes, stamp)) return {};
      begin_segment();
    }
    Progress progress = passage_ ? passage_->finish() : run_->advance();
    under_way_ = !progress.done;
    if (under_way_) return progress;
    // Before the kernel can end, and with it the program.
    if (began_at_ != 0 && segment_ + 1 == segments()) courier_.observer_->end(call_, began_at_);
    courier_.berth_.mark_served(index_, stamp);
    return {.done = ++segment_ == segments(), .moved = true};
  }

 private:
  const std::byte* buffer() const { return leg_.source != nullptr ? leg_.source : leg_.destination; }
  std::uint64_t segments() const { return home_ ? 1 : leg_.segments(); }

  /// It is chosen as late as this because a buffer may be deregistered between a launch and its run. Only
  /// what is lent can be received in place.
  Progress choose_route() {
    Progress progress;
    transport::Hold home = passage_->connection().home_of({buffer(), leg_.block_bytes()});
    if (home && leg_.destination != nullptr) {
      if (!passage_->is_idle() && !passage_->advance(progress)) return progress;
      const std::optional<std::size_t> loan = passage_->connection().loan_ahead(progress);
      if (!loan) return progress;
      if (*loan == 0) home.reset();
    }
    home_ = std::move(home);
    owes_route_ = false;
    courier_.berth_.set_route(index_, order_.base, home_ != nullptr);
    return {.moved = true};
  }

  void begin_segment() {
    if (home_) return passage_->add(buffer(), leg_.block_bytes(), home_);
    std::byte* staging = courier_.berth_.staging();
    Call part = call_;
    part.signature.count = leg_.length(segment_) / size_of(part.signature.type);
    if (leg_.source != nullptr) part.send = staging + leg_.outward_slot(segment_);
    if (leg_.destination != nullptr) part.receive = staging + leg_.inward_slot(segment_);
    if (passage_) {
      passage_->add(part.send != nullptr ? part.send : part.receive, part.bytes());
    } else {
      run_ = &courier_.side_.executor.start(part, call_.signature);
    }
  }

  Courier& courier_;
  const cuda::Order& order_;
  int index_;
  const cuda::Leg& leg_;
  Call call_;
  bool owes_route_;
  /// Null unless the message goes in place.
  transport::Hold home_;

  std::uint64_t began_at_ = 0;
  std::uint64_t segment_ = 0;
  bool under_way_ = false;
  std::optional<host::Passage> passage_;
  host::PlanRun* run_ = nullptr;
};

Courier::Courier(const cuda::Berth& berth, Network::Side& side, health::Health& health,
                 observe::Observer* observer)
    : berth_(berth),
      side_(side),
      health_(health),
      observer_(observer),
      thread_(start_thread("tutti-courier", [this] { work(); })) {}

Courier::~Courier() {
  ending_ = true;
  berth_.bell().ring();
  thread_.join();
}

void Courier::work() {
  try {
    while (await_order()) serve_order();
  } catch (const std::exception& error) {
    // The engine has made a better verdict of whatever it met.
    health_.condemn(Error(ErrorKind::system, error.what()));
  }
  berth_.stop_kernels();
}

/// A kernel cannot wake a thread, so this polls for as long as one may come. A graph's may never, so after a
/// long time the looks grow rare.
bool Courier::await_order() {
  const Clock::time_point start = Clock::now();
  while (berth_.latest_order() == last_order_) {
    if (ending_ || health_.failed()) return false;
    if (const Duration waited = Clock::now() - start; waited < 1ms) {
      std::this_thread::yield();
    } else if (berth_.launches() > orders_) {
      std::this_thread::sleep_for(std::min<Duration>(waited / 16, 200us));
    } else {
      berth_.bell().arm();
      const Duration nap = berth_.has_graphs() ? std::clamp<Duration>(waited / 256, 50us, 20ms) : 100ms;
      if (!ending_ && berth_.launches() <= orders_) berth_.bell().sleep(nap);
    }
  }
  return !health_.failed();
}

void Courier::serve_order() {
  // The next kernel overwrites the order as soon as this one's last segment is served.
  const cuda::Order order = berth_.order();
  last_order_ = order.base + 1;
  // A replay is not announced.
  orders_ = std::min(orders_ + 1, berth_.launches());
  std::deque<LegTask> tasks;
  std::vector<Task*> heads;
  Queues<int> queues(heads);
  for (int index = 0; index < order.leg_count; ++index) {
    LegTask& task = tasks.emplace_back(*this, order, index);
    queues.add(task, task.queue());
  }
  Engine(heads).run();
}

}  // namespace tutti::comm
