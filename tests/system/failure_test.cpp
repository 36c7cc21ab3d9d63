// Peers that die, leave, come late or disagree, and calls that are aborted.

#include "support/failure.h"

#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <pthread.h>

#include "support/fixture.h"
#include "support/matrix.h"

namespace tutti::test {
namespace {

const Cases one_call = {{.count = 1000}};

/// Rank 1 goes, in the way of `leave`, while rank 0 waits for it.
void check_blame_for_leaving(Crew& crew, const std::function<void(Communicator&)>& leave) {
  Communicator comm(crew);
  Checker checker(crew, one_call);
  checker.check(comm, one_call);
  checker.prepare(one_call);
  crew.barrier();
  if (crew.rank() == 1) {
    if (crew.memory() == Memory::host) crew.await_sleep_of(0);
    return leave(comm);
  }
  EXPECT_TRUE(blames(outcome(crew, checker, comm), 1));
  EXPECT_EQ(async_error_of(comm.get()), ncclRemoteError);
  EXPECT_EQ(checker.try_issue(comm), ncclRemoteError) << "a failed communicator stays failed";
  comm.abort();
}

TUTTI_RANK_SUITE(Failures, any_memory, own_thread);

TEST_P(Failures, APeerThatAbortsIsNamed) {
  run(2, [](Crew& crew) { check_blame_for_leaving(crew, [](Communicator& comm) { comm.abort(); }); });
}

TEST_P(Failures, APeerThatIsDestroyedIsNamed) {
  run(2, [](Crew& crew) { check_blame_for_leaving(crew, [](Communicator& comm) { comm.destroy(); }); });
}

TEST_P(Failures, APeerThatFinishesFirstMayLeave) {
  run(3, [](Crew& crew) {
    for (const Case& last : each_operation(crew.size(), 100)) {
      if (last.operation != Operation::broadcast && last.operation != Operation::all_reduce) continue;
      Communicator comm(crew);
      Checker checker(crew, {last});
      checker.prepare({last});
      crew.barrier();
      if (on_host() && crew.rank() == (last.root + 1) % crew.size()) crew.await_sleep_of(last.root);
      checker.issue(comm);
      if (crew.rank() == last.root) comm.destroy();
      checker.verify();
      crew.barrier();
      if (crew.rank() != last.root) {
        EXPECT_TRUE(succeeds(async_error_of(comm.get())));
      }
    }
  });
}

TEST_P(Failures, AbortEndsACallThatWaits) {
  run(2, [](Crew& crew) {
    for (const Case& spec : {Case{.count = 1}, Case{.count = 1'000'003},
                             Case{.operation = Operation::send_receive, .count = 9, .root = 1}}) {
      Communicator comm(crew);
      Checker checker(crew, {spec});
      checker.prepare({spec});
      crew.barrier();
      // Rank 1 never makes the call, and stays until the end, so that only the abort can end the wait.
      if (crew.rank() == 0) abort_a_waiting_call(crew, checker, comm);
      crew.barrier();
    }
    check_each(crew, Communicator(crew), one_call);
  });
}

TEST_P(Failures, RanksThatDisagreeGetAnError) {
  run(3, [](Crew& crew) {
    const Case usual{.count = 50};
    const Case gathered{.operation = Operation::all_gather, .count = 50};
    const Case rooted{.operation = Operation::reduce, .count = 50};
    const std::vector<std::pair<Case, Case>> disagreements = {
        {usual, {.count = 777}},
        {usual, {.type = DataType::int32, .count = 50}},
        {usual, {.op = ReduceOp::max, .count = 50}},
        {usual, gathered},
        {gathered, {.operation = Operation::all_gather, .count = 3}},
        {rooted, {.operation = Operation::reduce, .count = 50, .root = 2}}};
    for (const auto& [of_others, of_rank_one] : disagreements) {
      SCOPED_TRACE("rank 1 calls " + describe(of_rank_one));
      Communicator comm(crew);
      Checker checker(crew, {of_others, of_rank_one});
      checker.prepare({crew.rank() == 1 ? of_rank_one : of_others});
      crew.barrier();
      // A rank may hear of another's failure before it sees the disagreement, and one that only sends, of
      // neither.
      const ncclResult_t result = outcome(crew, checker, comm);
      const bool only_sends = of_others.operation == Operation::reduce && crew.rank() != 0;
      EXPECT_TRUE(result == ncclInvalidUsage || result == ncclRemoteError ||
                  (only_sends && result == ncclSuccess))
          << "result " << result << " on rank " << crew.rank();
      EXPECT_GT(crew.sum(result == ncclInvalidUsage ? 1 : 0), 0U);
      comm.abort();
    }
  });
}

TUTTI_RANK_SUITE(HostFailures, {Memory::host}, own_thread);

TEST_P(HostFailures, RanksThatEachWereTheRootFindOutAtTheNextCall) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    float value = 1;
    // Neither reads anything, unless it has to wait.
    ncclResult_t result = ncclBcast(&value, 1, ncclFloat, crew.rank(), comm.get(), nullptr);
    if (result == ncclSuccess)
      result = ncclAllReduce(&value, &value, 1, ncclFloat, ncclSum, comm.get(), nullptr);
    EXPECT_TRUE(fails_with(result, ncclInvalidUsage, {"passed root 0", "passed root 1"}));
    crew.barrier();
  });
}

TEST_P(HostFailures, AFailureInAGroupReachesItsOtherCommunicators) {
  run(2, [](Crew& crew) {
    Communicator broken(crew);
    const Communicator sound(crew);
    float value = 1;
    const auto reduce = [&](const Communicator& comm) {
      return ncclAllReduce(&value, &value, 1, ncclFloat, ncclSum, comm.get(), nullptr);
    };
    if (crew.rank() == 1) {
      broken.abort();
      EXPECT_TRUE(fails_with(reduce(sound), ncclRemoteError, {"rank 1 (", "gave up its group"}));
    } else {
      EXPECT_TRUE(blames(reduce(broken), 1));
      TUTTI_OK(ncclGroupStart());
      reduce(sound);
      reduce(broken);
      EXPECT_TRUE(blames(ncclGroupEnd(), 1));
    }
    crew.barrier();
  });
}

TEST_P(HostFailures, ACancelledThreadEndsOnlyAfterItsCall) {
  run(2, [](Crew& crew) {
    const ncclUniqueId id = shared_id(crew);
    float value = 1;
    std::thread caller([&] {
      pthread_cancel(pthread_self());
      ncclComm_t comm = nullptr;
      ncclCommInitRank(&comm, crew.size(), id, crew.rank());
      ncclAllReduce(&value, &value, 1, ncclFloat, ncclSum, comm, nullptr);
      ncclCommDestroy(comm);
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    });
    caller.join();
    EXPECT_EQ(value, 2);
  });
}

TUTTI_RANK_SUITE(ProcessFailures, any_memory, {Start::processes});

TEST_P(ProcessFailures, AKilledPeerIsNamed) {
  run(2, [](Crew& crew) { check_blame_for_leaving(crew, [&](Communicator&) { crew.die(); }); });
}

TEST_P(ProcessFailures, ALatePeerIsNamedAtTheTimeout) {
  run(2, [](Crew& crew) {
    limit_waits(crew, "2");
    Communicator comm(crew);
    Checker checker(crew, one_call);
    checker.prepare(one_call);
    if (crew.rank() == 0) {
      EXPECT_TRUE(blames(outcome(crew, checker, comm), 1));
    }
    crew.barrier();
    comm.abort();
  });
}

}  // namespace
}  // namespace tutti::test
