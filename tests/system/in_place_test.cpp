// Registered buffers and windows, which the peers' kernels and copy engines use where they are.

#include <csignal>
#include <thread>

#include <tutti/device_window.h>

#include "base/sizes.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/graph.h"
#include "support/matrix.h"
#include "support/process.h"
#include "support/streams.h"

namespace tutti::test {
namespace {

using enum Operation;

constexpr std::size_t count = 20'011;

CUstream stream_of(Crew& crew) {
  return crew.ranks().front().stream.get();
}

/// Every operation, in and out of place, with each rank's buffers at offsets of its own.
Cases assorted(const Crew& crew, std::uint64_t salt) {
  Cases cases = each_operation(crew.size(), 24 * KiB);
  for (Case spec : each_operation(crew.size(), 20 * KiB)) {
    spec.in_place = true;
    if (allows(spec.operation, true)) cases.push_back(spec);
  }
  cases = diversified(cases, Memory::cuda, salt);
  for (Case& spec : cases) {
    if (spec.placement == Placement::region_end) spec.placement = Placement::aligned;
  }
  return cases;
}

/// A checker whose memory is registered as `how` says, whatever the environment does.
class Registered : public Checker {
 public:
  Registered(Crew& crew, const Communicator& comm, const Cases& cases, Registering how = Registering::windows)
      : Checker(crew, cases, Pace::all_at_once,
                how == Registering::windows ? Storage::library : Storage::device) {
    TUTTI_OK(register_with(comm, how));
    crew.barrier();
  }
};

/// Small buffers stand for large ones.
Communicator direct_communicator(Crew& crew, const char* policy = "DEFAULT") {
  crew.set_environment("TUTTI_SINGLE_COPY", "always");
  crew.set_environment("NCCL_CTA_POLICY", policy);
  return Communicator(crew);
}

TUTTI_RANK_SUITE(InPlace, {Memory::cuda}, any_start);

TEST_P(InPlace, EveryCallIsRightHoweverRanksRegister) {
  run(3, [](Crew& crew) {
    for (const char* policy : {"DEFAULT", "ZERO"}) {
      const Communicator comm = direct_communicator(crew, policy);
      for (const Registering how : {Registering::buffers, Registering::windows, Registering::mixed}) {
        SCOPED_TRACE(testing::Message() << policy << ", registering " << static_cast<int>(how));
        const Cases cases = assorted(crew, static_cast<int>(how));
        Registered checker(crew, comm, cases, how);
        checker.check(comm, cases);
        checker.prepare(with_new_data(cases, 1));
        checker.issue_in_one_group(comm);
        checker.verify();
      }
    }
  });
}

TEST_P(InPlace, APassMayTakeSeveralRounds) {
  run(2, [](Crew& crew) {
    crew.set_environment("NCCL_MAX_CTAS", "1");
    const Communicator comm(crew);
    constexpr std::size_t many = 13 * MiB / sizeof(float) + 5;
    const Cases cases = {{.count = many, .in_place = true},
                         {.operation = broadcast, .count = many, .in_place = true},
                         {.operation = send_receive, .count = many, .root = 1}};
    Registered(crew, comm, cases).check(comm, cases);
  });
}

TUTTI_RANK_SUITE(InPlaceRules, {Memory::cuda}, own_thread);

/// A staged call would send the data that was there when its kernel began.
TEST_P(InPlaceRules, PeersReadTheBufferItself) {
  run(2, [](Crew& crew) {
    SpareStreams spare(crew);
    const Communicator comm = direct_communicator(crew);
    for (const Registering how : {Registering::buffers, Registering::windows}) {
      for (const Operation operation : {all_reduce, broadcast}) {
        const Cases cases = {{.operation = operation, .count = count, .in_place = true}};
        Registered checker(crew, comm, cases, how);
        if (crew.rank() == 0) {
          checker.prepare(cases);
          gpu::synchronize(stream_of(crew));
          checker.issue(comm);
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
          spare.swap();
        }
        checker.prepare(with_new_data(cases, 1));
        gpu::synchronize(stream_of(crew));
        crew.barrier();
        crew.rank() == 0 ? spare.swap() : checker.issue(comm);
        gpu::synchronize(stream_of(crew));
        checker.verify();
      }
    }
  });
}

TEST_P(InPlaceRules, AGraphOutlivesTheRegistration) {
  run(3, [](Crew& crew) {
    for (const char* policy : {"DEFAULT", "ZERO"}) {
      const Communicator comm = direct_communicator(crew, policy);
      const Cases cases = each_operation(crew.size(), 20 * KiB);
      Registered checker(crew, comm, cases);
      checker.prepare(cases);
      gpu::synchronize(stream_of(crew));
      const Graph graph(stream_of(crew), [&] { checker.issue(comm); });
      crew.barrier();
      for (int replay = 0; replay < 3; ++replay) {
        if (replay == 1) checker.deregister();
        // The peers answer this only after any withdrawal before it.
        Registered(crew, comm, cases).check(comm, cases);
        checker.prepare(with_new_data(cases, replay));
        graph.launch();
        checker.verify();
      }
      crew.barrier();
    }
  });
}

TEST_P(InPlaceRules, MemoryMayBeFreedAndTakenAgain) {
  run(2, [](Crew& crew) {
    const Communicator comm = direct_communicator(crew);
    const Cases cases = {{.count = count}, {.operation = send_receive, .count = count, .root = 1}};
    const std::size_t bytes = Call::room_for(cases[0], 2) + Call::room_for(cases[1], 2);
    for (const Storage storage : {Storage::device, Storage::library}) {
      for (int round = 0; round < 3; ++round) {
        // Freed while it is registered, so the next may come at a registered address.
        std::optional<Region> forgotten(std::in_place, storage, bytes);
        const Registration stale(comm.get(), *forgotten, Registering::buffers);
        forgotten.reset();

        Checker checker(crew, cases, Checker::Pace::all_at_once, storage);
        if (round != 1) TUTTI_OK(checker.register_with(comm, Registering::buffers));
        checker.prepare(with_new_data(cases, round));
        checker.issue(comm);
        checker.deregister();
        checker.verify();
      }
    }
  });
}

TEST_P(InPlaceRules, MemoryThatCannotBeSharedIsStaged) {
  run(2, [](Crew& crew) {
    const Communicator comm = direct_communicator(crew, "ZERO");
    const Cases cases = each_operation(crew.size(), 20 * KiB);
    for (const Storage storage : {Storage::virtual_device, Storage::managed, Storage::pinned}) {
      Checker checker(crew, cases, Checker::Pace::all_at_once, crew.rank() == 0 ? storage : Storage::device);
      TUTTI_OK(checker.register_with(comm, Registering::windows));
      checker.check(comm, cases);
    }
  });
}

// In one process, a stream that waits at a gate can keep the other rank's kernel from starting.
TUTTI_RANK_SUITE(InPlaceProcesses, {Memory::cuda}, {Start::processes});

/// The program may do as it likes with its buffers once its call has been stopped.
TEST_P(InPlaceProcesses, ALatePeerNeitherTrustsNorWritesTheBuffersOfAStoppedCall) {
  run(2, [](Crew& crew) {
    for (const Case& spec : Cases{{.count = count},
                                  {.operation = broadcast, .count = count},
                                  {.operation = send_receive, .count = count, .root = 1},
                                  {.operation = scatter, .count = count}}) {
      SCOPED_TRACE(describe(spec));
      // Behind gates, a message this small would be staged.
      crew.set_environment("TUTTI_GPU_WAIT", spec.operation == send_receive ? "kernel" : nullptr);
      Gate gate;
      const Communicator comm = direct_communicator(crew, "ZERO");
      Registered checker(crew, comm, {spec});
      checker.prepare({spec});
      gpu::synchronize(stream_of(crew));
      if (crew.rank() == 1) gate.hold(stream_of(crew));
      checker.issue(comm);
      crew.barrier();
      const Call& call = checker.call(crew.ranks().front());
      std::vector<std::byte> before;
      if (crew.rank() == 0) {
        TUTTI_OK(ncclCommRevoke(comm.get(), 0));
        EXPECT_EQ(call.find_stray_write(), "");
        before.assign(call.output().begin(), call.output().end());
      }
      crew.barrier();
      gate.open();
      if (crew.rank() == 1) {
        gpu::synchronize(stream_of(crew));
        EXPECT_TRUE(blames(async_error_of(comm.get()), 0));
      }
      crew.barrier();
      EXPECT_EQ(call.find_stray_write(), "");
      EXPECT_TRUE(crew.rank() == 1 || std::ranges::equal(before, call.output()));
    }
  });
}

TEST_P(InPlaceProcesses, APeerThatIsStoppedMissesNoWindow) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    const Region region(Storage::device, 100);
    // More than a socket holds. Those of host memory need no answer.
    const auto register_all = [&] {
      ncclWindow_t window = nullptr;
      for (int index = 0; index < 2000; ++index)
        TUTTI_OK(ncclCommWindowRegister(comm.get(), &window, 1, &window, 0));
    };
    if (crew.rank() == 1) register_all();
    crew.barrier();
    if (crew.rank() == 0) {
      crew.signal(1, SIGSTOP);
      register_all();
      crew.signal(1, SIGCONT);
    }
    const Registration last(comm.get(), region, Registering::windows);
    tuttiDeviceWindow_t window{};
    EXPECT_TRUE(succeeds(tuttiWinGetDeviceWindow(comm.get(), last.window(), &window)));
    crew.barrier();
  });
}

