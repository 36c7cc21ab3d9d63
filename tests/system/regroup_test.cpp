// Splitting, shrinking and revoking, and non-blocking communicators.

#include <algorithm>
#include <array>
#include <optional>
#include <thread>

#include <tutti/recovery.h>

#include "support/census.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

using Ranks = std::vector<int>;
using Handles = std::vector<ncclComm_t>;

const Cases one_call = {{.count = 1000}};

/// Makes a communicator from each of the crew's ranks with `make(rank, parent, &child)`.
Handles derive(const Communicator& parent, std::size_t count,
               const std::function<ncclResult_t(int, ncclComm_t, ncclComm_t*)>& make) {
  Handles children(count);
  TUTTI_OK(parent.for_each_rank(
      [&](Rank& rank) { return make(rank.index, parent.of(rank), &children[rank.slot]); }));
  return children;
}

TUTTI_RANK_SUITE(Split, any_memory, {Start::processes, Start::threads, Start::one_thread});

TEST_P(Split, OrdersEachColourByKeyAndThenByRank) {
  run(5, [](Crew& crew) {
    Census census(crew);
    Communicator parent(crew);
    const Ranks colors = {NCCL_SPLIT_NOCOLOR, 7, 0, 7, 7};
    const Ranks keys = {0, 5, 0, -2, 5};
    const Communicator child(
        crew, derive(parent, crew.ranks().size(), [&](int rank, ncclComm_t from, ncclComm_t* made) {
          return ncclCommSplit(from, colors[rank], keys[rank], made, nullptr);
        }));
    check_each(crew, parent, one_call);
    crew.barrier();
    parent.destroy();
    crew.barrier();
    const std::vector<Ranks> found = census.take(child);
    for (const Rank& rank : crew.ranks()) {
      EXPECT_EQ(found[rank.slot], rank.index == 0 ? Ranks() : rank.index == 2 ? Ranks{2} : (Ranks{3, 1, 4}));
    }
  });
}

TEST_P(Split, SeveralShareAGroup) {
  run(4, [](Crew& crew) {
    Census census(crew);
    const Communicator parent(crew);
    Handles rows(crew.ranks().size());
    Handles columns(crew.ranks().size());
    TUTTI_OK(ncclGroupStart());
    for (const Rank& rank : crew.ranks()) {
      TUTTI_OK(ncclCommSplit(parent.of(rank), rank.index / 2, 0, &rows[rank.slot], nullptr));
      TUTTI_OK(ncclCommSplit(parent.of(rank), rank.index % 2, 0, &columns[rank.slot], nullptr));
    }
    TUTTI_OK(ncclGroupEnd());
    const Communicator row(crew, rows);
    const Communicator column(crew, columns);
    const std::vector<Ranks> in_row = census.take(row);
    const std::vector<Ranks> in_column = census.take(column);
    for (const Rank& rank : crew.ranks()) {
      EXPECT_EQ(in_row[rank.slot], (Ranks{rank.index / 2 * 2, rank.index / 2 * 2 + 1}));
      EXPECT_EQ(in_column[rank.slot], (Ranks{rank.index % 2, rank.index % 2 + 2}));
    }
  });
}

TEST_P(Split, AChildServesEveryOperationAndSplitsAgain) {
  run(3, [](Crew& crew) {
    const auto copy_of = [&](const Communicator& parent) {
      return derive(parent, crew.ranks().size(), [](int, ncclComm_t from, ncclComm_t* made) {
        return ncclCommSplit(from, 0, 0, made, nullptr);
      });
    };
    const Communicator parent(crew);
    const Communicator child(crew, copy_of(parent));
    check_each(crew, Communicator(crew, copy_of(child)), each_operation(crew.size(), 5000));
  });
}

TUTTI_RANK_SUITE(Shrink, any_memory, own_thread);

/// Null for a rank that is excluded.
ncclComm_t shrink(Crew& crew, const Communicator& parent, Ranks excluded, int flags) {
  ncclComm_t child = nullptr;
  if (std::ranges::count(excluded, crew.rank()) != 0) return child;
  const Ranks before = excluded;
  TUTTI_OK(ncclCommShrink(parent.get(), excluded.data(), static_cast<int>(excluded.size()), &child, nullptr,
                          flags));
  EXPECT_EQ(excluded, before);
  return child;
}

