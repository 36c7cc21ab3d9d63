// Whoever is at fault is named, in the same words on all ranks, and nobody else is.

#include <csignal>
#include <thread>

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "support/effort.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

const Cases one_call = {{.count = 1000}};

/// A buffer of the crew's kind of memory, for messages whose contents do not matter.
class Letter {
 public:
  explicit Letter(Crew& crew)
      : stream_(crew.ranks().front().stream.get()), region_(crew.plain_storage(), 64) {
    crew.barrier();
  }

  ncclResult_t send(const Communicator& comm, int peer, std::size_t count = 1) const {
    return finish(ncclSend(region_.data(), count, ncclFloat, peer, comm.get(), stream_), comm);
  }
  ncclResult_t receive(const Communicator& comm, int peer, std::size_t count = 1) const {
    return finish(ncclRecv(region_.data(), count, ncclFloat, peer, comm.get(), stream_), comm);
  }

 private:
  ncclResult_t finish(ncclResult_t result, const Communicator& comm) const {
    region_.await(stream_);
    return result == ncclSuccess ? async_error_of(comm.get()) : result;
  }

  cudaStream_t stream_;
  Region region_;
};

std::string describe_rank(Crew& crew, int rank) {
  return text("rank {} ({}, pid {})", rank, host_name(), crew.process_of(rank));
}

TUTTI_RANK_SUITE(Blame, any_memory, {Start::processes});

TEST_P(Blame, AKilledRankIsNamedByAllWhateverTheyAreDoing) {
  run(5, [](Crew& crew) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.commName = "tensor-parallel";
    const Communicator comm = configured_communicator(crew, config);
    const Letter letter(crew);
    Checker checker(crew, one_call);
    checker.check(comm, one_call);
    crew.barrier();
    if (crew.rank() == 2) crew.die();

    // Rank 3 does nothing, and rank 4 waits only for that.
    const ncclResult_t result = crew.rank() == 3   ? await_failure(comm.get())
                                : crew.rank() == 4 ? letter.receive(comm, 3)
                                                   : outcome(crew, checker, comm);
    EXPECT_TRUE(blames(result, 2));
    EXPECT_TRUE(
        fails_with(result, ncclRemoteError, {describe_rank(crew, 2), "killed", "\"tensor-parallel\"", " #"}));
    expect_same_cause(crew, 0);
  });
}

TEST_P(Blame, AKilledRankIsNamedToRanksThatAreAllIdle) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    check_each(crew, comm, one_call);
    crew.barrier();
    if (crew.rank() == 0) crew.die();
    EXPECT_TRUE(blames(await_failure(comm.get()), 0));
    expect_same_cause(crew, 1);
  });
}

TEST_P(Blame, AStoppedRankIsNamedAndNotThoseThatWaitForIt) {
  run(4, [](Crew& crew) {
    limit_waits(crew, "2");
    const Communicator comm(crew);
    const Letter letter(crew);
    // Each waits for the next. The last waits for the first, so it is stopped in the middle of a wait.
    if (crew.rank() == 2) {
      if (on_host()) crew.await_sleep_of(3);
      crew.signal(3, SIGSTOP);
    }
    const ncclResult_t result = letter.receive(comm, (crew.rank() + 1) % crew.size());
    if (crew.rank() == 2) crew.signal(3, SIGCONT);
    EXPECT_TRUE(blames(result, 3));
    EXPECT_TRUE(
        fails_with(result, ncclRemoteError, {describe_rank(crew, 3), "stopped", "TUTTI_TIMEOUT", "recv #1"}));
    expect_same_cause(crew, 0);
  });
}

TEST_P(Blame, ADeadlockIsCalledOne) {
  run(3, [](Crew& crew) {
    limit_waits(crew, "2");
    const Communicator comm(crew);
    const Letter letter(crew);
    EXPECT_TRUE(
        fails_with(letter.receive(comm, crew.rank() == 1 ? 2 : 1), ncclRemoteError,
                   {describe_rank(crew, 1) + " waits in recv #1 for rank 2", "a deadlock of 2 ranks"}));
    expect_same_cause(crew, 0);
  });
}