TEST_P(InPlaceProcesses, FreeingLeavesACaptureAlone) {
  run(1, [](Crew& crew) {
    const Region region(Storage::device, 100);
    std::shared_ptr<std::byte> memory = gpu::allocate(Storage::library, 100);
    const Graph graph(stream_of(crew), [&] {
      region.upload(0, 1, stream_of(crew));
      memory.reset();
    });
    *region.image() = std::byte{7};
    graph.launch();
    gpu::synchronize(stream_of(crew));
    *region.image() = std::byte{0};
    region.download(0, 1, stream_of(crew));
    gpu::synchronize(stream_of(crew));
    EXPECT_EQ(*region.image(), std::byte{7});
  });
}

/// The emulator's device memory is in files, which the process's mappings show.
TEST_P(InPlaceProcesses, PeersLetGoOfDeregisteredMemory) {
  run(2, [](Crew& crew) {
    constexpr std::size_t bytes = 64 * MiB;
    const auto held = [] {
      return gpu::is_emulated() ? current_holdings().shared_mappings : gpu::used_memory() / bytes;
    };
    const Communicator comm(crew);
    const Region small(Storage::library, 1);
    crew.barrier();
    const auto before = held();
    for (const Storage storage : {Storage::library, Storage::device}) {
      crew.barrier();
      {
        const Region region(storage, bytes);
        const Registration registration(comm.get(), region, Registering::buffers);
        crew.barrier();
        EXPECT_GT(held(), before);
        crew.barrier();
      }
      EXPECT_TRUE(eventually([&] {
        // What came by handle is closed only when a buffer is registered. No peer maps this one.
        void* handle = nullptr;
        if (storage == Storage::device) TUTTI_OK(ncclCommRegister(comm.get(), small.image(), 1, &handle));
        return held() <= before;
      }));
    }
  });
}