TEST_P(Shrink, KeepsTheOrderAndLeavesTheParentWorking) {
  run(4, [](Crew& crew) {
    Census census(crew);
    const Communicator parent(crew);
    // A rank that is left out of the first goes straight on to the second.
    const Communicator first(crew, {shrink(crew, parent, {3, 1}, NCCL_SHRINK_DEFAULT)});
    const Communicator second(crew, {shrink(crew, parent, {0, 0}, NCCL_SHRINK_DEFAULT)});
    crew.barrier();
    EXPECT_EQ(census.take(first).front(), crew.rank() % 2 == 0 ? (Ranks{0, 2}) : Ranks());
    EXPECT_EQ(census.take(second).front(), crew.rank() != 0 ? (Ranks{1, 2, 3}) : Ranks());
    check_each(crew, parent, one_call);
  });
}

TEST_P(Shrink, WithAbortEndsTheParentsWaitingWork) {
  run(3, [](Crew& crew) {
    Census census(crew);
    Checker checker(crew, one_call);
    const Communicator parent(crew);
    checker.prepare(one_call);
    crew.barrier();
    // Rank 0 never makes the call.
    std::thread caller([&] {
      if (crew.rank() == 0) return;
      crew.ranks().front().enter();
      EXPECT_EQ(checker.try_issue(parent) == ncclSuccess, !on_host());
    });
    if (!on_host()) caller.join();
    crew.barrier_for_gpus();
    const Communicator child(crew, {shrink(crew, parent, {0}, NCCL_SHRINK_ABORT)});
    if (on_host()) caller.join();
    EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
    EXPECT_EQ(census.take(child).front(), crew.rank() != 0 ? (Ranks{1, 2}) : Ranks());
  });
}

TEST_P(Shrink, RanksMustExcludeTheSame) {
  run(4, [](Crew& crew) {
    const Communicator parent(crew);
    if (crew.rank() <= 1) {
      Ranks excluded = crew.rank() == 0 ? Ranks{3} : Ranks{2, 3};
      ncclComm_t child = nullptr;
      EXPECT_TRUE(fails_with(ncclCommShrink(parent.get(), excluded.data(), static_cast<int>(excluded.size()),
                                            &child, nullptr, 0),
                             ncclInvalidUsage, {"rank 1 (", "the same ranks"}));
      EXPECT_EQ(child, nullptr);
    }
    crew.barrier();
    check_each(crew, parent, one_call);
  });
}

TEST_P(Shrink, BadArgumentsAreNamed) {
  run(3, [](Crew& crew) {
    const Communicator parent(crew);
    ncclComm_t comm = parent.get();
    ncclComm_t child = nullptr;
    int own = crew.rank();
    int other = (own + 1) % crew.size();
    int beyond = crew.size();
    ncclConfig_t config{};
    // Threads share the last error.
    const auto expect_refusal = [&](ncclResult_t result, std::string_view word) {
      EXPECT_TRUE(fails_with(result, ncclInvalidArgument, {word}));
      crew.barrier();
    };
    expect_refusal(ncclCommShrink(nullptr, &other, 1, &child, nullptr, 0), "comm");
    expect_refusal(ncclCommShrink(comm, nullptr, 1, &child, nullptr, 0), "excludeRanksList");
    expect_refusal(ncclCommShrink(comm, &other, 0, &child, nullptr, 0), "excludeRanksCount");
    expect_refusal(ncclCommShrink(comm, &own, 1, &child, nullptr, 0), "the caller");
    expect_refusal(ncclCommShrink(comm, &beyond, 1, &child, nullptr, NCCL_SHRINK_ABORT),
                   "excludeRanksList[0]");
    expect_refusal(ncclCommShrink(comm, &other, 1, nullptr, nullptr, 0), "newcomm");
    expect_refusal(ncclCommShrink(comm, &other, 1, &child, &config, NCCL_SHRINK_ABORT), "config");
    expect_refusal(ncclCommShrink(comm, &other, 1, &child, nullptr, 2), "shrinkFlags");
    expect_refusal(ncclCommSplit(comm, -2, 0, &child, nullptr), "color");
    expect_refusal(ncclCommSplit(comm, 0, 0, nullptr, nullptr), "newcomm");
    expect_refusal(ncclCommRevoke(comm, 1), "revokeFlags");
    expect_refusal(tuttiCommShrinkToSurvivors(comm, nullptr, nullptr, nullptr), "newcomm");
    check_each(crew, parent, one_call);
  });
}

