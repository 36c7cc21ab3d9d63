// Registered buffers over RDMA. These run in softroce-vm, and those on CUDA memory with the emulator too.

#include <algorithm>
#include <thread>

#include <sys/mman.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"
#include "jobs.h"
#include "support/failure.h"
#if TUTTI_WITH_CUDA
#include "support/graph.h"
#endif

namespace tutti::test {
namespace {

/// The end of a test's name, which keeps it out of the runs of each arrangement.
std::string in_guest(const testing::TestParamInfo<Arrangement>& /*unused*/) {
  return "in_guest";
}

using RdmaInPlace = SoftRoceTest;
INSTANTIATE_TEST_SUITE_P(, RdmaInPlace, testing::ValuesIn(arrangements({Memory::host}, {Start::processes})),
                         in_guest);

constexpr std::size_t message_bytes = 300'001;
const Case exchange{
    .operation = Operation::send_receive, .type = DataType::uint8, .count = message_bytes, .root = 1};

/// What this process logs while it makes a communicator, has `body` use it, and destroys it.
std::string log_of(Crew& crew, const std::function<void(Communicator&)>& body) {
  crew.set_environment("NCCL_DEBUG", "INFO");
  return output_of([&] {
    Communicator comm(crew);
    body(comm);
  });
}

std::string tally(std::size_t sent, std::size_t received, const char* memory = "host") {
  return text("has sent {} and received {} bytes of {} memory in place", sent, received, memory);
}

/// Checks `spec` with both of two ranks registered, with only rank 0, and with neither.
void check_with_fewer_and_fewer_registered(Crew& crew, const Communicator& comm, const Case& spec,
                                           const std::function<void(Checker&, const Cases&)>& check) {
  Checker checker(crew, {spec});
  TUTTI_OK(checker.register_with(comm, crew.rank() == 0 ? Registering::buffers : Registering::windows));
  for (int unregistered = 0; unregistered <= 2; ++unregistered) {
    if (crew.rank() == 2 - unregistered) checker.deregister();
    check(checker, with_new_data({spec}, unregistered));
  }
}

TEST_P(RdmaInPlace, MessagesAreNotCopiedAtAnEndThatIsRegistered) {
  run(2, [](Crew& crew) {
    const std::string log = log_of(crew, [&](Communicator& comm) {
      check_with_fewer_and_fewer_registered(
          crew, comm, exchange, [&](Checker& checker, const Cases& cases) { checker.check(comm, cases); });
    });
    EXPECT_TRUE(has(log, tally((crew.rank() == 0 ? 2 : 1) * message_bytes, message_bytes)));
  });
}

TEST_P(RdmaInPlace, NoByteOfACollectiveIsCopied) {
  run(3, [](Crew& crew) {
    constexpr std::size_t block = 64 * KiB;
    crew.set_environment("NCCL_ALGO", "ring");
    const std::string log = log_of(crew, [&](Communicator& comm) {
      const Cases cases = {{.count = 3 * block / sizeof(float)},
                           {.operation = Operation::all_gather, .count = block / sizeof(float)}};
      Checker checker(crew, cases);
      TUTTI_OK(checker.register_with(comm, Registering::buffers));
      checker.check(comm, cases);
    });
    // Each goes twice round the ring, or once.
    EXPECT_TRUE(has(log, tally((4 + 2) * block, (4 + 2) * block)));
  });
}

/// New pages, filled with `value`, in the place of those at `address` unless that is null.
char* map_pages(char* address, char value) {
  void* pages = mmap(address, message_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED : 0), -1, 0);
  std::fill_n(static_cast<char*>(pages), message_bytes, value);
  return static_cast<char*>(pages);
}

/// From rank 0 to rank 1.
ncclResult_t pass(Crew& crew, const Communicator& comm, char* buffer) {
  return crew.rank() == 0 ? ncclSend(buffer, message_bytes, ncclChar, 1, comm.get(), nullptr)
                          : ncclRecv(buffer, message_bytes, ncclChar, 0, comm.get(), nullptr);
}

TEST_P(RdmaInPlace, OtherPagesAtTheSameAddressAreNotTakenForTheOld) {
  run(2, [](Crew& crew) {
    const std::string log = log_of(crew, [&](Communicator& comm) {
      char* buffer = nullptr;
      for (const char round : {'a', 'b', 'c', 'd'}) {
        buffer = map_pages(buffer, crew.rank() == 0 ? round : '-');
        // No adapter takes memory that cannot be written to.
        if (round == 'd' && crew.rank() == 0) mprotect(buffer, message_bytes, PROT_READ);
        void* handle = nullptr;
        if (round != 'b') TUTTI_OK(ncclCommRegister(comm.get(), buffer, message_bytes, &handle));
        TUTTI_OK(pass(crew, comm, buffer));
        EXPECT_EQ(std::count(buffer, buffer + message_bytes, round), message_bytes);
        TUTTI_OK(ncclCommDeregister(comm.get(), handle));
      }
    });
    EXPECT_TRUE(has(log, crew.rank() == 0 ? tally(2 * message_bytes, 0) : tally(0, 2 * message_bytes)));
    EXPECT_EQ(has(log, "will copy a registered buffer on its way to the network: cannot register"),
              crew.rank() == 0);
  });
}

TEST_P(RdmaInPlace, ASendThatIsGivenUpNoLongerOffersItsBuffer) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    char* buffer = map_pages(nullptr, 'a');
    void* handle = nullptr;
    TUTTI_OK(ncclCommRegister(comm.get(), buffer, message_bytes, &handle));
    TUTTI_OK(pass(crew, comm, buffer));
    if (crew.rank() == 0) {
      std::thread other([&, sender = gettid()] {
        eventually([&] { return is_asleep(sender); });
        TUTTI_OK(ncclCommDeregister(comm.get(), handle));
        TUTTI_OK(ncclCommRevoke(comm.get(), NCCL_REVOKE_DEFAULT));
      });
      EXPECT_NE(pass(crew, comm, buffer), ncclSuccess);
      other.join();
      std::fill_n(buffer, message_bytes, 'x');
    }
    crew.barrier();
    if (crew.rank() == 1) {
      EXPECT_TRUE(blames(pass(crew, comm, buffer), 0));
      EXPECT_EQ(std::count(buffer, buffer + message_bytes, 'x'), 0);
    }
    crew.barrier();
  });
}

