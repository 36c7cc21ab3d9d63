#include "comm/dispatcher.h"

#include <algorithm>

#include "base/thread.h"
#include "comm/fusing.h"
#include "comm/self_messages.h"

namespace tutti::comm {
namespace {

/// How long a receive waits for its message once the dispatcher is closing.
constexpr Duration last_chance = std::chrono::milliseconds(100);

}  // namespace

/// Is done when the driver should look at the inbox.
class Dispatcher::Reception final : public Task {
 public:
  explicit Reception(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  Progress advance() override { return {.done = dispatcher_.has_news_.load(std::memory_order_relaxed)}; }

  /// A driver that waits only for its own node sleeps on the doorbell, which a descriptor would keep it from.
  bool add_interests(Interests& interests) const override {
    if (!interests.empty()) interests.push_back(dispatcher_.wakeup_.interest());
    return true;
  }

 private:
  Dispatcher& dispatcher_;
};

void Dispatcher::run(std::vector<Call> calls) {
  const bool is_alone = calls.size() == 1 && begin_alone(calls.front());
  const std::shared_ptr<Job> job =
      is_alone ? drive_alone(calls.front()) : submit(std::move(calls), /*wakes_thread=*/false);
  if (!job) return;
  wait(*job);
  if (job->failure) throw Error(*job->failure);
}

bool Dispatcher::begin_alone(Call& call) {
  if (is_point_to_point(call.signature.collective)) return false;
  const std::scoped_lock lock(admission_, mutex_);
  if (is_driven_ || open_jobs_ != 0) return false;
  communicator_.check_usable();
  communicator_.admit(call);
  return is_driven_ = true;
}

std::shared_ptr<Job> Dispatcher::drive_alone(const Call& call) {
  struct Turn {
    ~Turn() {
      const std::lock_guard lock(own.mutex_);
      own.is_driven_ = false;
      own.changed_.notify_all();
      if (own.open_jobs_ != 0) own.work_.notify_one();
    }
    Dispatcher& own;
  } const turn{*this};
  auto step = std::make_unique<Step>(communicator_, nullptr, call);
  Reception reception(*this);
  std::array<Task*, 2> tasks{step.get(), &reception};
  Engine(tasks).run(Duration::max(), /*leaving=*/1);
  if (step->is_done()) return nullptr;

  const auto& job = jobs_.emplace_back(std::make_shared<Job>(Job{.unfinished = 1}));
  step->join(*job);
  queues_[queue_of(call)].push_back(std::move(step));
  const std::lock_guard lock(mutex_);
  ++open_jobs_;
  return job;
}

std::shared_ptr<Job> Dispatcher::start(std::vector<Call> calls) {
  return submit(std::move(calls), /*wakes_thread=*/true);
}

std::shared_ptr<Job> Dispatcher::submit(std::vector<Call> calls, bool wakes_thread) {
  pair_messages_to_self(calls, communicator_.rank());
  std::erase_if(calls, [this](const Call& call) { return is_receive_from_self(call, communicator_.rank()); });
  auto job = std::make_shared<Job>(Job{.calls = std::move(calls)});
  job->unfinished = job->calls.size();

  const std::scoped_lock lock(admission_, mutex_);
  communicator_.check_usable();
  if (wakes_thread && !job_thread_.joinable())
    job_thread_ = start_thread("tutti-progress", [this] { serve_jobs(); });
  inbox_.push_back(job);
  ++open_jobs_;
  for (Call& call : job->calls) {
    // The mailroom numbers a receive when it knows which message it is for.
    if (call.signature.collective != Collective::receive) communicator_.admit(call);
  }
  communicator_.announce(job->calls);
  if (is_driven_) {
    interrupt_driver();
  } else if (wakes_thread) {
    work_.notify_one();
  }
  return job;
}

void Dispatcher::interrupt_driver() {
  has_news_ = true;
  if (communicator_.network() != nullptr) wakeup_.raise();
  communicator_.health().doorbell().ring();
}

void Dispatcher::wait(const Job& job) {
  Lock lock(mutex_);
  while (!job.has_ended) is_driven_ ? changed_.wait(lock) : take_turn(lock);
  if (open_jobs_ != 0 && !is_driven_) work_.notify_one();
}

bool Dispatcher::wait_for(const Job& job, Duration at_most) {
  Lock lock(mutex_);
  return job.has_ended ||
         (at_most > Duration() && changed_.wait_for(lock, at_most, [&] { return job.has_ended; }));
}

void Dispatcher::when_ended(Job& job, std::function<void()> callback) {
  Lock lock(mutex_);
  if (has_closed_) {
    lock.unlock();
    return callback();
  }
  if (!callback_thread_.joinable())
    callback_thread_ = start_thread("tutti-callback", [this] { serve_callbacks(); });
  if (!job.has_ended) return job.callbacks.push_back(std::move(callback));
  callbacks_.push_back(std::move(callback));
  errand_.notify_one();
}

void Dispatcher::serve_jobs() {
  Lock lock(mutex_);
  while (!has_closed_) open_jobs_ != 0 && !is_driven_ ? take_turn(lock) : work_.wait(lock);
}

void Dispatcher::serve_callbacks() {
  for (Lock lock(mutex_);;) {
    errand_.wait(lock, [this] { return has_closed_ || !callbacks_.empty(); });
    if (has_closed_) return;
    std::function<void()> callback = std::exchange(callbacks_.front(), nullptr);
    lock.unlock();
    std::exchange(callback, nullptr)();
    lock.lock();
    callbacks_.pop_front();
    if (is_closing_) changed_.notify_all();
  }
}

void Dispatcher::take_turn(Lock& lock) {
  is_driven_ = true;
  if (has_news_.exchange(false) && communicator_.network() != nullptr) wakeup_.clear();
  std::vector<std::shared_ptr<Job>> arrivals = std::exchange(inbox_, {});
  const bool is_closing = is_closing_;
  lock.unlock();

  std::optional<Error> failure;
  try {
    advance(std::move(arrivals), is_closing);
  } catch (const std::exception& error) {
    // The engine has made a better verdict of whatever it met.
    communicator_.health().condemn(Error(ErrorKind::system, error.what()));
    const auto* known = dynamic_cast<const Error*>(&error);
    failure = known != nullptr ? *known : communicator_.health().failure_with_subject();
    if (Network* network = communicator_.network()) network->host_side().mesh.recall();
    queues_.clear();
    mailroom_.clear();
  }

  lock.lock();
  std::erase_if(jobs_, [&](const std::shared_ptr<Job>& job) {
    if (job->unfinished == 0 || failure) end(*job, job->unfinished == 0 ? std::nullopt : failure);
    return job->has_ended;
  });
  is_driven_ = false;
  changed_.notify_all();
}

void Dispatcher::advance(std::vector<std::shared_ptr<Job>> arrivals, bool is_closing) {
  jobs_.insert(jobs_.end(), arrivals.begin(), arrivals.end());
  if (communicator_.health().failed()) throw communicator_.health().failure_with_subject();
  for (const std::shared_ptr<Job>& job : arrivals) {
    job->fusion = fusion_of(communicator_, job->calls);
    for (const Call& call : job->calls) {
      call.signature.collective == Collective::receive
          ? mailroom_.post(*job, call)
          : queues_[queue_of(call)].push_back(std::make_unique<Step>(communicator_, job.get(), call));
    }
  }
  if (std::ranges::any_of(arrivals, [](const auto& job) { return job->calls.empty(); })) return;

  std::vector<Task*> tasks;
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    auto& steps = queue->second;
    if (steps.front()->is_done()) steps.pop_front();
    if (!steps.empty()) tasks.push_back(steps.front().get());
    queue = steps.empty() ? queues_.erase(queue) : std::next(queue);
  }
  const bool only_waits = tasks.empty();
  mailroom_.add_tasks(tasks);

  Reception reception(*this);
  tasks.push_back(&reception);
  const Duration patience =
      is_closing && only_waits && !mailroom_.is_receiving() ? last_chance : Duration::max();
  if (!Engine(tasks).run(patience, /*leaving=*/tasks.size() - 1)) communicator_.abort();
}

void Dispatcher::end(Job& job, const std::optional<Error>& failure) {
  job.has_ended = true;
  job.failure = failure;
  job.fusion.reset();
  --open_jobs_;
  if (job.callbacks.empty()) return;
  std::ranges::move(job.callbacks, std::back_inserter(callbacks_));
  job.callbacks.clear();
  errand_.notify_one();
}

void Dispatcher::close() {
  Lock lock(mutex_);
  is_closing_ = true;
  interrupt_driver();
  while (open_jobs_ != 0 || is_driven_ || !callbacks_.empty())
    open_jobs_ != 0 && !is_driven_ ? take_turn(lock) : changed_.wait(lock);
  has_closed_ = true;
  work_.notify_one();
  errand_.notify_one();
  lock.unlock();
  for (std::thread* thread : {&job_thread_, &callback_thread_}) {
    if (thread->joinable()) thread->join();
  }
}

}  // namespace tutti::comm
