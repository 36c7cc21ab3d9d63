// What the library takes from the process and the machine, and whether it gives it back.

#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <thread>

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "support/checker.h"
#include "support/effort.h"
#include "support/fixture.h"
#include "support/gpu.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

TUTTI_RANK_SUITE(Resources, any_memory, own_thread);

/// Makes a communicator and ends it, in a way that depends on `round`.
void use_a_communicator(Crew& crew, Checker& checker, const Cases& cases, int round) {
  if (round % 3 == 2) {
    const ncclUniqueId id = shared_id(crew);
    ncclComm_t refused = nullptr;
    ASSERT_NE(ncclCommInitRank(&refused, crew.size() + crew.rank(), id, crew.rank()), ncclSuccess)
        << "the ranks differ on the size";
    return;
  }
  Communicator comm(crew);
  checker.check(comm, cases);
  crew.barrier();
  if (round % 3 == 1) comm.abort();
}

TEST_P(Resources, Row10NothingLeaksFromDestroysAbortsAndFailedStarts) {
  Job limited = job(2);
  // The CUDA driver needs many descriptors for itself.
  limited.prepare_process = [](int) {
    const rlimit limit{on_host() ? 64U : 256U, on_host() ? 64U : 256U};
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0) throw_errno("limit the descriptors");
  };
  launch(limited, [](Crew& crew) {
    const Cases cases = {{.count = 100}, {.operation = Operation::send_receive, .count = 100, .root = 1}};
    Checker checker(crew, cases);
    // The runtimes set some things up at their first use, and keep them.
    for (int round = 0; round < 5; ++round) use_a_communicator(crew, checker, cases, round);
    crew.barrier();
    const Holdings before = crew.leads_process() ? current_holdings() : Holdings{};
    crew.barrier();

    const int rounds = on_host() ? scaled(750, 60) : scaled(60, 12);
    for (int round = 0; round < rounds; ++round) use_a_communicator(crew, checker, cases, round);
    crew.barrier();
    if (crew.leads_process()) {
      // The kernel lists a thread for a moment after it has been joined.
      Holdings after;
      eventually([&] {
        after = current_holdings();
        return after.threads <= before.threads && after.descriptors <= before.descriptors;
      });
      EXPECT_LE(after.threads, before.threads);
      EXPECT_LE(after.descriptors, before.descriptors);
      EXPECT_LE(after.shared_mappings, before.shared_mappings);
      // The allocator's arenas and cached thread stacks come and go, but do not grow with the rounds. A
      // sanitizer keeps mappings of its own for what has been freed.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
      EXPECT_LT(after.private_mappings, before.private_mappings + 16 + rounds / 4);
#endif
    }
    crew.barrier();
  });
}

std::set<std::string> files_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    // The CUDA driver has files of its own.
    if (!entry.path().filename().string().starts_with("cuda")) names.insert(entry.path());
  }
  return names;
}

