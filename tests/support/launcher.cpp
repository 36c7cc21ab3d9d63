#include "support/launcher.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "support/effort.h"
#include "support/gpu.h"
#include "support/hosts.h"
#include "support/report.h"

namespace tutti::test {
namespace {

using Clock = std::chrono::steady_clock;
using Body = std::function<void(Crew&)>;

// After one process has failed, the others get this long to say what they saw.
constexpr std::chrono::seconds grace(5);

int ranks_per_process(const Job& job) {
  if (job.start == Start::processes) return 1;
  return job.start == Start::mixed ? 2 : job.ranks;
}

pid_t fork_child() {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw_errno("start a process");
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return child;
}

void run_crew(const Job& job, const Body& body, Board& board, int first, int count, bool leads) {
  try {
    Crew crew(board, first, count, leads);
    job.memory == Memory::cuda ? crew.start_cuda() : crew.barrier();
    body(crew);
  } catch (const std::exception& error) {
    give_up(text("rank {} threw: {}", first, error.what()));
  }
  for (int rank = first; rank < first + count; ++rank) board.leave(rank);
}

[[noreturn]] void run_process(const Job& job, const Body& body, Board& board, int first, int count) {
  // Streams that share a hardware queue would make one rank's kernel wait behind another's. MPS has only so
  // many for all of its clients.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", count > 1 ? "32" : "4", 0);
  try {
    enter_host(board.seat(first).host, job.hosts, count == job.ranks);
    if (job.prepare_process) job.prepare_process(first);
  } catch (const std::exception& error) {
    give_up(error.what());
  }

  const int crew_size = job.start == Start::one_thread ? count : 1;
  std::vector<std::thread> threads;
  for (int rank = first + crew_size; rank < first + count; ++rank) {
    threads.emplace_back([&, rank] { run_crew(job, body, board, rank, 1, false); });
  }
  run_crew(job, body, board, first, crew_size, true);
  for (std::thread& thread : threads) thread.join();
  board.seat(first).finished = true;
  // Exit handlers are part of the test: the library's own, and the leak checker's.
  std::exit(0);
}

/// A process of the job, as its parent sees it. It does not outlive this object.
class Child {
 public:
  Child(const Job& job, const Body& body, Board& board, int first, int count)
      : board_(board), first_(first), count_(count) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
    pipe_ = Descriptor(ends[0]);
    const Descriptor write_end(ends[1]);
    id_ = fork_child();
    if (id_ == 0) {
      forward_failures_to(write_end.get());
      run_process(job, body, board, first, count);
    }
  }
  Child(const Child&) = delete;
  ~Child() { stop(); }

  /// Negative once the process has ended.
  int descriptor() const { return pipe_.get(); }
  bool failed() const { return !ending_.empty(); }

  /// Call when descriptor() is readable.
  void read_some() {
    std::array<char, 4096> bytes{};
    const ssize_t length = read(pipe_.get(), bytes.data(), bytes.size());
    if (length > 0) {
      written_.append(bytes.data(), length);
    } else {
      ending_ = describe(reap());
    }
  }

  void stop() {
    if (!pipe_) return;
    kill(id_, SIGKILL);
    reap();
    ending_ = "made no progress, and was killed";
  }

  void report() const {
    report_forwarded_failures(written_);
    if (!failed()) return;
    std::string message = text("process {} {} (TUTTI_TEST_SEED={})", id_, ending_, run_seed());
    for (int rank = first_; rank < first_ + count_; ++rank) {
      const char* activity = board_.seat(rank).activity.data();
      if (rank == first_ || *activity != '\0') message += text("\n  rank {}, last at: {}", rank, activity);
    }
    report_failure(message);
  }

 private:
  int reap() {
    int status = 0;
    waitpid(id_, &status, 0);
    pipe_ = {};
    for (int rank = first_; rank < first_ + count_; ++rank) board_.leave(rank);
    return status;
  }

