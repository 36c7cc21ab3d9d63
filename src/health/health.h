#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "base/rank_set.h"
#include "health/judge.h"
#include "health/ledger.h"

namespace tutti::health {

/// One rank's means to say what it does, to complain, and to learn the verdict. Any thread may call it, but
/// only one at a time may add to each record.
///
/// Sets of ranks hold places in the node. On a communicator of one node, those are the ranks' numbers.
class Health {
 public:
  /// Announces the rank. Destruction announces that it has left. `label` names the communicator in messages.
  Health(bootstrap::Window& window, const Ledger::Layout& layout, const bootstrap::Roster& roster, int rank,
         std::string label, Duration timeout);
  Health(const Health&) = delete;
  Health& operator=(const Health&) = delete;
  ~Health() { depart(Fate::left); }

  const Ledger& ledger() const { return ledger_; }
  const Member& own_entry() const { return own_; }
  Doorbell& doorbell() const { return ledger_.doorbell(); }
  int rank() const { return rank_; }
  int rank_at(int place) const { return ledger_.neighbours()[place]; }

  /// Like "rank 5 (node02, pid 7731)".
  std::string describe(int rank) const { return ledger_.roster().describe(rank); }
  std::string describe_self() const { return describe(rank_); }
  const std::string& label() const { return label_; }
  /// Like `all_reduce #412 on "tensor-parallel"`.
  std::string subject(CallName call) const;

  /// How long the rank waits for a live one. Duration::max() for ever.
  Duration timeout() const { return timeout_.load(std::memory_order_relaxed); }
  void set_timeout(Duration timeout) { timeout_.store(timeout, std::memory_order_relaxed); }

  // ---- What the rank does ----

  /// Gives a collective its history.
  void record(Call& call) {
    own_.last_call_at.store(rough_now(), std::memory_order_relaxed);
    auto& count = own_.counts[static_cast<int>(call.signature.collective)];
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    is_point_to_point(call.signature.collective) ? record_message(call.signature)
                                                 : record(Memory::host, call);
  }
  /// The same for a collective on CUDA memory that crosses nodes, when its stream comes to it.
  void record_run(Call& call) { record(Memory::cuda, call); }

  WaitSlot& wait_slot(Memory side) const { return own_.waits[static_cast<int>(side)]; }
  void record_delay(const Signature& call, Duration delay) const;

  /// Ends this rank's waits, if `fate` is a way to depart. That is no failure for the others until one of
  /// them needs this rank.
  void depart(Fate fate);
  /// The end of this process will be no death.
  void announce_exit() { own_.is_exiting = true; }
  Fate own_fate() const { return own_fate_.load(std::memory_order_acquire); }

  // ---- What it sees of its node ----

  /// The ranks that make no more calls. All that they posted before is visible to the caller.
  RankSet departed() const;
  /// Asks the kernel whether these ranks live, so that departed() includes those that do not.
  void probe(RankSet ranks) const;
  void probe_all() const { probe(RankSet::all(static_cast<int>(ledger_.neighbours().size()))); }
  /// The same, unless a rank of the node has just done it.
  void probe_node() const;

  /// These two throw a Symptom: if a rank has died, longer ago than the calls under way then should take to
  /// finish; and if one of this node has recorded another signature under the same number.
  void check_for_deaths() const;
  void compare_records(const Signature& own) const;

  // ---- Failure ----

  /// True once there is a verdict, or this rank has departed.
  bool failed() const { return ledger_.has_verdict() || own_fate() != Fate::active; }
  /// Why failed() is true. The first time that it is a verdict, this prints it with the rank's last calls.
  Error failure() const;
  /// The same, with the call that the verdict is about.
  Error failure_with_subject() const;
  void check() const {
    if (failed()) throw failure();
  }

  /// Makes a failure of this rank's own the verdict, unless failed() is true already.
  void condemn(const Error& cause, CallName call = {});
  void adopt(const Verdict& verdict);

  /// Only a rank's first complaint counts, and `call` is the one that cannot go on. Call deliberate() from
  /// then on, until failed() is true.
  void complain(Complaint complaint, CallName call);
  bool complains() const { return own_.complains.load(std::memory_order_acquire); }
  void deliberate();

  /// Complains of what no call would come across, and deliberates. It never waits.
  void look_around();

  /// Prints whom `call` is really waiting for, now or when the other nodes have answered.
  void warn_of_wait(CallName call);

  // ---- For the Lookout, which does the judging where there are several nodes ----

  /// `wake` is called whenever there is news for it. It may be null.
  void set_lookout(std::function<void()> wake);
  bool wants_advice() const { return advice_wanted_for_ != 0; }
  /// Answers warn_of_wait(), if there are words and a question.
  void advise(std::string_view words);

 private:
  void record(Memory side, Call& call) {
    chain(call.signature, call.advice, histories_[static_cast<int>(side)]);
    own_.collectives[static_cast<int>(side)].add(call.number, call.signature);
  }
  void record_message(Signature message);
  Evidence local_evidence(const Focus& focus) const;
  /// False if there is none.
  bool wake_lookout();

  Ledger ledger_;
  int rank_;
  int place_;
  Member& own_;
  const std::atomic<Fate>& own_fate_;
  std::string label_;
  std::array<std::uint64_t, 2> histories_{};

  /// These publish nothing. The second is 0, or the word of a call.
  std::atomic<Duration> timeout_;
  std::atomic<std::uint64_t> advice_wanted_for_{0};
  mutable std::atomic<bool> has_printed_failure_{false};

  /// Guards the rest, and the writing of this rank's complaint and cause.
  std::mutex mutex_;
  std::function<void()> wake_lookout_;
  Clock::time_point complained_at_;
  Clock::time_point next_deliberation_;
};

}  // namespace tutti::health