/// Gives this process and its children an empty /dev/shm, if the kernel lets it, so that other programs'
/// files cannot be taken for the library's.
void try_to_isolate_shared_memory() {
  const std::string user = text("{0} {0} 1", geteuid());
  const std::string group = text("{0} {0} 1", getegid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << user;
  std::ofstream("/proc/self/gid_map") << group;
  mount("tmpfs", "/dev/shm", "tmpfs", 0, nullptr);
}

void die_during_start_up(Crew& crew) {
  const ncclUniqueId id = shared_id(crew);
  std::thread([&crew] {
    crew.await_sleep_of(crew.rank());
    crew.die();
  }).detach();
  // One rank never comes. This returns only if a peer has been killed first.
  ncclComm_t comm = nullptr;
  ncclCommInitRank(&comm, crew.size() + 1, id, crew.rank());
  crew.die();
}

void die_after_start_up(Crew& crew) {
  const Communicator comm(crew);
  check_each(crew, comm, each_operation(crew.size(), 1000));
  crew.barrier();
  crew.die();
}

TUTTI_RANK_SUITE(Leftovers, any_memory, {Start::processes});

TEST_P(Leftovers, Row14KilledRanksLeaveNoFiles) {
  std::string scratch = std::filesystem::temp_directory_path() / "tutti-test-XXXXXX";
  ASSERT_NE(mkdtemp(scratch.data()), nullptr);
  const Job victims = job(3);
  launch({.prepare_process = [](int) { on_host() ? try_to_isolate_shared_memory() : void(); }},
         [&](Crew& crew) {
           crew.set_environment("TMPDIR", scratch.c_str());
           crew.set_environment("XDG_RUNTIME_DIR", scratch.c_str());
           const std::set<std::string> before = files_in("/dev/shm");
           for (int round = 0; round < (on_host() ? scaled(20, 2) : 1); ++round) {
             crew.note("killing ranks");
             launch(victims, die_during_start_up);
             launch(victims, die_after_start_up);
           }
           // Without a /dev/shm of its own, the test sees the passing files of programs that run beside it.
           std::set<std::string> left = files_in("/dev/shm");
           eventually([&] {
             std::erase_if(left, [&](const std::string& name) {
               return before.contains(name) || !std::filesystem::exists(name);
             });
             return left.empty();
           });
           left.merge(files_in(scratch));
           EXPECT_TRUE(left.empty()) << *left.begin() << " is left behind";
         });
  std::filesystem::remove_all(scratch);
}

TUTTI_RANK_SUITE(Waiting, {Memory::host}, own_thread);

void pin_to_first_core(int /*first_rank*/) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) throw_errno("read the affinity");
  int first = 0;
  while (!CPU_ISSET(first, &cores)) ++first;
  CPU_ZERO(&cores);
  CPU_SET(first, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) throw_errno("pin to a core");
}

std::int64_t thread_cpu_microseconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000 + used.tv_nsec / 1000;
}

TEST_P(Waiting, Row18EightRanksShareOneCore) {
  Job crowded = job(8);
  crowded.prepare_process = pin_to_first_core;
  launch(crowded, [](Crew& crew) {
    const Communicator comm(crew);
    const int calls = scaled(1000, 100);
    const std::int64_t start = thread_cpu_microseconds();
    for (int call = 0; call < calls; ++call) {
      std::int64_t value = call + crew.rank();
      TUTTI_OK(ncclAllReduce(&value, &value, 1, ncclInt64, ncclSum, comm.get(), nullptr));
      ASSERT_EQ(value, 8 * call + 28);
    }
    // A rank that spins uses a whole time slice, 750 us or more, in nearly every call; one that yields, about
    // 5 us. The load on the machine changes neither.
    EXPECT_LT((thread_cpu_microseconds() - start) / calls, 400);
  });
}

TEST_P(Waiting, Row18ARankThatWaitsLongSleeps) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    for (const Case& spec : {Case{.count = 1}, Case{.count = 1'000'000},
                             Case{.operation = Operation::send_receive, .count = 1'000'000, .root = 1}}) {
      Checker checker(crew, {spec});
      checker.prepare({spec});
      // After this barrier, the only place where rank 0 can fall asleep is the call.
      crew.barrier();
      if (crew.rank() == 1) crew.await_sleep_of(0);
      checker.issue(comm);
      checker.verify();
    }
  });
}

TUTTI_RANK_SUITE(Idle, any_memory, {Start::processes});

/// The processor time of the library's threads, which leaves out those of the CUDA driver.
double seconds_used_by_library() {
  double nanoseconds = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    double used = 0;
    std::ifstream(thread.path() / "comm") >> name;
    std::ifstream(thread.path() / "schedstat") >> used;
    if (name.starts_with("tutti-")) nanoseconds += used;
  }
  return nanoseconds * 1e-9;
}

TEST_P(Idle, ACommunicatorsThreadsSleep) {
  run(4, [](Crew& crew) {
    const Communicator comm(crew);
    check_each(crew, comm, {{.count = 1000}});
    const std::chrono::duration<double> period(full_run() ? 5 : 0.4);
    std::this_thread::sleep_for(period / 4);
    const double before = seconds_used_by_library();
    std::this_thread::sleep_for(period);
    const double share = (seconds_used_by_library() - before) / period.count();
    std::printf("idle: rank %d uses %.3f%% of a core\n", crew.rank(), 100 * share);
    // A thread that polls would use all that it can get.
    EXPECT_LT(share, 0.05);
    crew.barrier();
  });
}

