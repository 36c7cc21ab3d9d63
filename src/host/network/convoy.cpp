#include "host/network/convoy.h"

#include <utility>

#include "base/error.h"

namespace tutti::host {

void Convoy::clear() {
  size_ = first_ = sound_ = 0;
  bundles_.clear();
}

void Convoy::add(const PlanRun& model, const Call& call) {
  if (size_ == members_.size()) members_.push_back({model});
  Member& member = members_[size_];
  if (!member.run.has_plan_of(model)) member.run = model;
  member.scratch_bytes = member.run.start(call, call.signature);
  member.run.join(bundles_);
  member.latest = {};
  sound_ = ++size_;
}

std::size_t Convoy::memory_needed() const {
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < size_; ++index) bytes += members_[index].scratch_bytes;
  for (const auto& [way, bundle] : bundles_) bytes += bundle.size();
  return bytes;
}

void Convoy::work_in(std::byte* memory) {
  for (std::size_t index = 0; index < size_; ++index)
    members_[index].run.work_in(std::exchange(memory, memory + members_[index].scratch_bytes));
  for (auto& [way, bundle] : bundles_) bundle.work_in(std::exchange(memory, memory + bundle.size()));
}

Progress Convoy::advance() {
  const Progress& latest = members_[first_].latest;
  const bool moved = latest.done || make_pass();
  if (first_ == sound_) std::rethrow_exception(failure_);
  if (latest.done) ++first_;
  return {.done = latest.done, .moved = moved, .awaited = latest.awaited};
}

bool Convoy::make_pass() {
  Progress pass;
  for (std::size_t index = first_; index < sound_; ++index) {
    Member& member = members_[index];
    try {
      while (!member.latest.done) {
        member.latest = member.run.advance();
        if (!member.latest.moved) break;
        pass.moved = true;
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
      sound_ = index;
    }
  }
  for (auto& [way, bundle] : bundles_) bundle.end_pass(pass);
  return pass.moved;
}

}  // namespace tutti::host