TUTTI_RANK_SUITE(Revoke, any_memory, own_thread);

TEST_P(Revoke, EndsWorkAndKeepsTheCommunicatorForASplit) {
  run(3, [](Crew& crew) {
    Census census(crew);
    Checker checker(crew, one_call);
    const Communicator comm(crew);
    checker.prepare(one_call);
    crew.barrier();
    // Rank 0 is revoked while it waits, and the others are told when they need it.
    if (crew.rank() == 0) {
      end_a_waiting_call(crew, checker, comm, "was revoked",
                         [](ncclComm_t handle) { TUTTI_OK(ncclCommRevoke(handle, NCCL_REVOKE_DEFAULT)); });
    }
    crew.barrier();
    if (crew.rank() == 0) {
      crew.barrier();
    } else {
      EXPECT_TRUE(blames(outcome_without_peer(crew, checker, comm), 0));
      EXPECT_TRUE(last_cause().ends_with("revoked its communicator before doing its part")) << last_cause();
    }
    crew.barrier();
    if (crew.rank() != 0) TUTTI_OK(ncclCommRevoke(comm.get(), NCCL_REVOKE_DEFAULT));
    EXPECT_TRUE(succeeds(async_error_of(comm.get())));
    EXPECT_EQ(checker.try_issue(comm), ncclInvalidUsage);
    EXPECT_EQ(ncclCommRevoke(comm.get(), NCCL_REVOKE_DEFAULT), ncclInvalidArgument);
    EXPECT_EQ(ncclCommFinalize(comm.get()), ncclInvalidArgument);
    ncclComm_t child = nullptr;
    crew.barrier();
    TUTTI_OK(ncclCommSplit(comm.get(), 0, -crew.rank(), &child, nullptr));
    EXPECT_EQ(census.take(Communicator(crew, {child})).front(), (Ranks{2, 1, 0}));
  });
}

TUTTI_RANK_SUITE(Recovery, any_memory, {Start::processes});

TEST_P(Recovery, AShrinkGoesOnWithoutAKilledRankZero) {
  run(4, [](Crew& crew) {
    Census census(crew);
    Checker checker(crew, one_call);
    Communicator parent(crew);
    checker.check(parent, one_call);
    crew.barrier();
    if (crew.rank() == 0) crew.die();
    EXPECT_TRUE(blames(outcome(crew, checker, parent), 0));
    ncclComm_t child = nullptr;
    EXPECT_TRUE(blames(ncclCommSplit(parent.get(), 0, 0, &child, nullptr), 0));
    crew.barrier();
    const Communicator smaller(crew, {shrink(crew, parent, {0}, NCCL_SHRINK_ABORT)});
    parent.abort();
    EXPECT_EQ(census.take(smaller).front(), (Ranks{1, 2, 3}));
  });
}

/// Gives the survivors' old ranks, or none.
Ranks go_on(Communicator& parent, std::optional<Communicator>& child, Crew& crew) {
  Ranks survivors(crew.size(), -1);
  ncclComm_t handle = nullptr;
  const ncclResult_t result = tuttiCommShrinkToSurvivors(parent.get(), &handle, survivors.data(), nullptr);
  EXPECT_EQ(result, handle != nullptr ? ncclSuccess : ncclRemoteError) << ncclGetLastError(nullptr);
  child.emplace(crew, Handles{handle});
  std::erase(survivors, -1);
  return survivors;
}

