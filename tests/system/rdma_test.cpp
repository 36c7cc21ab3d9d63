// Choosing RDMA, and losing it. These run in softroce-vm, which has one adapter.

#include <cstdlib>
#include <string>

#include "jobs.h"
#include "support/failure.h"
#include "support/fixture.h"

namespace tutti::test {
namespace {

using Rdma = SoftRoceTest;
TUTTI_ARRANGE(Rdma, {Memory::host}, {Start::processes});

TEST_P(Rdma, IsUsedWhereAllHaveIt) {
  run(2, [](Crew& crew) {
    crew.set_environment("NCCL_NET", nullptr);
    EXPECT_TRUE(has(log_of_a_job(crew), "for collectives on host memory: RDMA on rxe0:1 (RoCE v2"));
  });
}

TEST_P(Rdma, Row13AllFallBackToTcpWithTheReasonIfOneRankLacksIt) {
  run(3, [](Crew& crew) {
    crew.set_environment("NCCL_NET", nullptr);
    if (crew.rank() == 2) set_own("NCCL_IB_HCA", "mlx5");
    const std::string log = log_of_a_job(crew);
    EXPECT_TRUE(has(log, "for collectives on host memory: TCP"));
    if (crew.rank() != 0) return;
    EXPECT_TRUE(has(log, "falling back to TCP, which is slower, because rank 2 ("));
    EXPECT_TRUE(has(log, "NCCL_IB_HCA"));
  });
}

TEST_P(Rdma, ALostLinkIsNamedByAll) {
  const auto shell = [](const std::string& commands) {
    ASSERT_EQ(std::system(commands.c_str()), 0) << commands;
  };
  shell(R"(set -e
    ip link add near type veth peer name far
    for end in near far; do echo 1 >/proc/sys/net/ipv4/conf/$end/accept_local; done
    printf 'link set %s up\naddress add 203.0.113.%s/24 dev %s\n' near 1 near far 2 far | ip -batch -
    rdma link add rxe_near type rxe netdev near
    rdma link add rxe_far type rxe netdev far)");
  run(3, [&](Crew& crew) {
    set_own("NCCL_IB_HCA", crew.rank() == 2 ? "rxe_far" : "rxe_near");
    set_own("NCCL_IB_TIMEOUT", "17");
    const Communicator comm(crew);
    const Cases cases = {{.count = 1000}};
    Checker checker(crew, cases);
    checker.check(comm, cases);
    crew.barrier();
    if (crew.rank() == 0) shell("for end in near far; do tc qdisc add dev $end root netem loss 100%; done");
    crew.barrier();
    EXPECT_TRUE(fails_with(checker.try_issue(comm), ncclRemoteError,
                           {"rank 2 (", "its link to rank", "203.0.113.2", "retry counter exceeded"}));
    expect_same_cause(crew, 0);
  });
  shell("rdma link delete rxe_near; rdma link delete rxe_far; ip link delete near");
}

}  // namespace
}  // namespace tutti::test