#if TUTTI_WITH_CUDA

using RdmaGpuDirect = SoftRoceTest;
INSTANTIATE_TEST_SUITE_P(, RdmaGpuDirect, testing::ValuesIn(arrangements({Memory::cuda}, {Start::processes})),
                         in_guest);

TEST_P(RdmaGpuDirect, MessagesAreNotStagedAtAnEndThatIsRegisteredWhenTheyRun) {
  run(2, [](Crew& crew) {
    crew.set_environment("TUTTI_GPUDIRECT", "1");
    const std::string log = log_of(crew, [&](Communicator& comm) {
      std::optional<Graph> graph;
      check_with_fewer_and_fewer_registered(crew, comm, exchange, [&](Checker& checker, const Cases& cases) {
        checker.check(comm, cases);
        checker.prepare(with_new_data(cases, 7));
        if (!graph) graph.emplace(crew.ranks().front().stream.get(), [&] { checker.issue(comm); });
        graph->launch();
        checker.verify();
      });
      check_each(crew, comm, {{.count = message_bytes}});
    });
    EXPECT_TRUE(has(log, "GPUDirect RDMA works, with peer memory"));
    EXPECT_TRUE(has(log, tally((crew.rank() == 0 ? 4 : 2) * message_bytes, 2 * message_bytes, "CUDA")));
  });
}

TEST_P(RdmaGpuDirect, AGroupMixesLongMessagesWithStagedOnesAndAnAbortEndsThem) {
  run(2, [](Crew& crew) {
    crew.set_environment("TUTTI_GPUDIRECT", "1");
    Cases cases(3, exchange);
    cases[0].count = 4 * MiB + 1;
    cases[1].count = 100;
    const std::size_t bytes = cases[0].count + cases[2].count;
    const std::string log = log_of(crew, [&](Communicator& comm) {
      Checker checker(crew, cases);
      TUTTI_OK(checker.register_with(comm, Registering::buffers));
      for (const int round : {0, 1}) {
        if (round == 1 && crew.rank() == 1) checker.deregister();
        checker.prepare(with_new_data(cases, round));
        checker.issue_in_one_group(comm);
        checker.verify();
      }
      crew.barrier();
      if (crew.rank() == 1) return comm.abort();
      EXPECT_TRUE(blames(outcome(crew, checker, comm), 1));
    });
    if (crew.rank() == 1) return;
    EXPECT_TRUE(has(log, tally(2 * bytes, bytes, "CUDA")));
  });
}

TEST_P(RdmaGpuDirect, ARankThatDoesNotAskOrCannotHaveItStages) {
  run(2, [](Crew& crew) {
    if (crew.rank() == 0) set_own("TUTTI_GPUDIRECT", "1");
    const auto check_registered = [&](Communicator& comm) {
      Checker checker(crew, {exchange});
      TUTTI_OK(checker.register_with(comm, Registering::buffers));
      checker.check(comm, {exchange});
    };
    EXPECT_TRUE(crew.rank() == 0 ? has(log_of(crew, check_registered), tally(message_bytes, 0, "CUDA"))
                                 : !has(log_of(crew, check_registered), "in place"));
    crew.set_environment("NCCL_NET", "Socket");
    const std::string log = log_of(crew, check_registered);
    EXPECT_FALSE(has(log, "in place"));
    EXPECT_EQ(has(log, "goes through the host: the nodes are joined by TCP"), crew.rank() == 0);
  });
}

#endif

}  // namespace
}  // namespace tutti::test