struct Dispute {
  Case usual;
  Case odd;
  std::string_view odd_words;
  std::string_view usual_words;
};

/// A rank that only sends may finish its call, and hears of the failure afterwards.
ncclResult_t result_of_dispute(Crew& crew, const Dispute& dispute, bool is_odd) {
  const Communicator comm(crew);
  Checker checker(crew, {dispute.usual, dispute.odd});
  checker.prepare({is_odd ? dispute.odd : dispute.usual});
  crew.barrier();
  ncclResult_t result = outcome(crew, checker, comm);
  if (result == ncclSuccess) {
    EXPECT_FALSE(dispute.usual.operation == Operation::all_reduce && !is_odd) << "its output cannot be whole";
    result = await_failure(comm.get());
  }
  expect_same_cause(crew, 0);
  return result;
}

TEST_P(Blame, TheMinorityIsNamedWithBothValues) {
  run(4, [](Crew& crew) {
    const Case usual{.count = 50};
    const Case rooted{.operation = Operation::broadcast, .count = 50, .root = 1};
    const std::vector<Dispute> disputes = {
        {usual, {.count = 777}, "passed count 777", "ranks passed count 50"},
        // These two take other algorithms.
        {usual, {.count = 1'000'003}, "passed count 1000003", "ranks passed count 50"},
        {usual, rooted, "called broadcast", "ranks called all_reduce"},
        {usual, {.type = DataType::int32, .count = 50}, "passed type int32", "ranks passed type float32"},
        {usual, {.op = ReduceOp::max, .count = 50}, "passed operator max", "ranks passed operator sum"},
        {rooted, {.operation = Operation::broadcast, .count = 50}, "passed root 0", "ranks passed root 1"}};
    for (int index = 0; index < std::ssize(disputes); ++index) {
      const Dispute& dispute = disputes[index];
      const int odd = (index + 3) % crew.size();
      SCOPED_TRACE(text("rank {} calls {}", odd, describe(dispute.odd)));
      EXPECT_TRUE(fails_with(result_of_dispute(crew, dispute, crew.rank() == odd), ncclInvalidUsage,
                             {dispute.usual_words, " #1 on "}));
      EXPECT_TRUE(last_cause().starts_with(text("{} {}; ", describe_rank(crew, odd), dispute.odd_words)))
          << last_cause();
    }
  });
}

TEST_P(Blame, BothSidesOfATieAreNamed) {
  run(4, [](Crew& crew) {
    EXPECT_TRUE(fails_with(result_of_dispute(crew, {{.count = 50}, {.count = 7}}, crew.rank() % 2 == 1),
                           ncclInvalidUsage,
                           {describe_rank(crew, 1) + " and rank 3 passed count 7",
                            describe_rank(crew, 0) + " and rank 2 passed count 50"}));
  });
}

TEST_P(Blame, AMessageOfAnotherSizeIsNamedOnAllRanks) {
  run(3, [](Crew& crew) {
    const Letter letter(crew);
    for (const std::size_t sent : {3, 13}) {
      const Communicator comm(crew);
      if (crew.rank() == 2) letter.send(comm, 1, sent);
      const ncclResult_t result = crew.rank() == 1 ? letter.receive(comm, 2, 8) : await_failure(comm.get());
      EXPECT_TRUE(fails_with(result, ncclInvalidUsage,
                             {text("{} passed count {} to send; {} passed count 8 to recv",
                                   describe_rank(crew, 2), sent, describe_rank(crew, 1))}));
      crew.barrier();
    }
  });
}

