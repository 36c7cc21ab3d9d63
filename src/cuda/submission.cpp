#include "cuda/submission.h"

#include <algorithm>

namespace tutti::cuda {
namespace {

std::vector<CUstream> streams_of(std::span<const Call> calls) {
  std::vector<CUstream> streams;
  for (const Call& call : calls) {
    if (!is_on_cuda(call)) continue;
    auto* stream = static_cast<CUstream>(call.stream);
    if (std::find(streams.begin(), streams.end(), stream) == streams.end()) streams.push_back(stream);
  }
  return streams;
}

/// The call for which a launch waits at the gate of `peer`.
CallName call_awaiting(int peer, const Launch& launch) {
  if (const auto* collective = std::get_if<CollectiveLaunch>(&launch.parameters)) return collective->call;
  if (const auto* bundle = std::get_if<BundleLaunch>(&launch.parameters)) return bundle->parcels[0].call();
  return std::ranges::find_if(std::get<TransferLaunch>(launch.parameters).transfers,
                              [peer](const Transfer& transfer) {
                                return transfer.buffer == nullptr ||
                                       transfer.peer == static_cast<unsigned>(peer);
                              })
      ->call();
}

}  // namespace

StreamSubmission::StreamSubmission(std::span<const Call> calls, std::vector<Launch> launches, bool own_stream,
                                   Footing& footing, Control* control)
    : context_(footing.context),
      module_(footing.module),
      control_(control),
      order_(footing.order),
      most_blocks_(footing.membership.settings.most_blocks),
      callers_(streams_of(calls)),
      stream_(own_stream ? order_.own_stream() : callers_.front()) {
  const InContext in_context(context_);
  assign(std::move(launches));
  order_.enter(stream_, callers_);
}

void StreamSubmission::assign(std::vector<Launch> launches) {
  launches_ = std::move(launches);
  limit_blocks(launches_, most_blocks_);
}

StreamSubmission::~StreamSubmission() {
  if (left_) return;
  try {
    const InContext in_context(context_);
    order_.leave(callers_);
  } catch (const std::exception&) {
    // The caller is already being told of the first failure.
  }
}

Progress StreamSubmission::advance() {
  const InContext in_context(context_);
  if (!order_.take_turn()) return {};
  if (next_ == launches_.size()) {
    left_ = true;
    order_.leave(callers_);
    return {.done = true};
  }
  const auto guard = order_.guard_launch();
  if (issue(launches_[next_])) ++next_;
  return {.moved = true};
}

bool StreamSubmission::issue(Launch& launch) {
  const Stretch stretch{.begins = stretch_ == 0, .ends = stretch_ + 1 == launch.stretches};
  for (const auto& exposure : launch.exposures) {
    if (exposure && stretch.begins && order_.is_capturing()) order_.keep_with_graph(exposure);
  }
  if (launch.stretches == 1 || !stretch.begins) await_gates(launch);
  std::visit(
      [&]<typename Parameters>(Parameters& parameters) {
        if constexpr (requires { parameters.stretch; }) parameters.stretch = stretch;
        if constexpr (std::is_same_v<Parameters, EngineLaunch>) {
          cuda::issue(parameters, module_, stream_);
        } else {
          module_.launch(launch.kernel, launch.blocks, &parameters, stream_);
        }
      },
      launch.parameters);
  stretch_ = stretch.ends ? 0 : stretch_ + 1;
  return stretch.ends;
}

void StreamSubmission::await_gates(const Launch& launch) const {
  for (const int peer : launch.gated_on) {
    constexpr const char* action = "make stream wait for a peer (try TUTTI_GPU_WAIT=kernel)";
    const auto wait = reinterpret_cast<CUdeviceptr>(&control_->waits[launch.gate][peer]);
    const auto gate = reinterpret_cast<CUdeviceptr>(&control_->gates[launch.gate][peer]);
    check(driver().cuStreamWriteValue64(stream_, wait, call_awaiting(peer, launch).word(), 0), action);
    check(driver().cuStreamWaitValue32(stream_, gate, 1, CU_STREAM_WAIT_VALUE_GEQ), action);
  }
}

}  // namespace tutti::cuda
