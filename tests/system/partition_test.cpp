// Networks that lose packets or fall apart, by nftables. These tests run under with-hosts, on 3 hosts.

#include <cstdlib>
#include <thread>

#include <tutti/recovery.h>

#include "base/text.h"
#include "support/census.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

/// While it lasts, the hosts of the crews that are `affected` drop the packets that `match`. One crew on each
/// says so. Making it is collective.
class Impairment {
 public:
  Impairment(Crew& crew, bool affected, const std::string& match) : crew_(crew), affected_(affected) {
    crew.barrier();
    nft(text(
        "add table inet test; add chain inet test in {{ type filter hook input priority 0; }}; "
        "add chain inet test out {{ type filter hook output priority 0; }}; "
        "add rule inet test in iifname \"eth*\" {0} drop; add rule inet test out oifname \"eth*\" {0} drop",
        match));
    crew.barrier();
  }
  Impairment(const Impairment&) = delete;
  ~Impairment() { end(); }

  void end() {
    nft("delete table inet test");
    affected_ = false;
  }

 private:
  void nft(const std::string& commands) const {
    if (!affected_) return;
    crew_.note("changing the network");
    EXPECT_EQ(std::system(text("PATH=$PATH:/usr/sbin nft '{}'", commands).c_str()), 0) << commands;
  }

  Crew& crew_;
  bool affected_;
};

using Partition = HostsTest;
TUTTI_ARRANGE(Partition, {Memory::host}, {Start::processes});

// Of 5 ranks, 1 and 4 are on host 1. Of 6, so is 5.

TEST_P(Partition, OnlyTheMajorityGoesOnAndAllNameTheSideThatIsCutOff) {
  for (const bool is_idle : {false, true}) {
    run(5, [is_idle](Crew& crew) {
      crew.set_environment("TUTTI_PEER_TIMEOUT", "1");
      Census census(crew);
      const Communicator comm(crew);
      const Cases cases = {{.count = 100'000}};
      Checker checker(crew, cases);
      checker.check(comm, cases);
      const Impairment cut(crew, crew.rank() == 1, "");
      const ncclResult_t result = is_idle ? await_failure(comm.get()) : checker.try_issue(comm);
      EXPECT_TRUE(blames(result, 1) || blames(result, 4)) << last_cause();
      const bool is_cut_off = crew.hosts()[crew.rank()] == 1;
      EXPECT_TRUE(fails_with(result, ncclRemoteError,
                             {"TUTTI_PEER_TIMEOUT", is_cut_off ? "3 of the 5" : "also silent"}));

      ncclComm_t handle = nullptr;
      EXPECT_EQ(tuttiCommShrinkToSurvivors(comm.get(), &handle, nullptr, nullptr),
                is_cut_off ? ncclRemoteError : ncclSuccess);
      EXPECT_EQ(census.take(Communicator(crew, {handle})).front(),
                is_cut_off ? std::vector<int>() : (std::vector{0, 2, 3}));
      crew.barrier();
    });
  }
}

TEST_P(Partition, NeitherHalfGoesOn) {
  run(6, [](Crew& crew) {
    crew.set_environment("TUTTI_PEER_TIMEOUT", "1");
    const Communicator comm(crew);
    const Impairment cut(crew, crew.rank() == 1, "");
    ncclComm_t handle = nullptr;
    EXPECT_TRUE(fails_with(tuttiCommShrinkToSurvivors(comm.get(), &handle, nullptr, nullptr), ncclRemoteError,
                           {"only 3 of the 6 ranks", "no majority"}));
    crew.barrier();
  });
}

TEST_P(Partition, AHostThatIsCutOffDuringStartUpIsNamed) {
  run(3, [](Crew& crew) {
    crew.set_environment("TUTTI_PEER_TIMEOUT", "1");
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t handle = nullptr;
    const ncclUniqueId id = shared_id(crew);
    const Impairment cut(crew, crew.rank() == 0, "");
    if (crew.rank() != 0) {
      EXPECT_EQ(ncclCommInitRankConfig(&handle, crew.size(), id, crew.rank(), &config), ncclInProgress);
      EXPECT_TRUE(blames(await_failure(handle), 0));
      TUTTI_OK(ncclCommAbort(handle));
    }
    crew.barrier();
  });
}

TEST_P(Partition, OfFiveSecondsDoesNoHarm) {
  run(5, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = each_operation(crew.size(), 200'000);
    check_each(crew, comm, {cases.front()});
    Impairment cut(crew, crew.rank() == 1, "");
    std::thread healer([&] {
      if (crew.rank() == 1) std::this_thread::sleep_for(5s);
      cut.end();
    });
    check_each(crew, comm, cases);
    healer.join();
    crew.barrier();
    EXPECT_TRUE(succeeds(async_error_of(comm.get())));
    crew.barrier();
  });
}

TEST_P(Partition, LosingFivePercentOfPacketsDoesNoHarm) {
  run(3, [](Crew& crew) {
    const Impairment loss(crew, true, "meta iif != 0 numgen random mod 100 < 5");
    const Communicator comm(crew);
    for (int round = 0; round < scaled(2); ++round)
      check_each(crew, comm, each_operation(crew.size(), 20'000));
    EXPECT_TRUE(succeeds(async_error_of(comm.get())));
  });
}

}  // namespace
}  // namespace tutti::test
