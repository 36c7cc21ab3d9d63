#pragma once

#include "cuda/kernels/packs.cuh"
#include "cuda/kernels/signals.cuh"
#include "cuda/kernels/timer.cuh"

namespace tutti::cuda {

/// One thread block's share of a group's sends and receives.
///
/// For each sender and lane, a receiver has a mailbox of two pieces. The block looks at all of its channels
/// in turn and moves whichever pieces can move, so a peer that is late holds up no other. An exposed send
/// has one piece in each lane, the buffer's address, and ends when the receiver has read its share from
/// there.
class TransferLane {
 public:
  __device__ __forceinline__ explicit TransferLane(const TransferLaunch& launch)
      : launch_(launch),
        team_(launch.team),
        state_(launch.team.lane_states[blockIdx.x]),
        channels_(block_shared<Channels>().channels) {}

  __device__ __forceinline__ void run() {
    if (is_halted(team_, blockIdx.x)) return;
    Timer(team_).start(/*begins=*/true);
    for_own_channels([this](int index) { start(index, launch_.channel_starts[index]); });
    bool failed = false;
#pragma unroll 1
    for (;;) {
      for_own_channels([&](int index) { failed = failed || !look(index); });
      if (in_any_thread(failed)) break;

      bool moved = false;
#pragma unroll 1
      for (int index = 0; index < launch_.channels; ++index) {
        if (!channels_[index].ready) continue;
        move_piece(channels_[index]);
        moved = true;
      }
      __syncthreads();

      bool unfinished = false;
      for_own_channels([&](int index) {
        if (channels_[index].ready && !failed) failed = !finish_piece(index);
        unfinished = unfinished || !is_finished(index);
      });
      if (!in_any_thread(unfinished)) return record_times();
      if (!moved) pause();
    }
    give_up();
  }

 private:
  /// Written by one thread, and read by all between the first two block barriers of a turn.
  struct Channel {
    /// Of the current transfer's next piece.
    std::uint64_t offset;
    /// How many pieces have ever passed this way.
    std::uint64_t pieces;
    std::uint64_t looks;
    /// For a receive that is ready: the sender's buffer, if that is exposed.
    const std::byte* source;
    int transfer;
    bool ready;
    /// For an exposed send: the address has been posted.
    bool lent;
  };
  struct Channels {
    Channel channels[TransferLaunch::capacity];
  };

  template <typename Work>
  __device__ __forceinline__ void for_own_channels(const Work& work) const {
    for (int index = static_cast<int>(threadIdx.x); index < launch_.channels;
         index += static_cast<int>(blockDim.x)) {
      work(index);
    }
  }

  __device__ __forceinline__ bool is_finished(int index) const {
    return channels_[index].transfer == launch_.channel_starts[index + 1];
  }

  __device__ __forceinline__ std::uint64_t& pieces_of(const Transfer& transfer) const {
    return (transfer.sends ? state_.pieces_sent : state_.pieces_received)[transfer.peer];
  }

  /// Goes to the first transfer, from `first` on, that has a piece for this lane.
  __device__ __forceinline__ void start(int index, int first) const {
    Channel& channel = channels_[index];
    channel.looks = 0;
    channel.lent = false;
    for (channel.transfer = first; !is_finished(index); ++channel.transfer) {
      const Transfer& transfer = launch_.transfers[channel.transfer];
      channel.offset = std::uint64_t{blockIdx.x} * transfer.piece;
      channel.pieces = pieces_of(transfer);
      if (blockIdx.x < transfer.lanes && channel.offset < transfer.bytes) return;
    }
  }

  /// The flag that a transfer waits for, and the count that lets the piece after the first `pieces` move.
  __device__ __forceinline__ static Signal awaited(const Transfer& transfer) {
    return transfer.sends ? emptied : filled;
  }
  __device__ __forceinline__ static std::uint64_t needed(const Transfer& transfer, std::uint64_t pieces) {
    if (transfer.sends) return pieces == 0 ? 0 : pieces - 1;
    return pieces + 1;
  }

  __device__ __forceinline__ static Mark mark_of(const Transfer& transfer) {
    const auto type = static_cast<DataType>(transfer.type);
    return make_mark(transfer.bytes / size_of(type), Collective::send, type, ReduceOp::sum, 0);
  }

