#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/progress.h"
#include "health/stall.h"
#include "mesh/mesh.h"
#include "observe/observer.h"

namespace tutti::comm {

/// An operation, with what the engine needs in order to wait for it.
class Task {
 public:
  virtual ~Task() = default;

  virtual Progress advance() = 0;

  /// Like `all_reduce #412 on "tensor-parallel"`.
  virtual std::string subject() const { return health->subject(call); }

  /// Adds the descriptors that it waits for. False if it also waits for something that has none and rings no
  /// doorbell.
  virtual bool add_interests(Interests& interests) const {
    return mesh == nullptr || mesh->add_interests(interests);
  }

  /// Null for a task that looks after its own waits and failures.
  health::Health* health = nullptr;
  /// Null unless the task moves data between nodes.
  transport::Mesh* mesh = nullptr;
  /// Null unless this is a collective.
  const Signature* signature = nullptr;
  CallName call;
  /// `cuda` if it is a stream that waits for the task, and not the caller.
  Memory side = Memory::host;
  /// There are more ranks than cores, so spinning would keep a core from the rank that is awaited.
  bool crowded = true;
  /// Starts when this one is done.
  Task* next = nullptr;
  /// Null, or who is told when the task begins and ends, and the call that it does.
  observe::Observer* observer = nullptr;
  const Call* observed = nullptr;

 private:
  friend class Engine;

  Progress advance_observed();

  /// 0 until it has begun.
  std::uint64_t began_ = 0;
  Progress attempt_;
  health::Stall stall_;
  /// Zero until it has had to wait.
  Clock::time_point delayed_since_;
};

/// Chains the tasks of each queue together.
template <typename Key>
class Queues {
 public:
  /// The first task of each queue is added to `heads`.
  explicit Queues(std::vector<Task*>& heads) : heads_(heads) {}

  void add(Task& task, Key queue) {
    Task* before = std::exchange(tails_[queue], &task);
    before != nullptr ? void(before->next = &task) : heads_.push_back(&task);
  }

 private:
  std::map<Key, Task*> tails_;
  std::vector<Task*>& heads_;
};

/// The one wait loop. It advances tasks in turn until all are done, and while none can move, checks for
/// aborts, departed ranks, disagreements and timeouts.
class Engine {
 public:
  /// It reorders and overwrites `tasks`.
  explicit Engine(std::span<Task*> tasks) : tasks_(tasks) {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { withdraw_waits(); }

  /// False if nothing has moved for `patience`; any thread may then go on. The first task to fail fails its
  /// communicator, and ends the run. It also ends when no more than `leaving` tasks are left.
  bool run(Duration patience = Duration::max(), std::size_t leaving = 0);

  static void drive(Task& task) {
    Task* tasks = &task;
    Engine({&tasks, 1}).run();
  }

 private:
  bool advance_all();
  /// Returns how long nothing has moved.
  Duration wait();
  void review_all(Clock::time_point now);
  void post_waits(Duration waited);
  void withdraw_waits();
  void sleep(Duration waited);
  void await_verdict(const health::Symptom& symptom);
  [[noreturn]] void fail(const Error& error);

  std::span<Task*> tasks_;
  Task* current_ = nullptr;
  /// Since anything last moved.
  unsigned idle_passes_ = 0;
  Clock::time_point idle_since_;
  Clock::time_point last_review_;
  bool armed_ = false;
  /// For each rank, the first of its tasks, and what all of them wait for.
  std::vector<std::pair<Task*, health::Wait>> waits_;
};

}  // namespace tutti::comm