  /// Empty for a good ending.
  std::string describe(int status) const {
    if (WIFSIGNALED(status)) {
      for (int rank = first_; rank < first_ + count_; ++rank) {
        if (WTERMSIG(status) == SIGKILL && board_.seat(rank).meant_to_die) return {};
      }
      return text("ended by the signal \"{}\"", strsignal(WTERMSIG(status)));
    }
    if (WEXITSTATUS(status) == gave_up_status) return "gave up";
    if (WEXITSTATUS(status) != 0) return text("exited with status {}", WEXITSTATUS(status));
    return board_.seat(first_).finished ? "" : "exited in the middle of the test";
  }

  Board& board_;
  int first_;
  int count_;
  pid_t id_ = 0;
  Descriptor pipe_;
  std::string written_;
  std::string ending_;
};

/// Returns when all children have ended, or have stopped getting on.
void watch(const std::vector<std::unique_ptr<Child>>& children, const Board& board) {
  std::uint64_t progress = 0;
  Clock::time_point last_progress = Clock::now();
  for (bool failed = false; Clock::now() - last_progress < (failed ? grace : patience());) {
    std::vector<pollfd> pipes;
    pipes.reserve(children.size());
    for (const auto& child : children) pipes.push_back({.fd = child->descriptor(), .events = POLLIN});
    if (std::all_of(pipes.begin(), pipes.end(), [](const pollfd& pipe) { return pipe.fd < 0; })) return;

    const bool heard = poll(pipes.data(), pipes.size(), 500) > 0;
    for (std::size_t index = 0; index < pipes.size(); ++index) {
      if (pipes[index].revents != 0) children[index]->read_some();
      failed = failed || children[index]->failed();
    }
    const std::uint64_t before = std::exchange(progress, board.total_progress());
    if (heard || progress != before) last_progress = Clock::now();
  }
}

}  // namespace

void launch(const Job& job, const Body& body) {
  // Fixes the effort settings before any rank's thread can change the environment.
  run_seed();
  const std::shared_ptr<Board> board = Board::create(job.ranks);
  for (int rank = 0; rank < job.ranks && job.hosts > 1; ++rank) {
    const int count = ranks_per_process(job);
    board->seat(rank).host = count >= job.ranks ? rank : host_of_process(rank / count, job.hosts);
  }
  std::vector<std::unique_ptr<Child>> children;
  for (int first = 0; first < job.ranks; first += ranks_per_process(job)) {
    const int count = std::min(ranks_per_process(job), job.ranks - first);
    children.push_back(std::make_unique<Child>(job, body, *board, first, count));
  }
  watch(children, *board);
  for (const auto& child : children) child->stop();
  for (const auto& child : children) child->report();
}

bool machine_has_gpu() {
  if constexpr (with_cuda) {
    static const bool answer = [] {
      constexpr int none = 3;
      const pid_t child = fork_child();
      if (child == 0) {
        try {
          _exit(gpu::device_count() > 0 ? 0 : none);
        } catch (const Error&) {
          // A driver that is there but fails is for the tests to report.
          _exit(0);
        }
      }
      int status = 0;
      waitpid(child, &status, 0);
      return !WIFEXITED(status) || WEXITSTATUS(status) != none;
    }();
    return answer;
  }
  return false;
}

}  // namespace tutti::test

#ifdef __SANITIZE_THREAD__
/// The host copies the ring of times while kernels write it, and a checksum tells it which entries are whole.
extern "C" __attribute__((visibility("default"))) const char* __tsan_default_suppressions() {
  return "race:tutti::cuda::Timer::stop\n";
}

/// std::timed_mutex locks with this, which GCC 12's sanitizer does not watch. It watches the same lock with a
/// deadline on the wall clock.
extern "C" __attribute__((visibility("default"))) int pthread_mutex_clocklock(
    pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline) noexcept {
  constexpr std::int64_t second = 1'000'000'000;
  const auto now = [](clockid_t which) {
    timespec time{};
    clock_gettime(which, &time);
    return time.tv_sec * second + time.tv_nsec;
  };
  const std::int64_t end = deadline->tv_sec * second + deadline->tv_nsec - now(clock) + now(CLOCK_REALTIME);
  const timespec on_wall{end / second, end % second};
  return pthread_mutex_timedlock(mutex, &on_wall);
}
#endif
