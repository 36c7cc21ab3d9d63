#pragma once

#include "cuda/kernels/intrinsics.cuh"
#include "cuda/kernels/protocol.h"

namespace tutti::cuda {

/// Has the threads of the block share out the other ranks, always in the same way.
template <typename Work>
__device__ __forceinline__ void for_own_peers(const Team& team, const Work& work) {
  for (int peer = static_cast<int>(threadIdx.x); peer < team.ranks; peer += static_cast<int>(blockDim.x)) {
    if (peer != team.rank) work(peer);
  }
}

/// A block barrier.
__device__ __forceinline__ bool in_any_thread(bool condition) {
  return __syncthreads_or(condition ? 1 : 0) != 0;
}

/// Lane 0 has a part in every call, so with it halted no peer takes what a failed call has left for a result.
__device__ __forceinline__ void halt(const Team& team, unsigned lane) {
  store_relaxed(&team.lane_states[lane].halted, std::uint64_t{1});
  store_relaxed(&team.lane_states[0].halted, std::uint64_t{1});
}

/// Whether the lane must do nothing. The whole block must ask.
__device__ __forceinline__ bool is_halted(const Team& team, unsigned lane) {
  const bool is_stopped =
      team.uses_engines && threadIdx.x == 0 && load_acquire(&team.controls[team.rank].stop) != 0;
  if (is_stopped) halt(team, lane);
  return in_any_thread(is_stopped || load_relaxed(&team.lane_states[lane].halted) != 0);
}

/// The host's memory is far away, so a short wait is left out.
__device__ __forceinline__ void record_delay(const Team& team, CallName call, std::uint64_t since) {
  constexpr std::uint64_t shortest = 20'000;
  const std::uint64_t delay = nanoseconds() - since;
  if (delay < shortest) return;
  const auto sequence = static_cast<std::uint32_t>(call.number);
  store_relaxed(&team.controls[team.rank].delays[sequence % Control::delay_count],
                delay / 1000 << 32 | sequence);
}

/// Whether this thread is the one that measures how long `call` waits for the last rank.
__device__ __forceinline__ bool measures_delay(CallName call) {
  return blockIdx.x == 0 && threadIdx.x == 0 && all_need_all(call.collective);
}

/// The flags and gates between a lane of this rank and the same lane of one peer. One thread of the block
/// uses it. `call` is for reports, which block 0 makes.
class Link {
 public:
  __device__ __forceinline__ Link(const Team& team, int peer, CallName call = {}, unsigned lane = blockIdx.x)
      : team_(team), peer_(peer), lane_(lane), call_(call.word()) {}

  /// The block must have passed a barrier since the accesses that this publishes.
  __device__ __forceinline__ void raise_flag(Signal signal, std::uint64_t count, Mark mark) const {
    post_mark(signal, count, mark);
    store_release(&outward(signal).count, team_.first_step + count);
    if (!keeps_gates()) return;
    fence();
    store_relaxed(&team_.controls[peer_].gates[signal][team_.rank], 1U);
  }

  /// The next flag publishes these two.
  __device__ __forceinline__ void post_mark(Signal signal, std::uint64_t count, Mark mark) const {
    mark_in(peer_, signal, team_.rank, count) = mark;
  }
  __device__ __forceinline__ void post_buffers(Signal signal, Buffers buffers) const {
    outward(signal).buffers = buffers;
  }

  /// What the peer has posted for a count that it has reached.
  __device__ __forceinline__ Mark mark(Signal signal, std::uint64_t count) const {
    return mark_in(team_.rank, signal, peer_, count);
  }
  __device__ __forceinline__ Buffers buffers(Signal signal) const { return inward(signal).buffers; }

  enum class Look { reached, not_yet, hopeless };

  /// Looks once whether the flag has reached `count`. `looks` counts those in vain, from 0. The host's words
  /// are far away, so only a wait that has lasted uses them.
  __device__ __forceinline__ Look look(Signal signal, std::uint64_t count, std::uint64_t& looks) const {
    constexpr std::uint64_t patience = 64;
    if (has_reached(signal, count)) {
      if (looks >= patience || team_.gated) mark_wait(signal, 0);
      looks = 0;
      return Look::reached;
    }
    if (++looks % patience != 0) return Look::not_yet;
    if (looks == patience) {
      mark_wait(signal, call_);
      // The peer may have opened it late, for the count before, and the host takes an open gate for no wait.
      set_gate(signal, count);
    }
    if (stopped()) return Look::hopeless;
    // A peer that left just after raising the flag has done its part.
    if (departed() && !has_reached(signal, count)) store_relaxed(&control().departures[peer_], call_);
    return Look::not_yet;
  }

