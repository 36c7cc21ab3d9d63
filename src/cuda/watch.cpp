#include "cuda/watch.h"

#include <atomic>
#include <bit>

#include "base/thread.h"
#include "cuda/berth.h"
#include "plan/node.h"

namespace tutti::cuda {
namespace {

using namespace std::chrono_literals;

constexpr Duration watch_period = 50ms;

template <typename Word>
Word load(Word& word) {
  return std::atomic_ref(word).load();
}

/// The advice that would lead to a collective's method.
Advice method_of(const Mark& mark) {
  const Advice::Shape shape = (mark.kind & Mark::two_shots) != 0 ? Advice::Shape::ring : Advice::Shape::tree;
  return {plan::can_take_two_shots(mark.collective()) ? shape : Advice::Shape::none,
          static_cast<std::uint8_t>((mark.kind % Mark::two_shots >> Mark::method_shift) + 1)};
}

/// The ledger would not do instead: the host may be far ahead of its kernels, and a graph replays old calls.
Signature signature_in(Mark& posted) {
  const Mark mark{load(posted.count), load(posted.kind)};
  Signature signature = signature_of(mark);
  if (!is_point_to_point(signature.collective)) signature.history = health::bits_of(method_of(mark));
  return signature;
}

}  // namespace

Watch::Watch(Control* controls, health::Health& health, int ranks)
    : controls_(controls, ranks),
      control_(controls[health.rank()]),
      health_(health),
      peers_(RankSet::all(ranks).without(health.rank())) {
  thread_ = start_thread("tutti-watch", [this] { keep_watch(); });
}

Watch::~Watch() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  thread_.join();
  stop_kernels();
}

void Watch::keep_watch() {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, watch_period, [this] { return ending_; })) {
    try {
      look();
    } catch (const std::exception& error) {
      health_.condemn(Error(ErrorKind::system, error.what()));
    }
    inform_kernels();
  }
}

void Watch::look() {
  health::WaitSlot& slot = health_.wait_slot(Memory::cuda);
  if (health_.failed()) {
    // This prints the last calls, even if the program never asks.
    health_.failure();
    return slot.clear();
  }
  if (health_.rank() == 0) copy_delays();
  const health::Wait wait = read_waits();
  wait.awaited.empty() ? slot.clear() : slot.post(wait);
  if (wait.awaited.empty()) stall_ = {};

  collect_faults();
  health_.probe_node();
  try {
    health_.check_for_deaths();
    stall_.review_length(health_, wait);
  } catch (const health::Symptom& symptom) {
    health_.complain(symptom.complaint(), wait.call);
  }
  health_.deliberate();
}

health::Wait Watch::read_waits() {
  const Clock::time_point now = Clock::now();
  const bool was_stopped = now - std::exchange(last_look_, now) > health::longest_gap;
  health::Wait wait;
  for (int signal = 0; signal < signal_count; ++signal) {
    for (const int peer : peers_) {
      std::uint64_t word = load(control_.waits[signal][peer]);
      if (word == 0) continue;
      if ((word & Control::seen) == 0 || was_stopped) {
        std::atomic_ref(control_.waits[signal][peer]).compare_exchange_strong(word, word | Control::seen);
        waiting_since_[signal][peer] = now;
      } else if (!is_open(Signal(signal), peer)) {
        wait.awaited.push_back(peer);
        if (const Duration lasted = now - waiting_since_[signal][peer]; lasted > wait.lasted) {
          wait.lasted = lasted;
          wait.call = CallName::in(word & ~Control::seen);
        }
      }
    }
  }
  return wait;
}

bool Watch::is_open(Signal signal, int peer) const {
  if (signal == programmed) return false;
  return load(signal < flag_kinds ? control_.gates[signal][peer] : control_.latch(signal, peer).set) != 0;
}

/// Only the first complaint counts, and a rank that disagrees may leave because of that.
void Watch::collect_faults() const {
  for (const int peer : peers_) {
    Disagreement& fault = control_.disagreements[peer];
    const std::uint64_t call = load(fault.call);
    if (call == 0) continue;
    const health::Symptom symptom =
        health::disagreement_with(peer, signature_in(fault.theirs), signature_in(fault.own));
    health_.complain(symptom.complaint(), CallName::in(call));
  }
  const RankSet departed = health_.departed();
  for (const int peer : peers_) {
    std::uint64_t call = load(control_.departures[peer]);
    // A stream cannot find that out for itself. A latch that is closed after its peer has left stays so.
    for (const Signal signal : {offered, intact, released}) {
      if (call == 0 && departed.contains(peer) && !is_open(signal, peer))
        call = load(control_.waits[signal][peer]) & ~Control::seen;
    }
    if (call != 0) health_.complain(health::absence_of(peer).complaint(), CallName::in(call));
  }
}

/// One rank does it for all, so that they are of one moment.
void Watch::copy_delays() const {
  static_assert(Control::delay_count == health::Delays::length);
  for (int rank = 0; rank < std::ssize(controls_); ++rank) {
    health::Delays& delays = health_.ledger().member(rank).delays[static_cast<int>(Memory::cuda)];
    for (std::uint64_t& entry : controls_[rank].delays) {
      if (const std::uint64_t word = load(entry)) delays.add(std::bit_cast<health::Delay>(word));
    }
  }
}

void Watch::inform_kernels() const {
  const RankSet departed = health_.departed();
  // A rank that has failed leaves afterwards, so looking in this order finds the failure, which is the better
  // reason.
  if (health_.failed()) return stop_kernels();
  std::atomic_ref(control_.departed).fetch_or(departed.bits());
  open_gates(departed);
}

void Watch::stop_kernels() const {
  // First, since the program may use its buffers again as soon as its stream goes on.
  for (const int peer : peers_) std::atomic_ref(controls_[peer].latch(intact, health_.rank()).set).store(0);
  std::atomic_ref(control_.stop).store(1);
  open_gates(peers_);
  for (auto& latches : control_.latches) {
    for (const int peer : peers_) std::atomic_ref(latches[peer].forced).store(1);
  }
}

/// The reason must be visible first: see Link::set_gate.
void Watch::open_gates(RankSet peers) const {
  for (auto& gates : control_.gates) {
    for (const int peer : peers) std::atomic_ref(gates[peer]).store(1);
  }
}

}  // namespace tutti::cuda
