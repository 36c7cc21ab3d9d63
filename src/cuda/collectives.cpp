#include "cuda/collectives.h"

#include "cuda/spread.h"
#include "plan/node.h"
#include "plan/shape.h"

namespace tutti::cuda {
namespace {

/// Between two pieces a lane looks whether a peer has taken its buffers back.
constexpr std::size_t longest_direct_piece = 4 * MiB;

bool overlap(std::span<const std::byte> left, std::span<const std::byte> right) {
  return std::less()(left.data(), right.data() + right.size()) &&
         std::less()(right.data(), left.data() + left.size());
}

std::size_t slice_of(std::size_t bytes, int ranks) {
  return round_up(divide_up(bytes, ranks), line_pair);
}

/// The bytes that a rank handles.
std::size_t work_of(const Job& job, std::size_t block, int ranks) {
  return block * (job.send_blocks || job.receive_blocks ? ranks : 1);
}

}  // namespace

void Collectives::add(const Call& call) {
  const Planned planned = plan_job(call);
  const bool can_share = planned.job.slotted && !call.is_scaled();
  const auto conflicts = [&](const Planned& earlier) {
    return overlap(planned.input, earlier.output) || overlap(planned.output, earlier.input) ||
           overlap(planned.output, earlier.output);
  };
  if (!can_share || held_.size() == BundleLaunch::capacity || std::ranges::any_of(held_, conflicts)) flush();
  can_share ? held_.push_back(planned) : launches_.push_back(plan_alone(planned));
}

void Collectives::flush() {
  if (!held_.empty()) launches_.push_back(held_.size() == 1 ? plan_alone(held_.front()) : plan_bundle());
  held_.clear();
}

Collectives::Planned Collectives::plan_job(const Call& call) const {
  const plan::DeviceTuning& tuning = means_.tuning;
  const std::size_t bytes = call.bytes();
  const plan::Shape shape = plan::shape_of(call.signature, team_.ranks);
  const bool two_shot =
      plan::choose_algorithm(call, team_.ranks, tuning.two_shot_from) == plan::NodeAlgorithm::two_shot;
  Job job{.mark = mark_of(call.signature),
          .own = {call.send, call.receive},
          .senders = shape.senders.bits(),
          .receivers = shape.receivers.bits(),
          .reduces = reduces(call.signature.collective),
          .two_shot = two_shot,
          .send_blocks = shape.send_blocks || two_shot,
          .receive_blocks = shape.receive_blocks || two_shot};

  const std::size_t block = two_shot ? slice_of(bytes, team_.ranks) : bytes;
  const int lanes = call.advice.blocks != 0
                        ? std::min<int>(call.advice.blocks, tuning.lanes)
                        : lanes_for(work_of(job, block, team_.ranks), tuning, tuning.lanes);
  const std::size_t staged_blocks = job.send_blocks ? team_.ranks : 1;
  job.cut = spread(block, two_shot ? bytes : plan::never, lanes, tuning.lane_bytes / staged_blocks);
  job.slotted =
      !two_shot && lanes == 1 && job.cut.rounds == 1 && job.cut.piece * staged_blocks <= tuning.slot_bytes;
  job.mark.kind |=
      static_cast<std::uint64_t>(lanes - 1) << Mark::method_shift | (two_shot ? Mark::two_shots : 0);

  const auto range = [&](const std::byte* data, bool is_used, bool has_blocks) {
    return is_used ? Range(data, bytes * (has_blocks ? team_.ranks : 1)) : Range();
  };
  return {&call, job, range(call.send, job.is_sender(team_.rank), shape.send_blocks),
          range(call.receive, job.is_receiver(team_.rank), shape.receive_blocks)};
}

Launch Collectives::plan_alone(const Planned& planned) const {
  const Job& job = planned.job;
  const std::uint32_t barriers = job.cut.rounds + (job.two_shot ? 1 : 0);
  Launch launch{job.reduces ? reduce_kernel(job.mark.type(), job.mark.op()) : Kernel::tutti_move,
                static_cast<int>(job.cut.lanes),
                arrived,
                gated_on(),
                CollectiveLaunch{.team = team_,
                                 .job = job,
                                 .call = planned.call->name(),
                                 .factor = planned.call->factor,
                                 .barriers = barriers},
                team_.gated ? barriers + 1 : 1};
  const bool is_long = barriers > 1 || work_of(job, job.cut.block, team_.ranks) >= means_.tuning.direct_from;
  if (is_long && means_.tuning.works_in_place && !job.slotted && !must_be_staged(*planned.call) &&
      means_.find)
    expose(planned, launch);
  return launch;
}

/// A rank that no peer reads from or writes to still needs a registered buffer. It would otherwise have to
/// expect a direct pass in every call.
void Collectives::expose(const Planned& planned, Launch& launch) const {
  auto& parameters = std::get<CollectiveLaunch>(launch.parameters);
  const bool pushes = plan::can_take_two_shots(planned.call->signature.collective);
  std::shared_ptr<const Exposure> input;
  std::shared_ptr<const Exposure> output;
  if (!planned.input.empty()) {
    input = means_.find(planned.input.data(), planned.input.size());
    if (!input) return;
  }
  if (!planned.output.empty() && (pushes || !input)) {
    output = means_.find(planned.output.data(), planned.output.size());
    if (!output) return;
  }
  for (int rank = 0; rank < team_.ranks; ++rank) {
    if (input) parameters.views[rank].send = input->address_for(rank, planned.input.data());
    if (output) parameters.views[rank].receive = output->address_for(rank, planned.output.data());
  }
  const std::size_t bytes = planned.call->bytes();
  parameters.exposes = true;
  parameters.pushes = pushes;
  parameters.direct_cut = spread(pushes ? slice_of(bytes, team_.ranks) : bytes, pushes ? bytes : plan::never,
                                 launch.blocks, longest_direct_piece);
  launch.exposures = {input, output};
  // For starting again, staged.
  if (team_.gated) ++launch.stretches;
}

Launch Collectives::plan_bundle() const {
  BundleLaunch bundle{.team = team_};
  for (const auto& [call, job, input, output] : held_) {
    bundle.parcels[bundle.count++] = {.mark = job.mark,
                                      .own = job.own,
                                      .number = call->number,
                                      .piece = static_cast<std::uint16_t>(job.cut.piece),
                                      .all_send = RankSet(job.senders).size() > 1,
                                      .all_receive = RankSet(job.receivers).size() > 1,
                                      .reduces = job.reduces,
                                      .send_blocks = job.send_blocks,
                                      .receive_blocks = job.receive_blocks};
  }
  return {Kernel::tutti_bundle, std::min(bundle.count, means_.tuning.lanes), arrived, gated_on(), bundle,
          team_.gated ? 2U : 1U};
}

}  // namespace tutti::cuda