TEST_P(Blame, TheLastCallsArePrintedOnceOnFailure) {
  run(2, [](Crew& crew) {
    Communicator comm(crew);
    const Letter letter(crew);
    Checker checker(crew, one_call);
    checker.check(comm, one_call);
    TUTTI_OK(crew.rank() == 0 ? letter.send(comm, 1, 5) : letter.receive(comm, 0, 5));
    crew.barrier();
    if (crew.rank() == 1) return comm.abort();
    const std::string output = output_of([&] {
      for (int call = 0; call < 2; ++call) EXPECT_TRUE(blames(outcome(crew, checker, comm), 1));
      comm.destroy();
    });
    const std::string calls = text(
        "The last calls of rank 0: all_reduce #1 (1000 float32, sum{0}), send #1 (5 float32, to 1{0}), "
        "all_reduce #2 (1000 float32, sum{0})\n",
        on_host() ? "" : ", CUDA");
    EXPECT_TRUE(output.ends_with(calls) && output.find('\n') + 1 == output.size()) << output;
  });
}

TEST_P(Blame, ASlowRankAndOneThatExitsFirstAreNoFailure) {
  run(3, [](Crew& crew) {
    const Letter letter(crew);
    const Cases last = {{.operation = Operation::broadcast, .count = 100, .root = 1}};
    Checker checker(crew, last);
    Communicator comm(crew);
    checker.check(comm, last);
    // It leaves its communicator to the end of the process.
    if (crew.rank() == 1) {
      crew.exit();
    }
    EXPECT_TRUE(eventually([&] { return kill(crew.process_of(1), 0) != 0; }));
    // For longer than it takes to make a verdict of a death.
    if (crew.rank() == 0) std::this_thread::sleep_for(1s);
    EXPECT_TRUE(succeeds(crew.rank() == 0 ? letter.send(comm, 2) : letter.receive(comm, 0)));
    crew.barrier();
    EXPECT_TRUE(blames(letter.receive(comm, 1), 1));
    EXPECT_TRUE(last_cause().ends_with("exited before doing its part")) << last_cause();
    crew.barrier();
  });
}

TEST_P(Blame, Row12OneSurvivorAbortsWithoutHelp) {
  run(3, [](Crew& crew) {
    const Cases cases = {{.count = 1'000'003}};
    Checker checker(crew, cases);
    Communicator comm(crew);
    checker.prepare(cases);
    crew.barrier();
    // The others do nothing until the abort has returned, so neither an error nor a peer can end the call.
    if (crew.rank() == 0) {
      for (const int peer : {1, 2}) crew.signal(peer, SIGSTOP);
      abort_a_waiting_call(crew, checker, comm);
      for (const int peer : {1, 2}) crew.signal(peer, SIGCONT);
    }
    crew.barrier();
    if (crew.rank() == 0) return;
    EXPECT_TRUE(blames(outcome_without_peer(crew, checker, comm), 0));
    crew.barrier();
  });
}

TEST_P(Blame, Row12AnAbortMayMeetTheErrorOfAKilledRank) {
  run(3, [](Crew& crew) {
    const Cases cases = {{.count = 300'007}};
    Checker checker(crew, cases);
    Communicator comm(crew);
    checker.check(comm, cases);
    crew.barrier();
    std::thread second([&crew, handle = comm.get()] {
      if (crew.rank() == 2) crew.die();
      if (crew.rank() != 0) return;
      EXPECT_TRUE(eventually([&] { return kill(crew.process_of(2), 0) != 0; }));
      TUTTI_OK(ncclCommAbort(handle));
    });
    ncclResult_t result = ncclSuccess;
    while (result == ncclSuccess) {
      result = checker.try_issue(comm);
      EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
    }
    second.join();
    if (crew.rank() == 0) return comm.forget();
    EXPECT_TRUE(blames(result, 2));
  });
}

TUTTI_RANK_SUITE(Forks, {Memory::host}, {Start::processes});

TEST_P(Forks, AChildMayFreeItsCopyOfACommunicator) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    for (const auto free : {ncclCommDestroy, ncclCommAbort}) {
      const pid_t child = fork();
      if (child == 0) _exit(free(comm.get()));
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
      check_each(crew, comm, one_call);
    }
  });
}

