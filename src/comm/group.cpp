#include "comm/group.h"

#include <algorithm>
#include <future>
#include <map>

#include "comm/self_messages.h"

namespace tutti::comm {

void Group::add(Communicator& communicator, std::vector<bootstrap::UniqueId> ids) {
  startups_.emplace_back(communicator, std::move(ids));
}

Regrouping& Group::add(Communicator& parent, Wish wish, Options options) {
  parent.check_open();
  return regroupings_.emplace_back(parent, std::move(wish), std::move(options));
}

void Group::add(Communicator& communicator, const Call& call) {
  auto batch = std::find_if(batches_.begin(), batches_.end(),
                            [&](const Batch& known) { return known.communicator == &communicator; });
  if (batch == batches_.end()) batch = batches_.insert(batch, {&communicator});
  batch->calls.push_back(call);
}

const Call* Group::Batch::first_on_cuda() const {
  const auto found = std::find_if(calls.begin(), calls.end(), is_on_cuda);
  return found == calls.end() ? nullptr : &*found;
}

bool Group::run(Duration patience) {
  do {
    if (engine_ && !engine_->run(patience)) return false;
  } while (begin_next_phase());
  return true;
}

bool Group::begin_next_phase() {
  engine_.reset();
  heads_.clear();
  if (phase_ == Phase::open && makes_communicators()) {
    begin_making();
  } else if (phase_ == Phase::open) {
    admit_calls();
    begin_set_up();
  } else if (phase_ == Phase::setting_up) {
    begin_calls();
  } else {
    return false;
  }
  engine_.emplace(heads_);
  return true;
}

double Group::predict() const {
  if (makes_communicators())
    throw Error(ErrorKind::invalid_usage, "the creation of a communicator cannot be simulated");
  double longest = 0;
  for (const Batch& batch : batches_) {
    // Collectives go one after another, and so do the messages that share a direction.
    std::map<Collective, double> seconds;
    for (const Call& call : batch.calls) {
      const Collective kind = call.signature.collective;
      seconds[is_point_to_point(kind) ? kind : Collective::all_reduce] += batch.communicator->predict(call);
    }
    longest = std::max(longest, seconds[Collective::all_reduce] +
                                    std::max(seconds[Collective::send], seconds[Collective::receive]));
  }
  return longest;
}

void Group::give_up(const Error& error) {
  std::optional<Error> cause = phase_ >= Phase::setting_up ? std::optional(error) : std::nullopt;
  for (auto batch = batches_.begin(); batch != batches_.end() && !cause; ++batch) {
    Communicator& communicator = *batch->communicator;
    if (!communicator.starting() && communicator.health().failed())
      cause = communicator.health().failure_with_subject();
  }
  if (!cause) return;
  for (const Batch& batch : batches_) batch.communicator->abandon(*cause);
}

void Group::begin_making() {
  if (!batches_.empty()) {
    throw Error(ErrorKind::invalid_usage, "a group cannot both create communicators and communicate");
  }
  phase_ = Phase::making;
  for (Startup& startup : startups_) heads_.push_back(&startup);
  Queues<Communicator*> queues(heads_);
  for (Regrouping& regrouping : regroupings_) queues.add(regrouping, &regrouping.parent());
}

void Group::admit_calls() {
  for (Batch& batch : batches_) {
    batch.communicator->check_usable();
    pair_messages_to_self(batch.calls, batch.communicator->rank());
  }
  for (Batch& batch : batches_) {
    for (Call& call : batch.calls) batch.communicator->admit(call);
    batch.communicator->announce(batch.calls);
  }
}

void Group::begin_set_up() {
  phase_ = Phase::setting_up;
  for (Batch& batch : batches_) {
    const Call* call = batch.first_on_cuda();
    if (call == nullptr || batch.communicator->cuda_path() != nullptr) continue;
    heads_.push_back(
        &setup_tasks_.emplace_back(*batch.communicator, call->send != nullptr ? call->send : call->receive));
  }
}

void Group::begin_calls() {
  phase_ = Phase::calling;
  const bool own_streams = batches_share_a_stream();
  for (Batch& batch : batches_) {
    if (const Call* first = batch.first_on_cuda()) {
      heads_.push_back(&cuda_tasks_.emplace_back(*batch.communicator, batch.calls, *first, own_streams));
    }
  }
  if (heads_.size() > 1 && batches_.front().communicator->settings().launches_block) launch_side_by_side();

  for (Batch& batch : batches_) queue_host_calls(batch);
}

void Group::queue_host_calls(Batch& batch) {
  Communicator& communicator = *batch.communicator;
  Network* const network = communicator.network();
  batch.fusion = fusion_of(communicator, batch.calls);
  // The tasks point to each other, and so must not move.
  if (batch.fusion) batch.fused_tasks.reserve(batch.calls.size());
  Queues<int> queues(heads_);
  for (const Call& call : batch.calls) {
    if (is_on_cuda(call) || is_receive_from_self(call, communicator.rank())) continue;
    if (batch.fusion && host::Fusion::takes(call)) {
      queues.add(batch.fused_tasks.emplace_back(communicator, call, *batch.fusion), queue_of(call));
    } else if (network != nullptr) {
      queues.add(network_tasks_.emplace_back(communicator, call, network->host_side().executor),
                 queue_of(call));
    } else {
      queues.add(host_tasks_.emplace_back(communicator, call, communicator.node()), queue_of(call));
    }
  }
}

/// Where a launch returns only when its kernel has ended, one rank's would wait for another's that this
/// thread has yet to make.
void Group::launch_side_by_side() {
  std::vector<std::future<void>> launches;
  for (Task* task : std::exchange(heads_, {})) {
    launches.push_back(std::async(std::launch::async, [task] { Engine::drive(*task); }));
  }
  for (std::future<void>& launch : launches) launch.get();
}

bool Group::batches_share_a_stream() const {
  if (batches_.size() == 1) return false;
  // The default streams have the same handles on every GPU.
  std::map<std::pair<int, void*>, const Batch*> users;
  for (const Batch& batch : batches_) {
    for (const Call& call : batch.calls) {
      if (!is_on_cuda(call)) continue;
      const auto user =
          users.emplace(std::pair(batch.communicator->gpu_ordinal(), call.stream), &batch).first;
      if (user->second != &batch) return true;
    }
  }
  return false;
}

}  // namespace tutti::comm
