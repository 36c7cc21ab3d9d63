#pragma once

#include "cuda/kernels/reduction.cuh"

namespace tutti::cuda {

/// Has the directory point to the areas. It holds after the next block barrier.
__device__ __forceinline__ void list_areas(const Team& team) {
  for (int rank = static_cast<int>(threadIdx.x); rank < team.ranks; rank += static_cast<int>(blockDim.x)) {
    block_shared<Directory>().of[rank].send = team.areas[rank];
  }
}

/// One lane's share of a collective that goes through the areas, after it has come to `barriers` barriers. A
/// rank never touches a peer's buffers, so any kind of memory works.
///
/// A lane's staging memory has two halves. Between two barriers it fills one, and reads the other of its
/// peers, which they filled before the first. A peer fills that half again only after the second, so one
/// barrier a round is enough, and none is needed between calls. A slotted job has a ring in place of the
/// halves.
///
/// A barrier's fence keeps only the warp that signals busy. A lane with a spare therefore collects the
/// results of two shots *late*, between arriving and waiting. They must last one barrier longer for that, so
/// they take turns in three places: the spare, and the one that their rank's own block leaves free in each
/// half.
class Staging {
 public:
  __device__ __forceinline__ Staging(const Team& team, const Job& job, unsigned lane, std::uint64_t barriers)
      : team_(team), job_(job), lane_(lane), barriers_(barriers) {}

  /// Puts what the peers need from the send buffer into staging, and with `keeps_own` copies this rank's own
  /// part.
  template <typename Copier>
  __device__ __forceinline__ void stage(std::uint64_t round, bool keeps_own, const Copier& copier) const {
    if (!job_.is_sender(team_.rank)) return;
    const std::uint64_t readers = job_.two_shot ? ~std::uint64_t{0} : job_.receivers;
    const bool has_readers = (readers & ~(std::uint64_t{1} << team_.rank)) != 0;
    const int blocks = !job_.send_blocks ? 1 : keeps_own ? team_.ranks : team_.ranks - 1;
    for_each_run(blocks, job_.cut.piece, [&](int index, Squad squad) {
      const int block = job_.send_blocks ? team_.after(index + 1) : 0;
      const std::byte* source = job_.own.send + offset(round, block);
      const bool is_own = !job_.send_blocks || block == team_.rank;
      const bool is_shared = job_.send_blocks ? !is_own : has_readers;
      std::byte* kept = keeps_own && is_own ? own_result(round) : nullptr;
      if (kept == source) kept = nullptr;
      if (!is_shared && kept == nullptr) return;
      const Destinations to =
          is_shared ? Destinations{filling(block), kept} : Destinations{kept, nullptr, true};
      copier(to, source, job_.cut.length(round, lane_, block), squad);
    });
  }

  /// In two shots, the result is also staged.
  __device__ __forceinline__ Sum sum(std::uint64_t round) const {
    const int block = job_.send_blocks ? team_.rank : 0;
    std::byte* kept = own_result(round);
    const Destinations to =
        job_.two_shot
            ? Destinations{team_.areas[team_.rank] + result_place(barriers_, round, team_.rank), kept}
            : Destinations{kept, nullptr, true};
    return {to,
            {job_.own.send + offset(round, block), place(barriers_ - 1, block), team_.rank, team_.ranks},
            job_.cut.length(round, lane_, block)};
  }

  __device__ __forceinline__ bool collects_late() const { return job_.two_shot && team_.spare_bytes != 0; }

  /// Copies what the peers have staged to the receive buffer, starting with the next rank to spread the load.
  /// When late, the first squad is left free to signal.
  __device__ __forceinline__ void collect(std::uint64_t round, bool is_late = false) const {
    if (!job_.is_receiver(team_.rank)) return;
    const bool has_one_sender = (job_.senders & (job_.senders - 1)) == 0;
    const int nearest = is_late ? 0 : 1;
    const std::uint64_t staged_after = barriers_ - (is_late ? 2 : 1);
    for_each_run(has_one_sender ? 1 : team_.ranks - nearest, job_.cut.piece, [&](int index, Squad squad) {
      const int peer = has_one_sender ? job_.mark.root() : team_.after(nearest + index);
      if (peer == team_.rank) return;
      const std::uint32_t staged = job_.two_shot ? result_place(staged_after, round, peer)
                                                 : place(staged_after, job_.send_blocks ? team_.rank : 0);
      const int block = job_.receive_blocks ? peer : 0;
      copy_run({job_.own.receive + offset(round, block), nullptr, true}, team_.areas[peer] + staged,
               job_.cut.length(round, lane_, block), squad);
    });
  }

 private:
  __device__ __forceinline__ std::uint64_t offset(std::uint64_t round, int block) const {
    return job_.cut.offset(round, lane_, block);
  }

  /// Null if the rank gets none.
  __device__ __forceinline__ std::byte* own_result(std::uint64_t round) const {
    if (!job_.is_receiver(team_.rank)) return nullptr;
    return job_.own.receive + offset(round, job_.receive_blocks ? team_.rank : 0);
  }

  /// Where in an area the lane's halves start, and after them its spare.
  __device__ __forceinline__ std::uint32_t part(std::uint32_t index) const {
    return static_cast<std::uint32_t>(flags_bytes) + lane_ * (2 * team_.lane_bytes + team_.spare_bytes) +
           index * team_.lane_bytes;
  }

  /// Where in an area the piece of a block is staged after `barriers` barriers.
  __device__ __forceinline__ std::uint32_t place(std::uint64_t barriers, int block) const {
    const auto turn = static_cast<std::uint32_t>(barriers % plan::slot_count);
    return (job_.slotted ? team_.slots + turn * team_.slot_bytes : part(turn % 2)) + block * job_.cut.piece;
  }

  /// The same for the result that `rank` makes of a round. Turns count back from the last round, which keeps
  /// the last two results out of the half that the next call fills first.
  __device__ __forceinline__ std::uint32_t result_place(std::uint64_t barriers, std::uint64_t round,
                                                        int rank) const {
    const std::uint32_t to_come =
        collects_late() ? job_.cut.rounds - 1 - static_cast<std::uint32_t>(round) : 0;
    const std::uint32_t turn = to_come % 3;
    return turn == 1 ? part(2) : place(barriers + to_come + (turn == 0 ? 0 : 1), rank);
  }

  __device__ __forceinline__ std::byte* filling(int block) const {
    return team_.areas[team_.rank] + place(barriers_, block);
  }

  const Team& team_;
  const Job& job_;
  unsigned lane_;
  std::uint64_t barriers_;
};

}  // namespace tutti::cuda