TEST_P(Recovery, SurvivorsOfKilledRanksGoOnWhileTheyAreAMajority) {
  run(5, [](Crew& crew) {
    Census census(crew);
    Communicator first(crew);
    std::optional<Communicator> second;
    std::optional<Communicator> third;
    std::optional<Communicator> fourth;
    crew.barrier();
    // Nobody has noticed these before the shrink.
    if (crew.rank() == 0 || crew.rank() == 3) crew.die();
    EXPECT_EQ(go_on(first, second, crew), (Ranks{1, 2, 4}));
    EXPECT_EQ(census.take(*second).front(), (Ranks{1, 2, 4}));
    crew.barrier();
    if (crew.rank() == 2) crew.die();
    EXPECT_EQ(go_on(*second, third, crew), (Ranks{0, 2}));
    EXPECT_EQ(census.take(*third).front(), (Ranks{1, 4}));
    crew.barrier();
    if (crew.rank() == 4) crew.die();
    EXPECT_EQ(go_on(*third, fourth, crew), Ranks());
    EXPECT_TRUE(fails_with(ncclRemoteError, ncclRemoteError, {"only 1 of the 2 ranks", "no majority"}));
  });
}

TEST_P(Recovery, ALateRankIsLeftOutAndCannotGoOnByItself) {
  run(3, [](Crew& crew) {
    limit_waits(crew, "2");
    Census census(crew);
    Checker checker(crew, one_call);
    Communicator parent(crew);
    std::optional<Communicator> child;
    checker.prepare(one_call);
    if (crew.rank() != 0) {
      EXPECT_TRUE(blames(outcome(crew, checker, parent), 0));
      EXPECT_EQ(go_on(parent, child, crew), (Ranks{1, 2}));
      EXPECT_EQ(census.take(*child).front(), (Ranks{1, 2}));
    }
    crew.barrier();
    if (crew.rank() == 0) {
      EXPECT_EQ(go_on(parent, child, crew), Ranks());
    }
    crew.barrier();
  });
}

TEST_P(Recovery, ARankThatNeverComesToASplitIsNamed) {
  run(3, [](Crew& crew) {
    limit_waits(crew, "2");
    const Communicator parent(crew);
    const int absent = on_host() ? 2 : 0;
    if (ncclComm_t child = nullptr; crew.rank() != absent) {
      EXPECT_TRUE(blames(ncclCommSplit(parent.get(), 0, 0, &child, nullptr), absent));
    }
    crew.barrier();
  });
}

TUTTI_RANK_SUITE(NonBlocking, any_memory, own_thread);

ncclResult_t begin_start_up(Crew& crew, const ncclUniqueId& id, ncclComm_t& handle, int ranks = 0) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return ncclCommInitRankConfig(&handle, ranks != 0 ? ranks : crew.size(), id, crew.rank(), &config);
}

ncclComm_t non_blocking(Crew& crew) {
  ncclComm_t handle = nullptr;
  const ncclResult_t result = begin_start_up(crew, shared_id(crew), handle);
  TUTTI_OK(await_result(result, handle));
  return handle;
}

TEST_P(NonBlocking, CallsReturnBeforeThePeerHasCome) {
  run(2, [](Crew& crew) {
    Checker checker(crew, one_call);
    const ncclUniqueId id = shared_id(crew);
    ncclComm_t handle = nullptr;
    // Rank 1 makes each call only once rank 0's has returned.
    const auto in_turn = [&](ncclResult_t at_first, const std::function<ncclResult_t()>& call) {
      if (crew.rank() == 1) crew.barrier();
      const ncclResult_t result = call();
      if (crew.rank() == 0) {
        EXPECT_EQ(result, at_first);
        EXPECT_EQ(async_error_of(handle), at_first);
        if (at_first == ncclInProgress) {
          EXPECT_TRUE(fails_with(ncclCommFinalize(handle), ncclInvalidArgument, {"busy"}));
        }
        crew.barrier();
      }
      TUTTI_OK(await_result(result, handle));
    };
    in_turn(ncclInProgress, [&] { return begin_start_up(crew, id, handle); });
    const Communicator comm(crew, {handle});
    checker.prepare(one_call);
    in_turn(on_host() ? ncclInProgress : ncclSuccess, [&] { return checker.try_issue(comm); });
    checker.verify();
    crew.barrier();

    ncclComm_t child = nullptr;
    in_turn(ncclInProgress, [&] { return ncclCommSplit(handle, 0, 0, &child, nullptr); });
    const Communicator copy(crew, {child});
    crew.barrier();
    TUTTI_OK(await_result(checker.try_issue(copy), child));
    checker.verify();
    TUTTI_OK(await_result(ncclCommFinalize(handle), handle));
  });
}

