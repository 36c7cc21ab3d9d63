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
    run([this](std::uint32_t segment) {
      if (course_.mode == Mode::direct) return DirectPass(launch_).move();
      if (segment < job_.cut.rounds) staging().stage(segment, /*keeps_own=*/true, PlainCopier());
      if (segment >= 1) staging().collect(segment - 1);
    });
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
    run([&](std::uint32_t segment) {
      const bool direct = course_.mode == Mode::direct;
      const std::uint32_t rounds = job_.cut.rounds;
      if (!direct && segment < rounds) staging().stage(segment, /*keeps_own=*/false, copier);
      const std::uint32_t sums = direct                              ? launch_.direct_cut.rounds
                                 : segment >= 1 && segment <= rounds ? 1
                                                                     : 0;
#pragma unroll 1
      for (std::uint32_t index = 0; index < sums; ++index) {
        const Sum sum = direct ? DirectPass(launch_).sum(index, is_ragged_) : staging().sum(segment - 1);
        if (sum.to.first != nullptr) combiner(sum);
      }
      if (segment >= 2 && job_.two_shot) staging().collect(segment - 2);
    });
  }

  template <typename Segment>
  __device__ __forceinline__ void run(const Segment& work) {
    LaneState& state = team_.lane_states[blockIdx.x];
    const Stretch stretch = launch_.stretch;
    barriers_ = state.barriers;
    course_ = stretch.begins ? Course{launch_.exposes ? Mode::exposed : Mode::staged, 0} : state.course;
    if (state.halted != 0) return;
    if (course_.mode == Mode::finished) return pass_gates();
    bool healthy = !(stretch.begins && finds_stop_at_start(team_));
    Timer(team_).start(stretch.begins);
    list_areas(team_);
#pragma unroll 1
    while (healthy) {
      if (course_.segment != 0) healthy = meet_peers(state);
      if (!healthy) break;
      const bool is_last = course_.segment == (course_.mode == Mode::staged ? launch_.barriers : 2);
      if (course_.mode == Mode::staged || course_.segment == 1) work(course_.segment);
      if (is_last) {
        finish();
        break;
      }
      arrive();
      if (course_.segment++ == 0 && keeps_time()) state.arrived_at = arrived_at_ = nanoseconds();
      if (!stretch.ends) break;
    }
    if (!healthy && course_.mode != Mode::staged && course_.segment != 0) withdraw();
    // Every way here has a block barrier, so all threads have read the state.
    if (threadIdx.x != 0) return;
    state.barriers = barriers_;
    state.halted = healthy ? 0 : 1;
    state.course = course_;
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
      if (failed) return;
      const Mark theirs = link.mark(arrived, barriers_);
      failed = !link.agrees(theirs, job_.mark) ||
               (course_.mode == Mode::direct && !link.stands_by(arrived, barriers_ - 1));
      some_expose = some_expose || theirs.is_exposed();
      some_stage = some_stage || !theirs.is_exposed();
    });
    const bool is_plain = !in_any_thread(failed || some_expose || course_.mode == Mode::exposed);
    if (course_.segment == 1 && keeps_time())
      record_delay(launch_.stretch.begins ? arrived_at_ : state.arrived_at);
    if (is_plain) return true;
    if (in_any_thread(failed)) return false;
    if (!in_any_thread(some_stage || course_.mode == Mode::staged)) return list_buffers();
    course_ = {Mode::staged, 0};
    return true;
  }

  __device__ __forceinline__ bool list_buffers() {
    bool failed = false;
    std::uintptr_t addresses = address_of(job_.own.send) | address_of(job_.own.receive);
    if (static_cast<unsigned>(team_.rank) % blockDim.x == threadIdx.x)
      block_shared<Directory>().of[team_.rank] = job_.own;
    for_own_peers(team_, [&](int peer) {
      const Link link(team_, peer, launch_.call);
      if (launch_.pushes) fence();
      failed = failed || !link.stands_by(arrived, barriers_);
      const Buffers buffers = block_shared<Directory>().of[peer] = link.buffers(arrived);
      addresses |= address_of(buffers.send) | address_of(buffers.receive);
    });
    is_ragged_ = in_any_thread(addresses % pack_bytes != 0);
    if (in_any_thread(failed)) return false;
    course_.mode = Mode::direct;
    return true;
  }

  /// The program may reuse the buffers as soon as the kernel has ended.
  __device__ __forceinline__ void withdraw() const {
    constexpr std::uint64_t longest_pass = 250'000'000;
    const std::uint64_t exposed_at = course_.mode == Mode::direct ? barriers_ - 1 : barriers_;
    for_own_peers(team_, [&](int peer) { Link(team_, peer).withdraw(arrived, exposed_at); });
    if (!launch_.pushes) return;
    const std::uint64_t until = nanoseconds() + longest_pass;
    for_own_peers(team_, [&](int peer) { Link(team_, peer).outwait_writes(exposed_at, until); });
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

  __device__ __forceinline__ bool keeps_time() const {
    return blockIdx.x == 0 && threadIdx.x == 0 && all_need_all(launch_.call.collective);
  }

  /// The host's memory is far away, so a short wait is left out.
  __device__ __forceinline__ void record_delay(std::uint64_t since) const {
    constexpr std::uint64_t shortest = 20'000;
    const std::uint64_t delay = nanoseconds() - since;
    if (delay < shortest) return;
    const auto sequence = static_cast<std::uint32_t>(launch_.call.number);
    store_relaxed(&team_.controls[team_.rank].delays[sequence % Control::delay_count],
                  delay / 1000 << 32 | sequence);
  }

  const CollectiveLaunch& launch_;
  const Team& team_;
  const Job& job_;
  /// How many barriers this lane has come to, ever.
  std::uint64_t barriers_ = 0;
  std::uint64_t arrived_at_ = 0;
  Course course_{};
  bool is_ragged_ = false;
};

}  // namespace tutti::cuda
