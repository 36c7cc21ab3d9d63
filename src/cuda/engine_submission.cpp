#include "cuda/engine_submission.h"

#include "plan/shape.h"

namespace tutti::cuda {

EngineSubmission::EngineSubmission(std::span<const Call> calls, Means means, Agenda& agenda, bool own_stream,
                                   Footing& footing)
    : calls_(calls),
      means_(std::move(means)),
      agenda_(agenda),
      streams_(calls, {}, own_stream, footing, means_.team.controls + means_.team.rank) {}

Progress EngineSubmission::advance() {
  if (is_planned_) return streams_.advance();
  for (; next_ < calls_.size(); ++next_) {
    const Call& call = calls_[next_];
    if (!is_on_cuda(call) || !suits_engines(call.signature.collective)) continue;
    if (!exposure_) {
      if (propose(call)) return {.moved = true};
      agenda_.decline();
      continue;
    }
    if (const Progress progress = agenda_.settle(); !progress.done) return progress;
    if (agenda_.is_accepted()) {
      means_.by_engines[&call] = {.parameters = plan_engines(call, means_.team, agenda_),
                                  .exposures = {exposure_}};
    }
    exposure_.reset();
  }
  streams_.assign(plan_launches(calls_, means_));
  is_planned_ = true;
  return {.moved = true};
}

bool EngineSubmission::propose(const Call& call) {
  if (must_be_staged(call)) return false;
  const plan::Role role = plan::role_of(call.signature, means_.team.rank);
  exposure_ = role.sends ? means_.find(call.send, call.bytes() * (role.send_blocks ? means_.team.ranks : 1))
                         : means_.find(call.receive, call.bytes());
  if (exposure_) agenda_.propose(mark_of(call.signature), role.sends ? call.send : nullptr, exposure_.get());
  return exposure_ != nullptr;
}

}  // namespace tutti::cuda