  /// False if the peer will never come to that barrier.
  __device__ __forceinline__ bool await_arrival(std::uint64_t count) const {
    for (std::uint64_t looks = 0;; pause()) {
      const Look found = look(arrived, count, looks);
      if (found == Look::hopeless) return false;
      if (found == Look::reached) break;
    }
    set_gate(arrived, count + 1);
    return true;
  }

  /// Closes the gate until the flag reaches `count`. Whoever opens a gate first makes its reason visible,
  /// then fences; this closes, fences, then looks for a reason. So one of the two leaves it open.
  __device__ __forceinline__ void set_gate(Signal signal, std::uint64_t count) const {
    if (!keeps_gates()) return;
    std::uint32_t* gate = &control().gates[signal][peer_];
    store_relaxed(gate, 0U);
    fence();
    if (has_reached(signal, count) || stopped() || departed()) store_relaxed(gate, 1U);
  }

  /// For a launch that has nothing to wait for, behind a stream that has waited.
  __device__ __forceinline__ void pass_gate(Signal signal) const {
    if (!keeps_gates()) return;
    mark_wait(signal, 0);
    store_relaxed(&control().gates[signal][peer_], 1U);
  }

  /// If not, it returns only when the host says stop.
  __device__ __forceinline__ bool agrees(Mark theirs, Mark own) const {
    if (theirs.agrees_with(own)) return true;
    // Lane 0 has a part in every call. The others may be comparing different calls.
    if (blockIdx.x == 0) report_disagreement(theirs, own);
    while (!stopped()) pause();
    return false;
  }

  /// Takes back the buffers that were exposed at `count`.
  __device__ __forceinline__ void withdraw(Signal signal, std::uint64_t count) const {
    store_relaxed(&outward(signal).withdrawn, team_.first_step + count);
    fence();
  }

  /// Whether the buffers that the peer exposed at `count` are still to be had. If not, it returns only when
  /// the host says stop.
  __device__ __forceinline__ bool stands_by(Signal signal, std::uint64_t count) const {
    if (!has_withdrawn(signal, count)) return true;
    for (; !stopped(); pause()) {
      if (departed()) store_relaxed(&control().departures[peer_], call_);
    }
    return false;
  }

  /// After a withdrawal, gives a peer that may be at work in the buffers time to raise its flag to `count`.
  /// It looks for a withdrawal before each round, and a round is much shorter than this.
  __device__ __forceinline__ void outwait(Signal signal, std::uint64_t count, std::uint64_t since) const {
    constexpr std::uint64_t grace = 250'000'000;
    while (!has_reached(signal, count) && nanoseconds() - since < grace) pause();
  }

  __device__ __forceinline__ bool has_reached(Signal signal, std::uint64_t count) const {
    return count == 0 || load_acquire(&inward(signal).count) >= team_.first_step + count;
  }

  __device__ __forceinline__ bool stopped() const { return load_acquire(&control().stop) != 0; }

 private:
  __device__ __forceinline__ bool has_withdrawn(Signal signal, std::uint64_t count) const {
    return load_relaxed(&inward(signal).withdrawn) == team_.first_step + count;
  }

  __device__ __forceinline__ void mark_wait(Signal signal, std::uint64_t word) const {
    if (blockIdx.x == 0) store_relaxed(&control().waits[signal][peer_], word);
  }

  __device__ __forceinline__ Flags& flags_of(int owner) const {
    return *reinterpret_cast<Flags*>(team_.areas[owner]);
  }
  __device__ __forceinline__ Flag& inward(Signal signal) const {
    return flags_of(team_.rank).flags[signal][lane_][peer_];
  }
  __device__ __forceinline__ Flag& outward(Signal signal) const {
    return flags_of(peer_).flags[signal][lane_][team_.rank];
  }
  __device__ __forceinline__ Mark& mark_in(int owner, Signal signal, int writer, std::uint64_t count) const {
    if (signal == arrived && lane_ == 0) return flags_of(owner).marks[writer][count % plan::slot_count];
    return flags_of(owner).flags[signal][lane_][writer].marks[count % 2];
  }

  __device__ __forceinline__ Control& control() const { return team_.controls[team_.rank]; }
  __device__ __forceinline__ bool keeps_gates() const { return team_.gated && blockIdx.x == 0; }
  __device__ __forceinline__ bool departed() const {
    return (load_acquire(&control().departed) >> peer_ & 1) != 0;
  }

  __device__ __forceinline__ void report_disagreement(Mark theirs, Mark own) const {
    Disagreement& fault = control().disagreements[peer_];
    store_relaxed(&fault.theirs.count, theirs.count);
    store_relaxed(&fault.theirs.kind, theirs.kind);
    store_relaxed(&fault.own.count, own.count);
    store_relaxed(&fault.own.kind, own.kind);
    store_release(&fault.call, call_);
  }

  const Team& team_;
  int peer_;
  unsigned lane_;
  std::uint64_t call_;
};

}  // namespace tutti::cuda
