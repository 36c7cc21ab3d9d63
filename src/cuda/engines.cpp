#include "cuda/engines.h"

#include "plan/shape.h"

namespace tutti::cuda {
namespace {

/// Operations on latches, queued in one call. A graph freezes the value that a stream waits for, so each wait
/// is for a constant, and clears its latch. A peer sets that again only after this rank's next signal to it.
class Batch {
 public:
  explicit Batch(const EngineLaunch& launch) : team_(launch.team), call_(launch.call) {}

  void signal(Signal signal, RankSet peers) {
    for (const int peer : peers) write(&team_.controls[peer].latch(signal, team_.rank).set, 1U);
  }

  void await(Signal signal, RankSet peers) {
    Control& control = team_.controls[team_.rank];
    for (const int peer : peers) {
      Latch& latch = control.latch(signal, peer);
      write(&control.waits[signal][peer], call_.word());
      operations_.emplace_back().waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_64,
                                              .address = reinterpret_cast<CUdeviceptr>(&latch),
                                              .value64 = 1,
                                              .flags = CU_STREAM_WAIT_VALUE_GEQ};
      // In this order, or the host would see a wait at a closed latch.
      write(&control.waits[signal][peer], std::uint64_t{0});
      if (signal != intact) write(&latch.set, 0U);
    }
  }

  void queue(CUstream stream) {
    constexpr std::size_t most = 255;
    for (std::size_t first = 0; first < operations_.size(); first += most) {
      const auto count = static_cast<unsigned>(clip(first, most, operations_.size()));
      check(driver().cuStreamBatchMemOp(stream, count, &operations_[first], 0),
            "make stream wait for a peer (try NCCL_CTA_POLICY=0)");
    }
    operations_.clear();
  }

 private:
  template <typename Word>
  void write(Word* address, Word value) {
    operations_.emplace_back().writeValue = {
        .operation = sizeof(Word) == 8 ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32,
        .address = reinterpret_cast<CUdeviceptr>(address),
        .value64 = value};
  }

  const Team& team_;
  CallName call_;
  std::vector<CUstreamBatchMemOpParams> operations_;
};

void stamp(const EngineLaunch& launch, bool begins, const Module& module, CUstream stream) {
  if (launch.team.laps == nullptr) return;
  const StampLaunch parameters{launch.team, launch.mark, launch.call.number, begins};
  module.launch(Kernel::tutti_stamp, 1, &parameters, stream);
}

}  // namespace

EngineLaunch plan_engines(const Call& call, const Team& team, const Agenda& agenda) {
  const plan::Shape shape = plan::shape_of(call.signature, team.ranks);
  EngineLaunch launch{.team = team,
                      .mark = mark_of(call.signature),
                      .call = call.name(),
                      .bytes = call.bytes(),
                      .sources = shape.writers_to(team.rank),
                      .readers = shape.readers_of(team.rank)};
  // Each rank starts with the next, which spreads the load, and ends with itself.
  for (int distance = 1; distance <= team.ranks && shape.receivers.contains(team.rank); ++distance) {
    const int peer = team.after(distance);
    if (!shape.senders.contains(peer)) continue;
    const EngineLaunch::Copy copy{
        call.receive + (shape.receive_blocks ? peer * launch.bytes : 0),
        agenda.send_buffer_of(peer) + (shape.send_blocks ? team.rank * launch.bytes : 0)};
    if (copy.to != copy.from) launch.copies.push_back(copy);
  }
  return launch;
}

void issue(const EngineLaunch& launch, const Module& module, CUstream stream) {
  stamp(launch, /*begins=*/true, module, stream);
  Batch batch(launch);
  batch.signal(offered, launch.readers);
  batch.await(offered, launch.sources);
  batch.queue(stream);
  for (const EngineLaunch::Copy& copy : launch.copies) {
    check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(copy.to),
                                 reinterpret_cast<CUdeviceptr>(copy.from), launch.bytes, stream),
          "queue a copy on stream");
  }
  // A source that has given up may have used its buffer again while it was being read.
  batch.await(intact, launch.sources);
  batch.signal(released, launch.sources);
  batch.await(released, launch.readers);
  batch.queue(stream);
  stamp(launch, /*begins=*/false, module, stream);
}

}  // namespace tutti::cuda
