// Times the making of a communicator on host memory, by ranks that are new processes of this machine.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tutti/compat/nccl.h>
#include <unistd.h>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int most_ranks = 64;
constexpr int trials = 21;

/// In memory that the ranks share.
struct Job {
  pthread_barrier_t barrier;
  ncclUniqueId id;
  Clock::time_point began;
  Clock::time_point ended[most_ranks];
};

bool run_rank(Job& job, int rank, int ranks) {
  pthread_barrier_wait(&job.barrier);
  bool is_well = true;
  if (rank == 0) {
    job.began = Clock::now();
    is_well = ncclGetUniqueId(&job.id) == ncclSuccess;
  }
  pthread_barrier_wait(&job.barrier);
  ncclComm_t comm = nullptr;
  int count = 1;
  is_well = is_well && ncclCommInitRank(&comm, ranks, job.id, rank) == ncclSuccess &&
            ncclAllReduce(&count, &count, 1, ncclInt, ncclSum, comm, nullptr) == ncclSuccess;
  job.ended[rank] = Clock::now();
  if (!is_well) std::fprintf(stderr, "%s\n", ncclGetLastError(nullptr));
  pthread_barrier_wait(&job.barrier);
  return is_well && count == ranks && ncclCommDestroy(comm) == ncclSuccess;
}

bool run_job(Job& job, int ranks) {
  for (int rank = 0; rank < ranks; ++rank) {
    const pid_t child = fork();
    if (child < 0) return false;
    if (child == 0) _exit(run_rank(job, rank, ranks) ? 0 : 1);
  }
  bool is_well = true;
  for (int status = 0; wait(&status) > 0;) is_well = is_well && status == 0;
  return is_well;
}

}  // namespace

int main(int count, char** arguments) {
  const int ranks = count == 2 ? static_cast<int>(std::strtol(arguments[1], nullptr, 10)) : 0;
  if (ranks < 1 || ranks > most_ranks) {
    std::fprintf(stderr, "usage: %s RANKS, from 1 to %d\n", arguments[0], most_ranks);
    return 2;
  }
  void* memory = mmap(nullptr, sizeof(Job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 1;
  Job& job = *static_cast<Job*>(memory);
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&job.barrier, &attributes, ranks);

  std::vector<double> milliseconds;
  for (int trial = 0; trial < trials; ++trial) {
    if (!run_job(job, ranks)) return 1;
    const Clock::duration time = *std::max_element(job.ended, job.ended + ranks) - job.began;
    milliseconds.push_back(std::chrono::duration<double, std::milli>(time).count());
  }
  std::ranges::sort(milliseconds);
  std::printf("%d ranks, from ncclGetUniqueId to the end of the first all-reduce: %.1f ms (%.1f to %.1f)\n",
              ranks, milliseconds[trials / 2], milliseconds.front(), milliseconds.back());
}