TEST_P(NonBlocking, OneThreadCanGiveUpOnAStartUpOrACall) {
  run(2, [](Crew& crew) {
    Checker checker(crew, one_call);
    ncclComm_t handle = nullptr;
    EXPECT_EQ(begin_start_up(crew, shared_id(crew), handle, crew.size() + 1), ncclInProgress);
    crew.barrier();
    TUTTI_OK(ncclCommAbort(handle));

    for (const bool revokes : {false, true}) {
      Communicator comm(crew, {non_blocking(crew)});
      checker.prepare(one_call);
      crew.barrier();
      if (crew.rank() == 0) {
        EXPECT_EQ(checker.try_issue(comm), on_host() ? ncclInProgress : ncclSuccess);
        revokes ? TUTTI_OK(await_result(ncclCommRevoke(comm.get(), 0), comm.get())) : comm.abort();
        EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
      }
      crew.barrier();
    }
  });
}

TEST_P(NonBlocking, AnAbortOrARevokeEndsTheMakingOfCommunicators) {
  run(2, [](Crew& crew) {
    const Communicator parent(crew, {non_blocking(crew)});
    if (crew.rank() == 0) {
      ncclComm_t child = nullptr;
      EXPECT_EQ(ncclCommSplit(parent.get(), 0, 0, &child, nullptr), ncclInProgress);
      TUTTI_OK(await_result(ncclCommRevoke(parent.get(), 0), parent.get()));
      EXPECT_EQ(child, nullptr);

      std::array<ncclComm_t, 2> handles{};
      TUTTI_OK(ncclGroupStart());
      for (ncclComm_t& handle : handles) {
        ncclUniqueId id{};
        TUTTI_OK(ncclGetUniqueId(&id));
        TUTTI_OK(begin_start_up(crew, id, handle));
      }
      EXPECT_EQ(ncclGroupEnd(), ncclInProgress);
      TUTTI_OK(ncclCommAbort(handles[0]));
      EXPECT_TRUE(fails_with(await_failure(handles[1]), ncclInvalidUsage, {"aborted"}));
      TUTTI_OK(ncclCommAbort(handles[1]));
    }
    crew.barrier();
  });
}

TEST_P(NonBlocking, FailuresComeThroughTheState) {
  run(2, [](Crew& crew) {
    Checker checker(crew, one_call);
    ncclComm_t handle = nullptr;
    const ncclResult_t started = begin_start_up(crew, shared_id(crew), handle, crew.size() + crew.rank());
    EXPECT_TRUE(fails_with(await_result(started, handle), ncclInvalidUsage, {"nranks"}));
    TUTTI_OK(ncclCommDestroy(handle));

    Communicator comm(crew, {non_blocking(crew)});
    checker.prepare(one_call);
    if (crew.rank() == 0) checker.try_issue(comm);
    crew.barrier();
    if (crew.rank() == 1) return comm.abort();
    EXPECT_TRUE(blames(await_failure(comm.get()), 1));
  });
}

TEST_P(NonBlocking, TheEnvironmentDecidesAndAGroupIsOfOneKind) {
  run(2, [](Crew& crew) {
    const Communicator first(crew, {non_blocking(crew)});
    crew.set_environment("NCCL_COMM_BLOCKING", "1");
    ncclComm_t handle = nullptr;
    TUTTI_OK(begin_start_up(crew, shared_id(crew), handle));
    const Communicator second(crew, {handle});
    float value = 1;
    TUTTI_OK(ncclGroupStart());
    for (const Communicator* comm : {&first, &second})
      ncclAllReduce(&value, &value, 1, ncclFloat, ncclSum, comm->get(), nullptr);
    EXPECT_TRUE(fails_with(ncclGroupEnd(), ncclInvalidArgument, {"non-blocking"}));
    check_each(crew, second, one_call);
  });
}

}  // namespace
}  // namespace tutti::test