TUTTI_RANK_SUITE(Signals, {Memory::host}, own_thread);

TEST_P(Signals, NoHandlerIsInstalled) {
  run(2, [](Crew& crew) {
    const auto handlers = [] {
      std::vector<void (*)(int)> all;
      for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction action {};
        sigaction(signal, nullptr, &action);
        all.push_back(action.sa_handler);
      }
      return all;
    };
    const auto before = handlers();
    // Loading the library has not installed one either. Sanitizers take the signals of faults for themselves.
    for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM}) {
      EXPECT_TRUE(before[signal - 1] == SIG_DFL || before[signal - 1] == SIG_IGN) << strsignal(signal);
    }
    crew.barrier();
    const Communicator comm(crew);
    check_each(crew, comm, each_operation(crew.size(), 100 * KiB));
    EXPECT_TRUE(handlers() == before);
  });
}

class Footprint : public RankTest {
 protected:
  /// Traffic of every kind, with blocks of `bytes`, takes no more than the limits for each rank.
  static void check_bounds(int ranks, std::size_t bytes) {
    run(ranks, [bytes](Crew& crew) {
      Cases cases = each_operation(crew.size(), bytes);
      cases.push_back({.count = bytes * crew.size() / sizeof(float)});
      // A ring shift by each distance fills what a rank keeps for each of its peers.
      for (int distance = 1; distance < crew.size(); ++distance) {
        cases.push_back(
            {.operation = Operation::send_receive, .count = bytes / sizeof(float), .root = distance});
      }
      Checker checker(crew, cases, Checker::Pace::one_at_a_time);
      // The test's own buffers are resident before anything is measured.
      for (const Case& spec : cases) {
        checker.prepare({spec});
        checker.call(crew.ranks().front()).find_stray_write();
      }
      // The first communicator also pays for what a process needs once, such as the kernels.
      const Communicator first(crew);
      checker.check(first, {cases.front()});

      const Usage before = measure(crew);
      const Communicator comm(crew);
      for (const Case& spec : cases) checker.check(comm, {spec});
      const Usage after = measure(crew);
      if (crew.rank() != 0) return;
      EXPECT_LE((after.host - before.host) / crew.size(), static_cast<std::int64_t>(16 * MiB));
      EXPECT_LE((after.device - before.device) / crew.size(), static_cast<std::int64_t>(64 * MiB));
    });
  }

 private:
  /// Of the whole job.
  struct Usage {
    std::int64_t host = 0;
    std::int64_t device = 0;
  };

  static Usage measure(Crew& crew) {
    crew.barrier();
    Usage usage;
    usage.host = static_cast<std::int64_t>(crew.sum(crew.leads_process() ? proportional_memory() : 0));
    if constexpr (with_cuda) {
      if (crew.memory() == Memory::host) return usage;
      // The ranks that are told the same figure each add their share of it.
      const int devices = gpu::device_count();
      const int on_device = (crew.size() - crew.ranks().front().device + devices - 1) / devices;
      const int sharers = gpu::is_emulated() && GetParam().start == Start::processes ? 1 : on_device;
      usage.device = static_cast<std::int64_t>(crew.sum(gpu::used_memory() / sharers));
      if (gpu::is_emulated()) usage.host -= usage.device;
    }
    return usage;
  }
};
TUTTI_ARRANGE(Footprint, any_memory, own_thread);

TEST_P(Footprint, IsBoundedForLargeMessages) {
  check_bounds(2, (on_host() ? 40 : scaled(80, 9)) * MiB);
}

TEST_P(Footprint, IsBoundedForManyRanks) {
  check_bounds(on_host() ? 32 : 8, on_host() ? 160 * KiB : scaled(2048, 256) * KiB);
}

}  // namespace
}  // namespace tutti::test
