#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <tutti/compat/nccl.h>

#include "base/types.h"
#include "support/board.h"
#include "support/region.h"

namespace tutti::test {

struct Rank {
  int index = 0;
  /// Its place among the crew's ranks.
  int slot = 0;
  /// -1 without a GPU.
  int device = -1;
  /// Where the rank's next calls go. A test may put another stream here.
  std::shared_ptr<CUstream_st> stream;

  /// Makes the rank's GPU current, if it has one.
  void enter() const;
};

/// The ranks that one thread drives, usually one, and their means of meeting the rest of the job without the
/// library. A test is a function of a crew, and so does not know how or where its ranks were started.
///
/// The members marked "collective" must be called by all crews that have not ended, in the same order.
class Crew {
 public:
  Crew(Board& board, int first_rank, int count, bool leads_process);

  /// The number of ranks in the job.
  int size() const { return board_.ranks(); }
  std::vector<Rank>& ranks() { return ranks_; }

  /// The crew's first rank.
  int rank() const { return ranks_.front().index; }

  /// Each rank's host.
  std::vector<int> hosts() const;
  bool spans_hosts() const;

  /// Sets or unsets TUTTI_DETERMINISTIC. Collective.
  void set_deterministic(bool deterministic);
  bool is_deterministic() const { return deterministic_; }

  /// True for exactly one crew in each process.
  bool leads_process() const { return leads_process_; }

  /// Gives each rank a GPU, taking them in turn, and a stream. Collective.
  void start_cuda();
  Memory memory() const { return ranks_.front().device < 0 ? Memory::host : Memory::cuda; }

  /// That kind of memory, as a program most often has it.
  Storage plain_storage() const { return memory() == Memory::cuda ? Storage::device : Storage::pageable; }

  /// Collective.
  void barrier();

  /// A barrier if the ranks have GPUs. It belongs around whatever may wait for a whole device, such as
  /// freeing, which would deadlock with a peer's kernel that waits for this thread.
  void barrier_for_gpus();

  /// The `id` of the crew whose first rank is `owner`. Collective.
  ncclUniqueId share(const ncclUniqueId& id, int owner = 0);

  /// The sum of the crews' numbers. Collective.
  std::uint64_t sum(std::uint64_t number);

  /// Sets a variable, or unsets it if `value` is null, while no rank reads the environment. Collective.
  void set_environment(const char* name, const char* value);

  /// Returns once the thread of `rank` is blocked in the kernel.
  void await_sleep_of(int rank);

  /// Counts as progress, and is shown if the job hangs or crashes.
  void note(std::string_view activity) { board_.note(rank(), activity); }

  /// Kills this process with SIGKILL, which the launcher then does not count as a failure.
  [[noreturn]] void die();

  /// Ends this process as a program does that has finished, but without unwinding.
  [[noreturn]] void exit();

  /// These are for ranks that are processes. SIGKILL counts as die() does. After SIGSTOP, the rank has
  /// stopped.
  pid_t process_of(int rank) const { return board_.seat(rank).thread; }
  void signal(int rank, int number);

 private:
  Board& board_;
  std::vector<Rank> ranks_;
  bool leads_process_;
  bool deterministic_ = false;
};

}  // namespace tutti::test