[[noreturn]] void touch_the_heap_and_exit() {
#ifdef __SANITIZE_ADDRESS__
  // Its allocator is not safe in a child, and the child's vanished threads would look like leaks.
  _exit(0);
#else
  const std::vector<std::string> rubbish(1000, std::string(1000, 'x'));
  std::exit(rubbish.back().size() == 1000 ? 0 : 1);
#endif
}

TEST_P(Forks, Row11ChildrenComeAndGoWhileTheParentReduces) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    std::thread forker([] {
      for (int round = 0; round < scaled(100, 10); ++round) {
        const pid_t child = fork();
        if (child == 0) touch_the_heap_and_exit();
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQ(status, 0);
      }
    });
    for (int round = 0; round < scaled(20, 2); ++round)
      check_each(crew, comm, each_operation(crew.size(), 70'000));
    forker.join();
    check_each(crew, comm, one_call);
    crew.barrier();
    // The children's exits were not their parent's.
    if (crew.rank() == 1) crew.die();
    EXPECT_TRUE(
        fails_with(await_failure(comm.get()), ncclRemoteError, {describe_rank(crew, 1) + " was killed"}));
    crew.barrier();
  });
}

TEST_P(Forks, AKilledRankIsNamedWhileItsChildLives) {
  // The bare system call runs no fork handler, so only a rank of the same node can tell. The last of six has
  // one.
  for (const bool is_bare : {false, true}) {
    run(is_bare ? 6 : 2, [is_bare](Crew& crew) {
      const int victim = crew.size() - 1;
      const Communicator comm(crew);
      Checker checker(crew, one_call);
      checker.check(comm, one_call);
      pid_t child = 0;
      if (crew.rank() == victim) {
        child = is_bare ? static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) : fork();
        if (child == 0) _exit(static_cast<int>(sleep(patience().count())));
      }
      child = static_cast<pid_t>(crew.sum(child));
      if (crew.rank() == victim) crew.die();
      EXPECT_TRUE(blames(checker.try_issue(comm), victim));
      if (crew.rank() == 0) {
        EXPECT_EQ(kill(child, SIGKILL), 0) << "the child was to outlive the test";
      }
      crew.barrier();
    });
  }
}

/// It takes over a minute.
TUTTI_RANK_SUITE(LongWait, {Memory::host}, {Start::processes});

TEST_P(LongWait, GetsAWarningThatNamesItsRoot) {
  run(3, [](Crew& crew) {
    const Communicator near(crew);
    setenv("NCCL_HOSTID", std::to_string(crew.rank()).c_str(), 1);
    const Communicator far(crew);
    float values[2]{};
    const auto pass_on = [&](auto function, int peer) {
      TUTTI_OK(ncclGroupStart());
      TUTTI_OK(function(&values[0], 1, ncclFloat, peer, near.get(), nullptr));
      TUTTI_OK(function(&values[1], 1, ncclFloat, peer, far.get(), nullptr));
      TUTTI_OK(ncclGroupEnd());
    };
    if (crew.rank() == 2) std::this_thread::sleep_for(63s);
    const std::string output = output_of([&] {
      if (crew.rank() != 2) pass_on(ncclRecv, crew.rank() + 1);
      if (crew.rank() != 0) pass_on(ncclSend, crew.rank() - 1);
    });
    const std::string warning = text(" is waiting: {} has not done its part in 6", describe_rank(crew, 2));
    if (crew.rank() != 2) {
      EXPECT_NE(output.find(warning), output.rfind(warning)) << "one for each communicator:\n" << output;
    }
    crew.barrier();
  });
}

}  // namespace
}  // namespace tutti::test
