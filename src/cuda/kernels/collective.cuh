#pragma once

#include "cuda/kernels/direct.cuh"
#include "cuda/kernels/scaling.cuh"
#include "cuda/kernels/signals.cuh"
#include "cuda/kernels/staging.cuh"
#include "cuda/kernels/timer.cuh"

namespace tutti::cuda {

/// One thread block's way through the barriers of a collective.
///
/// A rank registers its buffers by itself, so the first barrier also decides the method. A rank that exposes
/// its buffers stages nothing before it. If all have done so, one direct pass and a second barrier finish the
/// call. If only some have, all start again, staged.
class CollectiveLane {
 public:
  __device__ __forceinline__ explicit CollectiveLane(const CollectiveLaunch& launch)
      : launch_(launch), team_(launch.team), job_(launch.job) {}

  /// Broadcast, all-gather, gather, scatter and all-to-all.
  __device__ __forceinline__ void move() {
    const auto work = [this](std::uint32_t segment) {
      if (course_.mode == Mode::direct) {
        for (std::uint32_t round = 0; goes_on(round); ++round) DirectPass(launch_).move(round);
        return;
      }
      if (segment < job_.cut.rounds) staging().stage(segment, /*keeps_own=*/true, PlainCopier());
      if (segment >= 1) staging().collect(segment - 1);
    };
    run(work, [](std::uint32_t) {});
  }

  /// All-reduce, reduce and reduce-scatter.
  template <DataType Type>
  __device__ __forceinline__ void reduce() {
    reduce_with(PlainCopier(), [this](const Sum& sum) { reduce_run<Type>(job_.mark.op(), sum); });
  }

  __device__ __forceinline__ void sum_scaled() {
    const Scale scale{job_.mark.type(), launch_.factor.read(job_.mark.type())};
    reduce_with(ScalingCopier{scale},
                [scale](const Sum& sum) { run_scaled<ScaledSum>(scale, sum.to, sum.from, sum.bytes); });
  }

 private:
  using Mode = Course::Mode;

  __device__ __forceinline__ Staging staging() const { return {team_, job_, blockIdx.x, barriers_}; }

  /// Both methods share one call of `combiner`, which is most of a kernel's code.
  template <typename Copier, typename Combiner>
  __device__ __forceinline__ void reduce_with(const Copier& copier, const Combiner& combiner) {
    const auto work = [&](std::uint32_t segment) {
      const bool direct = course_.mode == Mode::direct;
      const std::uint32_t rounds = job_.cut.rounds;
      if (!direct && segment < rounds) staging().stage(segment, /*keeps_own=*/false, copier);
      const bool sums = segment >= 1 && segment <= rounds;
#pragma unroll 1
      for (std::uint32_t index = 0; direct ? goes_on(index) : sums && index == 0; ++index) {
        const Sum sum = direct ? DirectPass(launch_).sum(index, is_ragged_) : staging().sum(segment - 1);
        if (sum.to.first != nullptr) combiner(sum);
      }
      // No barrier follows the last segment.
      if (segment >= 2 && job_.two_shot && (segment > rounds || !staging().collects_late()))
        staging().collect(segment - 2);
    };
    run(work, [this](std::uint32_t segment) {
      if (segment >= 2 && staging().collects_late()) staging().collect(segment - 2, /*is_late=*/true);
    });
  }

  /// Each segment does its `work`, arrives at the next barrier, and does its `late_work` before it waits
  /// there.
  template <typename Work, typename LateWork>
  __device__ __forceinline__ void run(const Work& work, const LateWork& late_work) {
    LaneState& state = team_.lane_states[blockIdx.x];
    const Stretch stretch = launch_.stretch;
    barriers_ = state.barriers;
    course_ = stretch.begins ? Course{launch_.exposes ? Mode::exposed : Mode::staged, 0} : state.course;
    if (course_.mode == Mode::finished) return pass_gates();
    // A call that has begun goes on to its next wait, where it withdraws its buffers if it must.
    if (stretch.begins && is_halted(team_, blockIdx.x)) {
      if (threadIdx.x == 0) state.course.mode = Mode::halted;
      return;
    }
    if (course_.mode == Mode::halted) return;
    Timer(team_).start(stretch.begins);
    list_areas(team_);
#pragma unroll 1
    while (true) {
      if (course_.segment != 0 && !meet_peers(state)) return give_up(state);
      const bool is_last = course_.segment == (course_.mode == Mode::staged ? launch_.barriers : 2);
      if (course_.mode == Mode::staged || course_.segment == 1) work(course_.segment);
      if (is_cut_short_) return give_up(state);
      if (is_last) {
        finish();
        break;
      }
      arrive();
      late_work(course_.segment);
      if (course_.segment++ == 0 && measures_delay(launch_.call))
        state.arrived_at = arrived_at_ = nanoseconds();
      if (!stretch.ends) break;
    }
    // Every way here has a block barrier, so all threads have read the state.
    if (threadIdx.x != 0) return;
    state.barriers = barriers_;
    state.course = course_;
  }