  /// Finds out whether the channel's next piece can move. False if it never will.
  __device__ __forceinline__ bool look(int index) const {
    Channel& channel = channels_[index];
    channel.ready = false;
    if (is_finished(index)) return true;
    const Transfer& transfer = launch_.transfers[channel.transfer];
    const Link link(team_, transfer.peer, transfer.call());
    const std::uint64_t count = channel.lent ? channel.pieces : needed(transfer, channel.pieces);
    const Link::Look look = link.look(awaited(transfer), count, channel.looks);
    channel.ready = look == Link::Look::reached;
    channel.source = nullptr;
    if (!channel.ready || transfer.sends) return look != Link::Look::hopeless;
    const Mark theirs = link.mark(filled, count);
    if (!link.agrees(theirs, mark_of(transfer))) return false;
    if (!theirs.is_exposed()) return true;
    channel.source = link.buffers(filled).send;
    return link.stands_by(filled, count);
  }

  __device__ __forceinline__ void move_piece(const Channel& channel) const {
    const Transfer& transfer = launch_.transfers[channel.transfer];
    if (transfer.exposed) return;
    const int sender = transfer.sends ? team_.rank : transfer.peer;
    const int receiver = transfer.sends ? transfer.peer : team_.rank;
    const std::size_t mailbox = (sender - (sender > receiver ? 1 : 0)) * team_.peer_lanes + blockIdx.x;
    std::byte* slot =
        team_.areas[receiver] + team_.mailboxes + (2 * mailbox + channel.pieces % 2) * team_.peer_lane_bytes;
    std::byte* piece = transfer.buffer + channel.offset;
    const std::byte* arrival = channel.source != nullptr ? channel.source + channel.offset : slot;
    copy_run({transfer.sends ? slot : piece, nullptr}, transfer.sends ? piece : arrival,
             static_cast<std::uint32_t>(clip(channel.offset, transfer.piece, transfer.bytes)));
  }

  /// False if what was read is of no use.
  __device__ __forceinline__ bool finish_piece(int index) const {
    Channel& channel = channels_[index];
    const Transfer& transfer = launch_.transfers[channel.transfer];
    const Link link(team_, transfer.peer, transfer.call());
    channel.offset += static_cast<std::uint64_t>(transfer.lanes) * transfer.piece;
    if (channel.source != nullptr) {
      if (channel.offset < transfer.bytes) return true;
      fence();
      if (!link.stands_by(filled, channel.pieces + 1)) return false;
    }
    if (!channel.lent) {
      Mark mark = mark_of(transfer);
      if (transfer.exposed) {
        mark.kind |= Mark::exposed;
        link.post_buffers(filled, {transfer.buffer, nullptr});
      }
      pieces_of(transfer) = ++channel.pieces;
      link.raise_flag(transfer.sends ? filled : emptied, channel.pieces, mark);
      channel.lent = transfer.exposed;
      if (channel.lent) return true;
    }
    link.set_gate(awaited(transfer), needed(transfer, channel.pieces));
    if (channel.lent || channel.offset >= transfer.bytes) start(index, channel.transfer + 1);
    return true;
  }

  /// The program may reuse or free the buffers as soon as the kernel has ended.
  __device__ __forceinline__ void give_up() const {
    if (threadIdx.x == 0) halt(team_, blockIdx.x);
    const auto for_own_loans = [this](const auto& work) {
      for_own_channels([&](int index) {
        const Channel& channel = channels_[index];
        if (channel.lent) work(Link(team_, launch_.transfers[channel.transfer].peer), channel.pieces);
      });
    };
    for_own_loans([](const Link& link, std::uint64_t count) { link.withdraw(filled, count); });
    const std::uint64_t now = nanoseconds();
    for_own_loans([now](const Link& link, std::uint64_t count) { link.outwait(emptied, count, now); });
  }

  __device__ __forceinline__ void record_times() const {
    Timer(team_).stop(launch_.channel_starts[launch_.channels], gridDim.x, [this](int index) {
      const Transfer& transfer = launch_.transfers[index];
      const Mark mark = mark_of(transfer);
      return Timer::Subject{
          make_mark(mark.count, transfer.call().collective, mark.type(), ReduceOp::sum, transfer.peer),
          transfer.sequence};
    });
  }

  const TransferLaunch& launch_;
  const Team& team_;
  LaneState& state_;
  Channel* channels_;
};

}  // namespace tutti::cuda
