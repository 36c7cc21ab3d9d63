#pragma once

#include <atomic>

#include "base/carver.h"
#include "base/clock.h"
#include "base/progress.h"
#include "cuda/exposure.h"
#include "cuda/kernels/protocol.h"

namespace tutti::cuda {

/// Where the ranks' hosts agree that copy engines will do a call, and tell each other where its data is. With
/// no kernel to do that on the GPU, it has to be known when the copies are queued.
class Agenda {
 public:
  struct Proposal {
    /// Publishes the rest, from propose() to settle().
    std::atomic<std::uint64_t> round;
    /// A rank that has given up may be overwriting these two while they are compared.
    std::atomic<std::uint64_t> count;
    std::atomic<std::uint64_t> kind;
    /// Of the send buffer, for each rank.
    const std::byte* addresses[max_node_ranks];
  };

  /// Its part of the window.
  struct Board {
    Board(Carver& carver, int ranks)
        : decisions(carver.take<std::atomic<std::uint64_t>>(1)),
          proposals(carver.take<Proposal>(2 * ranks)) {}

    /// The last round that has been decided, above how many rounds ago one last went to the engines. It hands
    /// on the proposals that its writer has read.
    std::atomic<std::uint64_t>* decisions;
    /// Two for each rank, so that it can go on while the others read the last that was accepted.
    Proposal* proposals;
  };

  Agenda(Board board, int rank, int ranks) : board_(board), rank_(rank), ranks_(ranks) {}

  /// Every rank begins a round with one of these, for each call that engines could do. `send` is in
  /// `exposure`, or null.
  void decline();
  void propose(Mark mark, const std::byte* send, const Exposure* exposure);

  /// After propose(). A rank that is late, or has another call in mind, leaves the call to a kernel.
  Progress settle();

  /// Once settle() is done, until the next round.
  bool is_accepted() const { return is_accepted_; }
  const std::byte* send_buffer_of(int rank) const {
    return proposal_of(rank, accepted_ - 1).addresses[rank_];
  }

 private:
  Proposal& proposal_of(int rank, std::uint64_t accepted) const {
    return board_.proposals[2 * rank + accepted % 2];
  }
  /// Has no effect on a round that is decided. Either way, it takes note of the decision.
  void decide(bool accepts);

  Board board_;
  int rank_;
  int ranks_;
  std::uint64_t round_ = 0;
  /// How many rounds have gone to the engines.
  std::uint64_t accepted_ = 0;
  bool is_accepted_ = false;
  Clock::time_point proposed_at_;
};

}  // namespace tutti::cuda
