#include "comm/engine.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "base/uncancellable.h"

namespace tutti::comm {
namespace {

using namespace std::chrono_literals;

/// Some tens of microseconds, which covers a peer's piece of a pipeline.
constexpr unsigned spin_passes = 1000;
/// Yielding notices progress sooner than a sleeper can be woken, and is worth its cost for about this long.
constexpr Duration yield_time = 1ms;
constexpr Duration longest_sleep = 20ms;
/// For a sleep that not all progress can end. Each rank on the way of a message may add one to its delay.
constexpr Duration longest_blind_sleep = 1ms;
constexpr Duration verdict_period = 5ms;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Progress Task::advance_observed() {
  if (began_ == 0) began_ = observer->begin(*observed);
  const Progress progress = advance();
  if (progress.done) observer->end(*observed, began_);
  return progress;
}

bool Engine::run(Duration patience, std::size_t leaving) {
  try {
    while (tasks_.size() > leaving) {
      if (advance_all()) {
        idle_passes_ = 0;
        if (!waits_.empty()) withdraw_waits();
      } else if (wait() >= patience) {
        return false;
      }
    }
    return true;
  } catch (const Error& error) {
    fail(error);
  } catch (const std::exception& error) {
    fail(Error(ErrorKind::system, error.what()));
  }
}

bool Engine::advance_all() {
  bool moved = false;
  for (std::size_t index = 0; index < tasks_.size();) {
    Task& task = *(current_ = tasks_[index]);
    const Progress progress = task.observer == nullptr ? task.advance() : task.advance_observed();
    if (progress.moved || progress.done) {
      moved = true;
      if (task.health != nullptr) {
        task.health->doorbell().ring();
        if (!progress.done) task.health->check();
      }
    }
    if (!progress.done) {
      task.attempt_ = progress;
      ++index;
      continue;
    }
    if (task.delayed_since_ != Clock::time_point()) {
      task.health->record_delay(*task.signature, Clock::now() - task.delayed_since_);
    }
    if (task.next != nullptr) {
      tasks_[index++] = task.next;
    } else {
      tasks_[index] = tasks_.back();
      tasks_ = tasks_.first(tasks_.size() - 1);
    }
  }
  return moved;
}

Duration Engine::wait() {
  if (idle_passes_ < spin_passes && !tasks_.front()->crowded) {
    ++idle_passes_;
    relax();
    return {};
  }
  const Clock::time_point now = Clock::now();
  if (idle_passes_ <= spin_passes) {
    idle_passes_ = spin_passes + 1;
    idle_since_ = now;
    armed_ = false;
  } else if (now - last_review_ > health::longest_gap) {
    idle_since_ += now - last_review_;
  }
  last_review_ = now;
  review_all(now);

  const Duration waited = now - idle_since_;
  if (waited < yield_time) {
    std::this_thread::yield();
    return waited;
  }
  post_waits(waited);
  for (const auto& [task, wait] : waits_) {
    current_ = task;
    task->stall_.review_length(*task->health, wait);
  }
  sleep(waited);
  return waited;
}

void Engine::review_all(Clock::time_point now) {
  for (Task* task : tasks_) {
    current_ = task;
    if (task->health == nullptr) continue;
    if (task->signature != nullptr && task->delayed_since_ == Clock::time_point()) task->delayed_since_ = now;
    task->stall_.review(*task->health, task->signature, task->attempt_, now - idle_since_);
  }
}

void Engine::post_waits(Duration waited) {
  waits_.clear();
  for (Task* task : tasks_) {
    if (task->health == nullptr) continue;
    auto entry = std::find_if(waits_.begin(), waits_.end(),
                              [task](const auto& known) { return known.first->health == task->health; });
    if (entry == waits_.end()) {
      entry = waits_.insert(entry, {task, {task->call, waited}});
      if (task->mesh != nullptr) task->mesh->add_awaited(entry->second.awaited);
    }
    for (const int place : task->attempt_.awaited)
      entry->second.awaited.push_back(task->health->rank_at(place));
  }
  for (const auto& [task, wait] : waits_) task->health->wait_slot(task->side).post(wait);
}

void Engine::withdraw_waits() {
  for (const auto& [task, wait] : waits_) task->health->wait_slot(task->side).clear();
  waits_.clear();
}

void Engine::sleep(Duration waited) {
  Interests interests;
  bool covered = true;
  bool awaits_neighbour = false;
  const transport::Mesh* last_mesh = nullptr;
  for (const Task* task : tasks_) {
    // A mesh answers for all of its tasks.
    if (task->mesh == nullptr || std::exchange(last_mesh, task->mesh) != task->mesh) {
      covered = task->add_interests(interests) && covered;
    }
    awaits_neighbour = awaits_neighbour || !task->attempt_.awaited.empty();
  }

  // Other communicators do not ring this doorbell, so a sleep adds only a little to the wait so far.
  const bool blind = !covered || (awaits_neighbour && !interests.empty());
  const Duration nap = std::min(waited / 8, blind ? longest_blind_sleep : longest_sleep);
  health::Health* health = tasks_.front()->health;
  if (health == nullptr || !interests.empty()) return await_any(interests, nap);
  if (armed_) health->doorbell().sleep(nap);
  health->doorbell().arm();
  armed_ = true;
}

/// The waits stay posted meanwhile, or this rank would look like the end of the chain.
void Engine::await_verdict(const health::Symptom& symptom) {
  health::Health& health = *current_->health;
  health.complain(symptom.complaint(), current_->call);
  for (health.deliberate(); !health.failed(); health.deliberate()) {
    if (!waits_.empty()) post_waits(Clock::now() - idle_since_);
    health.doorbell().arm();
    if (!health.failed()) health.doorbell().sleep(verdict_period);
  }
}

void Engine::fail(const Error& error) {
  const Uncancellable uncancellable;
  health::Health* const health = current_->health;
  if (health != nullptr) {
    const auto* symptom = dynamic_cast<const health::Symptom*>(&error);
    symptom != nullptr ? await_verdict(*symptom) : health->condemn(error, current_->call);
  }
  // Whatever their communicators, the run's tasks end here, and their callers get their buffers back.
  for (const Task* task : tasks_) {
    if (task->mesh != nullptr) task->mesh->recall();
  }
  withdraw_waits();
  const Error cause = health != nullptr ? health->failure() : error;
  throw Error(cause.kind(), text("{} failed: {}", current_->subject(), cause.what()));
}

}  // namespace tutti::comm