TUTTI_RANK_SUITE(Engines, {Memory::cuda}, own_thread);
TUTTI_RANK_SUITE(EnginesBlame, {Memory::cuda}, {Start::processes});

const Cases moves = {{.operation = all_gather, .count = count},
                     {.operation = all_to_all, .count = 3},
                     {.operation = gather, .count = count, .root = 1},
                     {.operation = scatter, .count = count, .root = 1}};

TEST_P(Engines, CallsOnWindowsHaveNoKernel) {
  run(3, [](Crew& crew) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.CTAPolicy = NCCL_CTA_POLICY_ZERO;
    const Communicator comm = configured_communicator(crew, config);
    for (const Registering how : {Registering::windows, Registering::nothing}) {
      Registered checker(crew, comm, moves, crew.rank() == 2 ? how : Registering::windows);
      checker.prepare(moves);
      gpu::synchronize(stream_of(crew));
      crew.barrier();
      const Graph graph(stream_of(crew), [&] { checker.issue(comm); });
      EXPECT_EQ(graph.kernel_blocks().empty(), how == Registering::windows);
      crew.barrier();
      graph.launch();
      graph.launch();
      checker.verify();
      crew.barrier();
    }
  });
}

TEST_P(Engines, ACallDoesNotWaitLongForAPeerToMakeIt) {
  run(2, [](Crew& crew) {
    const Communicator comm = direct_communicator(crew, "ZERO");
    Registered checker(crew, comm, moves);
    checker.prepare(moves);
    gpu::synchronize(stream_of(crew));
    if (crew.rank() == 0) checker.issue(comm, 0);
    crew.barrier();
    for (std::size_t index = crew.rank() == 0 ? 1 : 0; index < moves.size(); ++index)
      checker.issue(comm, index);
    checker.verify();
  });
}

TEST_P(EnginesBlame, AStreamThatIsLateIsNamed) {
  run(2, [](Crew& crew) {
    Gate gate;
    limit_waits(crew, "2");
    const Communicator comm = direct_communicator(crew, "ZERO");
    Registered checker(crew, comm, moves);
    checker.prepare(moves);
    gpu::synchronize(stream_of(crew));
    if (crew.rank() == 1) gate.hold(stream_of(crew));
    crew.barrier();
    checker.issue(comm);
    if (crew.rank() == 0) {
      gpu::synchronize(stream_of(crew));
      EXPECT_TRUE(blames(async_error_of(comm.get()), 1));
    }
    crew.barrier();
    gate.open();
    gpu::synchronize(stream_of(crew));
  });
}

TEST_P(Engines, RanksThatDisagreeGetAnError) {
  run(2, [](Crew& crew) {
    const Communicator comm = direct_communicator(crew, "ZERO");
    Registered checker(crew, comm, moves);
    checker.prepare({{.operation = all_gather, .count = count - crew.rank()}});
    EXPECT_NE(outcome(crew, checker, comm), ncclSuccess);
    EXPECT_NE(std::string(ncclGetLastError(nullptr)).find("20010"), std::string::npos);
  });
}

}  // namespace
}  // namespace tutti::test
