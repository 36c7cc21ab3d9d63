// What only many ranks on many hosts show. These tests run under with-hosts, on 32 hosts.

#include <algorithm>
#include <array>

#include <tutti/recovery.h>

#include "base/error.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

using Cluster = HostsTest;
TUTTI_ARRANGE(Cluster, {Memory::host}, {Start::processes});

TEST_P(Cluster, Of128RanksStartsAndReduces) {
  run(128, [](Crew& crew) {
    const int before = current_holdings().descriptors;
    const Communicator comm(crew);
    // Until the first call, its only connections are those for its health: two for each power of two.
    if (crew.rank() != 0) {
      EXPECT_LE(current_holdings().descriptors - before, 2 * 8 + 8);
    }
    crew.barrier();
    check_each(crew, comm, {{.count = 1000}});
  });
}

TEST_P(Cluster, RanksWithNoLinkBetweenThemStillShareTheVerdictWhenTheRestHaveLeft) {
  run(24, [](Crew& crew) {
    Communicator comm(crew);
    const std::array stayers{0, 6, 13};
    if (std::ranges::count(stayers, crew.rank()) == 0) return comm.destroy();
    crew.barrier();
    float value = 0;
    if (crew.rank() == 6) TUTTI_OK(ncclSend(&value, 1, ncclFloat, 13, comm.get(), nullptr));
    std::array<float, 2> room{};
    const ncclResult_t result = crew.rank() == 13
                                    ? ncclRecv(room.data(), 2, ncclFloat, 6, comm.get(), nullptr)
                                    : await_failure(comm.get());
    EXPECT_TRUE(fails_with(result, ncclInvalidUsage, {"rank 6 (", "passed count 1 to send"}));
    crew.barrier();
  });
}

TEST_P(Cluster, AllOfAHostsRanksDieAndAllOthersNameTheSame) {
  run(40, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = {{.count = 1000}};
    Checker checker(crew, cases);
    checker.check(comm, cases);
    crew.barrier();
    if (crew.hosts()[crew.rank()] == 4) crew.die();
    EXPECT_TRUE(fails_with(checker.try_issue(comm), ncclRemoteError, {"was killed"}));
    EXPECT_EQ(crew.hosts().at(Error(ErrorKind::remote, last_cause()).culprit()), 4);
    expect_same_cause(crew, 0);
    ncclComm_t smaller = nullptr;
    int size = 0;
    TUTTI_OK(tuttiCommShrinkToSurvivors(comm.get(), &smaller, nullptr, nullptr));
    TUTTI_OK(ncclCommCount(smaller, &size));
    EXPECT_EQ(size, crew.size() - std::ranges::count(crew.hosts(), 4));
    TUTTI_OK(ncclCommDestroy(smaller));
  });
}

TEST_P(Cluster, AHostMayHaveMoreRanksThanANode) {
  launch({.ranks = 67, .hosts = 1}, [](Crew& crew) {
    Cases cases = each_operation(crew.size(), 24);
    std::erase_if(cases, [](const Case& spec) { return spec.operation > Operation::all_to_all; });
    for (Case& spec : cases) spec.type = DataType::int32;
    check_each(crew, Communicator(crew), cases);
  });
}

}  // namespace
}  // namespace tutti::test
