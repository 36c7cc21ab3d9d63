#include "host/network/executor.h"

#include "base/log.h"
#include "base/text.h"
#include "host/footprint.h"
#include "plan/pieces.h"
#include "reduce/convert.h"

namespace tutti::host {
namespace {

/// About 2 MiB. A program that takes every rank for the root in turn would otherwise keep a plan for each.
constexpr std::size_t most_kept_steps = 8192;

}  // namespace

Executor::Executor(transport::Mesh& mesh, const plan::Selector& selector, bool deterministic,
                   reduce::InstructionSet instruction_set)
    : mesh_(mesh), selector_(selector), deterministic_(deterministic), instruction_set_(instruction_set) {}

PlanRun& Executor::start(const Call& call, const Signature& header) {
  PlanRun& run = run_for(call);
  const std::size_t scratch_bytes = run.start(call, header);
  run.work_in(scratch(scratch_bytes));
  if (scratch_bytes != 0) register_scratch_for(call);
  return run;
}

Convoy& Executor::start_together(std::span<const Call* const> calls) {
  convoy_.clear();
  for (const Call* call : calls) convoy_.add(run_for(*call), *call);
  convoy_.work_in(scratch(convoy_.memory_needed()));
  return convoy_;
}

/// It starts on a page of its own, since an old kernel keeps registered pages from forked children.
std::byte* Executor::scratch(std::size_t bytes) {
  if (scratch_.size() < bytes + page_alignment) {
    if (scratch_.capacity() < bytes + page_alignment) scratch_registration_.reset();
    scratch_.reserve(plan::scratch_bytes + page_alignment);
    scratch_.resize(bytes + page_alignment);
  }
  return scratch_.data() + -reinterpret_cast<std::uintptr_t>(scratch_.data()) % page_alignment;
}

/// Most of a reduction's messages begin or end there.
void Executor::register_scratch_for(const Call& call) {
  if (scratch_registration_ || is_small(call, mesh_.map().ranks())) return;
  if (mesh_.is_registered(call.send) || mesh_.is_registered(call.receive))
    scratch_registration_ = mesh_.register_buffer({scratch(0), plan::scratch_bytes});
}

PlanRun& Executor::run_for(const Call& call) {
  const Signature& signature = call.signature;
  const Conversion conversion = conversion_for(signature);
  const std::size_t bytes = conversion == Conversion::widen ? signature.count * sizeof(float) : call.bytes();
  const plan::Algorithm algorithm =
      selector_.choose(signature.collective, bytes, call.advice.shape).algorithm;
  const plan::Request request{signature.collective, signature.root, mesh_.rank(), is_in_place(call)};

  const Kind kind(signature.collective, algorithm, request.root, request.in_place, conversion);
  auto run = runs_.find(kind);
  if (run == runs_.end()) {
    if (kept_steps_ > most_kept_steps && runs_.size() > 8) {
      runs_.clear();
      kept_steps_ = 0;
    }
    Schedule schedule(algorithm, mesh_.map(), request, conversion);
    kept_steps_ += schedule.steps.size();
    run = runs_.try_emplace(kind, mesh_, std::move(schedule), conversion, instruction_set_).first;
    log(LogLevel::info, text("rank {}: {} of {} bytes takes {}", mesh_.rank(), name_of(signature.collective),
                             call.bytes(), name_of(algorithm)));
  }
  return run->second;
}

/// Carrying fp32 doubles the traffic of a 16-bit type, so by default it is kept for results that would be
/// useless without it: any in fp8, and an fp16 average, whose sum may overflow.
Conversion Executor::conversion_for(const Signature& signature) const {
  const bool averages = signature.op == ReduceOp::avg;
  const bool rounds =
      reduces(signature.collective) && signature.op != ReduceOp::max && signature.op != ReduceOp::min;
  const bool needs_range = size_of(signature.type) == 1 || (averages && signature.type == DataType::float16);
  if (rounds && reduce::accumulates_in_float32(signature.type) && (deterministic_ || needs_range)) {
    return Conversion::widen;
  }
  if (signature.op == ReduceOp::scaled_sum) return Conversion::scale;
  return averages ? Conversion::average : Conversion::none;
}

bool Executor::is_in_place(const Call& call) const {
  if (call.send == nullptr || call.receive == nullptr) return false;
  const std::size_t own = mesh_.rank() * call.bytes();
  switch (call.signature.collective) {
    case Collective::all_gather:
    case Collective::gather:
      return call.send == call.receive + own;
    case Collective::reduce_scatter:
    case Collective::scatter:
      return call.receive == call.send + own;
    default:
      return call.send == call.receive;
  }
}

}  // namespace tutti::host
