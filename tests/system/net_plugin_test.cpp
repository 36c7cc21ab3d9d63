// Choosing a network plugin, and its failures. These need tests/net_plugin's folder in LD_LIBRARY_PATH, where
// libnccl-net.so is the loopback plugin.

#include "base/text.h"
#include "jobs.h"
#include "support/failure.h"

namespace tutti::test {
namespace {

class NetPlugin : public RankTest {
 protected:
  static void run_apart(int ranks, const std::function<void(Crew&)>& body) {
    launch({.ranks = ranks, .hosts = ranks}, body);
  }
};
TUTTI_ARRANGE(NetPlugin, {Memory::host}, {Start::processes});

constexpr std::string_view on_the_plugin = "for collectives on host memory: the plugin Loopback on loop0";
constexpr std::string_view on_tcp = "for collectives on host memory: TCP";

// ---- Choosing ----

TEST_P(NetPlugin, IsUsedIfItIsInstalledUnlessThatIsRuledOut) {
  run_apart(2, [](Crew& crew) {
    const std::string log = log_of_a_job(crew);
    EXPECT_TRUE(has(log, on_the_plugin));
    EXPECT_FALSE(has(log, "mid-transfer"));
    for (const auto& [name, value] : {std::pair{"NCCL_NET_PLUGIN", "none"}, {"NCCL_NET", "Socket"}}) {
      crew.set_environment(name, value);
      EXPECT_TRUE(has(log_of_a_job(crew), on_tcp));
      crew.set_environment(name, nullptr);
    }
  });
}

TEST_P(NetPlugin, EachRankTakesItsNewestVersion) {
  run_apart(5, [](Crew& crew) {
    const int version = 7 + crew.rank();
    set_own("NCCL_NET_PLUGIN", text("v{}", version));
    const std::string log = log_of_a_job(crew);
    EXPECT_TRUE(has(log, text("started at version {},", version)));
    EXPECT_TRUE(has(log, on_the_plugin));
    EXPECT_TRUE(has(log_of_a_job(crew), on_the_plugin));
  });
}

TEST_P(NetPlugin, TheConfigurationChoosesAmongSeveralByName) {
  run_apart(2, [](Crew& crew) {
    crew.set_environment("NCCL_NET_PLUGIN", "v6,v11");
    EXPECT_TRUE(has(log_of_a_job(crew), "the plugin OldLoopback on loop0"));

    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.netName = "loopback";
    config.trafficClass = 42;
    const ncclUniqueId id = shared_id(crew);
    const std::string log = output_of([&] {
      ncclComm_t comm = nullptr;
      TUTTI_OK(ncclCommInitRankConfig(&comm, crew.size(), id, crew.rank(), &config));
      check_some_calls(crew, Communicator(crew, {comm}));
    });
    EXPECT_TRUE(has(log, "started at version 11, traffic class 42"));
    EXPECT_TRUE(has(log, on_the_plugin));
  });
}

TEST_P(NetPlugin, TheRanksOfANodeShareTheDevicesOut) {
  launch({.ranks = 4, .hosts = 2}, [](Crew& crew) {
    EXPECT_TRUE(has(log_of_a_job(crew), text("the plugin Loopback on loop{}", crew.rank() / 2)));
  });
}

TEST_P(NetPlugin, OneThatCannotBeUsedIsExplainedAndIsAnErrorIfItIsRequired) {
  struct Trouble {
    const char* plugin;
    const char* quirk;
    const char* words;
  };
  run_apart(2, [](Crew& crew) {
    for (const auto& [plugin, quirk, words] : {
             Trouble{"absent", nullptr, "there is no absent or libnccl-net-absent.so"},
             {"v12", nullptr, "is too new: it has ncclNetPlugin_v12, and Tutti knows versions 6 to 11"},
             {"v10", "init", "Loopback failed in init: ncclSystemError (NET/Loopback: no adapter is fitted)"},
             {"v11", "no-devices", "the network plugin Loopback has no device"},
             {"v11", "gpu-only", "has no device that takes host memory"},
         }) {
      crew.set_environment("NCCL_NET_PLUGIN", plugin);
      crew.set_environment("TUTTI_TEST_PLUGIN", quirk);
      crew.set_environment("NCCL_NET", nullptr);
      crew.set_environment("NCCL_DEBUG", nullptr);
      const std::string warning = output_of([&] { check_some_calls(crew, Communicator(crew)); });
      EXPECT_TRUE(has(warning, words));
      EXPECT_TRUE(has(warning, "going on without a plugin"));

      if (crew.rank() == 1) set_own("NCCL_NET", "Loopback");
      const ncclResult_t result = try_start(crew, shared_id(crew));
      EXPECT_TRUE(crew.rank() == 1 ? fails_with(result, ncclInvalidArgument) : blames(result, 1));
      EXPECT_TRUE(has(ncclGetLastError(nullptr), words));
    }
  });
}

TEST_P(NetPlugin, AllFallBackIfOneRankLacksItUnlessItIsRequired) {
  run_apart(3, [](Crew& crew) {
    for (const auto& [plugin, words] :
         {std::pair{"none", "NCCL_NET_PLUGIN is none"}, {"v6", "its own is OldLoopback"}}) {
      crew.set_environment("NCCL_NET", nullptr);
      if (crew.rank() == 2) set_own("NCCL_NET_PLUGIN", plugin);
      const std::string reason = text("cannot use the network plugin Loopback, which rank 0 has: {}", words);
      const std::string log = log_of_a_job(crew);
      EXPECT_TRUE(has(log, on_tcp));
      if (crew.rank() == 0) {
        EXPECT_TRUE(has(log, "falling back to TCP because rank 2 ("));
        EXPECT_TRUE(has(log, reason));
        set_own("NCCL_NET", "Loopback");
      }
      EXPECT_TRUE(fails_with(try_start(crew, shared_id(crew)), ncclInvalidUsage, {"rank 2 (", reason}));
    }
  });
}

// ---- Working and failing ----

TEST_P(NetPlugin, SmallSendsDoNotWaitForTheirReceives) {
  run_apart(2, [](Crew& crew) {
    const Communicator comm(crew);
    const int peer = 1 - crew.rank();
    const auto send = [&](int number) { TUTTI_OK(ncclSend(&number, 1, ncclInt, peer, comm.get(), nullptr)); };
    const auto receive = [&] {
      int number = -1;
      TUTTI_OK(ncclRecv(&number, 1, ncclInt, peer, comm.get(), nullptr));
      return number;
    };
    send(0);
    EXPECT_EQ(receive(), 0);
    for (int number = 1; number <= 8 && crew.rank() == 0; ++number) send(number);
    crew.barrier();
    for (int number = 1; number <= 8 && crew.rank() == 1; ++number) EXPECT_EQ(receive(), number);
  });
}

TEST_P(NetPlugin, ItsFailuresReachAllRanksInItsOwnWords) {
  run_apart(3, [](Crew& crew) {
    for (const auto& [quirk, words] : {
             std::pair{"listen", "failed in listen: ncclSystemError (NET/Loopback: no endpoint is left)"},
             {"regMr", "failed in regMr: ncclSystemError (NET/Loopback: too much memory is locked)"},
             {"test", "failed in test: ncclSystemError (NET/Loopback: a completion has an error)"},
             {"blocked", "has made no connection in 2 s (TUTTI_PEER_TIMEOUT)"},
         }) {
      if (crew.rank() == 2) set_own("TUTTI_TEST_PLUGIN", quirk);
      if (quirk == std::string_view("blocked")) set_own("TUTTI_PEER_TIMEOUT", "2");
      const Communicator comm(crew);
      const Cases cases = {{.count = 500'000}};
      Checker checker(crew, cases);
      checker.prepare(cases);
      EXPECT_NE(checker.try_issue(comm), ncclSuccess);
      EXPECT_TRUE(has(last_cause(), words));
      EXPECT_TRUE(has(last_cause(), "rank 2 ("));
      expect_same_cause(crew, 0);
    }
  });
}

TEST_P(NetPlugin, ClosingInMidTransferLeavesOtherCommunicatorsAlone) {
  run_apart(2, [](Crew& crew) {
    crew.set_environment("NCCL_DEBUG", "WARN");
    const Communicator kept(crew);
    Communicator failed(crew);
    check_some_calls(crew, kept);
    check_some_calls(crew, failed);
    // A revoked rank keeps its links open, so the other's receive stays posted.
    if (crew.rank() == 1) TUTTI_OK(ncclCommRevoke(failed.get(), NCCL_REVOKE_DEFAULT));
    if (crew.rank() == 0) {
      int number = 0;
      EXPECT_TRUE(blames(ncclRecv(&number, 1, ncclInt, 1, failed.get(), nullptr), 1));
      EXPECT_TRUE(has(output_of([&] { failed.destroy(); }), "closed in mid-transfer"));
    }
    check_some_calls(crew, kept);
  });
}

}  // namespace
}  // namespace tutti::test