  /// Whether a direct pass has that round, and no peer has taken its buffers back.
  __device__ __forceinline__ bool goes_on(std::uint32_t round) {
    if (round == launch_.direct_cut.rounds) return false;
    if (round != 0) is_cut_short_ = !all_stand_by();
    return !is_cut_short_;
  }

  /// A rank raises its flag, fences and looks here; one that withdraws fences and then looks at the flag. So
  /// either this sees the withdrawal, or the peer knows that it must wait.
  __device__ __forceinline__ bool all_stand_by() const {
    bool failed = false;
    for_own_peers(team_, [&](int peer) {
      fence();
      failed = failed || !Link(team_, peer, launch_.call).stands_by(arrived, barriers_);
    });
    return !in_any_thread(failed);
  }

  __device__ __forceinline__ void arrive() {
    __syncthreads();
    ++barriers_;
    for_own_peers(team_, [this](int peer) {
      const Link link(team_, peer);
      Mark mark = job_.mark;
      if (course_.mode == Mode::exposed) {
        mark.kind |= Mark::exposed;
        link.post_buffers(arrived, launch_.views[peer]);
      }
      link.raise_flag(arrived, barriers_, mark);
    });
  }

  /// Waits at the latest barrier, and settles the method. False if the call has failed.
  __device__ __forceinline__ bool meet_peers(const LaneState& state) {
    bool failed = false;
    bool some_expose = false;
    bool some_stage = false;
    for_own_peers(team_, [&](int peer) {
      const Link link(team_, peer, launch_.call);
      failed = failed || !link.await_arrival(barriers_);
      // Ranks that have agreed to stage a call have nothing more to compare.
      if (failed || (course_.mode == Mode::staged && course_.segment > 1)) return;
      const Mark theirs = link.mark(arrived, barriers_);
      failed = !link.agrees(theirs, job_.mark) ||
               (course_.mode == Mode::direct && !link.stands_by(arrived, barriers_ - 1));
      some_expose = some_expose || theirs.is_exposed();
      some_stage = some_stage || !theirs.is_exposed();
    });
    const bool is_plain = !in_any_thread(failed || some_expose || course_.mode == Mode::exposed);
    if (course_.segment == 1 && measures_delay(launch_.call))
      record_delay(team_, launch_.call, launch_.stretch.begins ? arrived_at_ : state.arrived_at);
    if (is_plain) return true;
    if (in_any_thread(failed)) return false;
    if (!in_any_thread(some_stage || course_.mode == Mode::staged)) return list_buffers();
    course_ = {Mode::staged, 0};
    return true;
  }

  __device__ __forceinline__ bool list_buffers() {
    std::uintptr_t addresses = address_of(job_.own.send) | address_of(job_.own.receive);
    if (static_cast<unsigned>(team_.rank) % blockDim.x == threadIdx.x)
      block_shared<Directory>().of[team_.rank] = job_.own;
    for_own_peers(team_, [&](int peer) {
      const Buffers buffers = block_shared<Directory>().of[peer] = Link(team_, peer).buffers(arrived);
      addresses |= address_of(buffers.send) | address_of(buffers.receive);
    });
    is_ragged_ = in_any_thread(addresses % pack_bytes != 0);
    course_.mode = Mode::direct;
    return all_stand_by();
  }

  /// The program may reuse or free the buffers as soon as the kernel has ended.
  __device__ __forceinline__ void give_up(LaneState& state) const {
    if (threadIdx.x == 0) {
      halt(team_, blockIdx.x);
      state.course.mode = Mode::halted;
    }
    if (course_.mode == Mode::staged) return;
    const std::uint64_t exposed_at = barriers_ - (course_.segment - 1);
    for_own_peers(team_, [&](int peer) { Link(team_, peer).withdraw(arrived, exposed_at); });
    const std::uint64_t now = nanoseconds();
    for_own_peers(team_, [&](int peer) {
      const Link link(team_, peer);
      if (link.has_reached(arrived, exposed_at)) link.outwait(arrived, exposed_at + 1, now);
    });
  }

  __device__ __forceinline__ void finish() {
    course_.mode = Mode::finished;
    if (!launch_.stretch.ends) pass_gates();
    Timer(team_).stop(1, gridDim.x, [this](int) { return Timer::Subject{job_.mark, launch_.call.number}; });
  }

  /// A direct pass can end the call before its last launch. The gates stay open until that one.
  __device__ __forceinline__ void pass_gates() const {
    for_own_peers(team_, [this](int peer) {
      const Link link(team_, peer);
      link.pass_gate(arrived);
      if (launch_.stretch.ends) link.set_gate(arrived, barriers_ + 1);
    });
  }

  const CollectiveLaunch& launch_;
  const Team& team_;
  const Job& job_;
  /// How many barriers this lane has come to, ever.
  std::uint64_t barriers_ = 0;
  std::uint64_t arrived_at_ = 0;
  Course course_{};
  bool is_ragged_ = false;
  bool is_cut_short_ = false;
};

}  // namespace tutti::cuda
