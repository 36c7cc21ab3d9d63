// Calls on CUDA memory are ordered on their streams, and can be captured in graphs.

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "base/sizes.h"
#include "cuda_driver/driver.h"
#include "support/checker.h"
#include "support/effort.h"
#include "support/fixture.h"
#include "support/gpu.h"
#include "support/graph.h"
#include "support/matrix.h"
#include "support/process.h"
#include "support/streams.h"

namespace tutti::test {
namespace {

/// Small calls, and some that take several thread blocks.
Cases mixed_sizes(const Crew& crew) {
  Cases cases = each_operation(crew.size(), 100);
  for (const Case& larger : each_operation(crew.size(), 70 * KiB)) cases.push_back(larger);
  return cases;
}

TUTTI_RANK_SUITE(Streams, {Memory::cuda}, {Start::processes, Start::threads, Start::one_thread});

TEST_P(Streams, ACallReturnsWhileItsStreamIsHeld) {
  run(2, [](Crew& crew) {
    Gate gate;
    const Communicator comm(crew);
    const Cases cases = mixed_sizes(crew);
    Checker checker(crew, cases);
    for (const Rank& rank : crew.ranks()) {
      rank.enter();
      gate.hold(rank.stream.get());
    }
    // The inputs too arrive only once the gate is open, so a call that ran early would give a wrong result.
    checker.prepare(cases);
    checker.issue(comm);
    for (const Rank& rank : crew.ranks()) {
      rank.enter();
      EXPECT_EQ(cuda::driver().cuStreamQuery(rank.stream.get()), CUDA_ERROR_NOT_READY);
      EXPECT_TRUE(succeeds(async_error_of(comm.of(rank))));
    }
    crew.barrier();
    gate.open();
    checker.verify();
  });
}

void run_side_by_side(Crew& crew, int sides) {
  std::deque<SpareStreams> spares;
  std::deque<Communicator> comms;
  std::deque<Checker> checkers;
  const Cases cases = mixed_sizes(crew);
  for (int side = 0; side < sides; ++side) {
    spares.emplace_back(crew);
    comms.emplace_back(crew);
    checkers.emplace_back(crew, cases);
  }
  for (int round = 0; round < scaled(10); ++round) {
    for (int side = 0; side < sides; ++side) {
      spares[side].swap();
      checkers[side].prepare(with_new_data(cases, round * sides + side));
      spares[side].swap();
    }
    for (std::size_t index = 0; index < cases.size(); ++index) {
      for (int side = 0; side < sides; ++side) checkers[side].issue(comms[side], index);
    }
    for (const Checker& checker : checkers) checker.verify();
  }
}

TEST_P(Streams, SeveralCommunicatorsRunOnSeveralStreams) {
  // The ranks of one process share its hardware queues.
  run(2, [](Crew& crew) { run_side_by_side(crew, GetParam().start == Start::processes ? 4 : 2); });
}

TEST_P(Streams, OneCommunicatorAlternatesBetweenStreams) {
  run(2, [](Crew& crew) {
    SpareStreams spare(crew);
    const Communicator comm(crew);
    const Cases cases = mixed_sizes(crew);
    std::array<Checker, 2> checkers = {Checker(crew, cases), Checker(crew, cases)};
    for (const bool grouped : {false, true}) {
      for (const int side : {0, 1}) {
        checkers.at(side).prepare(with_new_data(cases, (grouped ? 2 : 0) + side));
        spare.swap();
      }
      for (std::size_t index = 0; index < cases.size(); ++index) {
        if (grouped) TUTTI_OK(ncclGroupStart());
        for (Checker& checker : checkers) checker.issue(comm, index);
        if (grouped) TUTTI_OK(ncclGroupEnd());
      }
      for (const Checker& checker : checkers) checker.verify();
    }
  });
}

/// Threads that share a GPU would wait for each other's kernels in any launch, the library's or not.
TUTTI_RANK_SUITE(BlockingLaunches, {Memory::cuda}, {Start::processes, Start::one_thread});

TEST_P(BlockingLaunches, Row19DoNotDeadlock) {
  Job blocking = job(2);
  blocking.prepare_process = [](int) { setenv("CUDA_LAUNCH_BLOCKING", "1", 1); };
  launch(blocking, [](Crew& crew) { check_each(crew, Communicator(crew), mixed_sizes(crew)); });
}

TUTTI_RANK_SUITE(WaitingKernel, {Memory::cuda}, {Start::processes});

/// Loads a kernel that does nothing, and launches it. The emulator has only the library's kernels, so this
/// one has the name and the parameters of one.
void launch_a_new_kernel(CUstream stream) {
  constexpr const char* source =
      ".version 7.0\n.target sm_75\n.address_size 64\n"
      ".visible .entry tutti_copy(.param .align 8 .b8 launch[24]) { ret; }";
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  std::array<std::uint64_t, 3> nothing{};
  void* parameter = nothing.data();
  TUTTI_CU(cuModuleLoadData(&module, source));
  TUTTI_CU(cuModuleGetFunction(&function, module, "tutti_copy"));
  TUTTI_CU(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, &parameter, nullptr));
  gpu::synchronize(stream);
  TUTTI_CU(cuModuleUnload(module));
}

TEST_P(WaitingKernel, Row19FinishesWhileItsThreadLoadsAnother) {
  Job lazy = job(2);
  lazy.prepare_process = [](int) { setenv("CUDA_MODULE_LOADING", "LAZY", 1); };
  launch(lazy, [](Crew& crew) {
    const gpu::Stream other = gpu::create_stream();
    const Communicator comm(crew);
    const Cases cases = mixed_sizes(crew);
    Checker checker(crew, cases);
    checker.prepare(cases);
    if (crew.rank() == 0) checker.issue(comm);
    crew.barrier();
    // Loading may wait for rank 0's calls, which must then need nothing more of its thread.
    crew.rank() == 0 ? launch_a_new_kernel(other.get()) : checker.issue(comm);
    checker.verify();
  });
}

TEST_P(WaitingKernel, OfAnotherCommunicatorDoesNotHoldAnAbortUp) {
  run(2, [](Crew& crew) {
    SpareStreams spare(crew);
    const Cases cases = {{.count = 1009}};
    std::array<Checker, 2> checkers = {Checker(crew, cases), Checker(crew, cases)};
    std::array<Communicator, 2> comms = {Communicator(crew), Communicator(crew)};
    if (crew.rank() == 0) {
      for (const int side : {0, 1}) {
        checkers.at(side).prepare(cases);
        checkers.at(side).issue(comms.at(side));
        spare.swap();
      }
      // Freeing the first one's memory waits for the second one's kernel.
      for (Communicator& comm : comms) comm.abort();
      for (const Checker& checker : checkers)
        EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
      EXPECT_TRUE(eventually([] { return traces_of_communicators().empty(); })) << traces_of_communicators();
    }
    crew.barrier();
  });
}

TUTTI_RANK_SUITE(SharedStream, {Memory::cuda}, {Start::one_thread});

TEST_P(SharedStream, ServesAllRanksOfAThread) {
  run(4, [](Crew& crew) {
    std::map<int, gpu::Stream> stream_of_device;
    for (Rank& rank : crew.ranks())
      rank.stream = stream_of_device.try_emplace(rank.device, rank.stream).first->second;
    const Communicator comm(crew);
    const Cases cases = mixed_sizes(crew);
    Checker(crew, cases).check(comm, cases);

    for (Rank& rank : crew.ranks()) rank.stream = nullptr;
    SCOPED_TRACE("on the null stream");
    // The null stream is that of the current context, which a call on several GPUs could not tell.
    if (stream_of_device.size() == 1) Checker(crew, cases).check(comm, with_new_data(cases, 1));
  });
}

TUTTI_RANK_SUITE(Graphs, {Memory::cuda}, own_thread);

/// Captures `cases`, and replays them on new data, with an odd number of eager calls before some replays.
void check_replays(Crew& crew, const Communicator& comm, const Cases& cases, bool grouped) {
  const Cases eager = {{.count = 5}, {.operation = Operation::send_receive, .count = 5, .root = 1}};
  Checker eager_checker(crew, eager);
  Checker checker(crew, cases);
  checker.prepare(cases);
  // Wait for the inputs, since prepare() writes their images again.
  gpu::synchronize(crew.ranks().front().stream.get());
  const Graph graph(crew.ranks().front().stream.get(), [&] {
    if (grouped) TUTTI_OK(ncclGroupStart());
    checker.issue(comm);
    if (grouped) TUTTI_OK(ncclGroupEnd());
  });
  crew.barrier();
  for (int replay = 0; replay < scaled(12, 4); ++replay) {
    checker.prepare(with_new_data(cases, replay));
    if (replay % 3 == 2) eager_checker.check(comm, with_new_data(eager, replay));
    graph.launch();
    checker.verify();
  }
  // Out of place, a second replay straight behind the first must give the same.
  checker.prepare(cases);
  graph.launch();
  graph.launch();
  checker.verify();
  crew.barrier();
}

TEST_P(Graphs, ReplayWithNewData) {
  run(3, [](Crew& crew) {
    for_each_algorithm(crew, [&](std::uint64_t choice) {
      const Communicator comm(crew);
      // The first of these is also the first thing that the communicator does.
      check_replays(crew, comm, {{.count = 40009}}, false);
      if (choice != 0) return;
      check_replays(crew, comm, {{.operation = Operation::send_receive, .count = 1009, .root = 1}}, false);
      check_replays(crew, comm, each_operation(crew.size(), 20 * KiB), false);
      check_replays(crew, comm, each_operation(crew.size(), 100), true);
    });
  });
}

TEST_P(Graphs, ReplaysAndEagerCallsOnOtherStreamsKeepTheirOrder) {
  run(2, [](Crew& crew) {
    SpareStreams spare(crew);
    std::array<Gate, 2> gates;
    const Communicator comm(crew);
    const Cases cases = {{.count = 40'009}};
    Checker replayed(crew, cases);
    Checker eager(crew, cases);
    const gpu::Stream graphs_stream = crew.ranks().front().stream;
    replayed.prepare(cases);
    gpu::synchronize(graphs_stream.get());
    const Graph graph(graphs_stream.get(), [&] { replayed.issue(comm); });
    for (const bool replays_first : {true, false}) {
      replayed.prepare(with_new_data(cases, replays_first));
      spare.swap();
      eager.prepare(with_new_data(cases, 2 + replays_first));
      const gpu::Stream eager_stream = crew.ranks().front().stream;
      spare.swap();
      // Ranks in one context can be held up by each other's gates, so the inputs come first.
      gpu::synchronize(graphs_stream.get());
      gpu::synchronize(eager_stream.get());
      crew.barrier();
      // Rank 0's first is held up. If its second did not wait, that would meet rank 1's first.
      Gate& gate = gates.at(replays_first);
      if (crew.rank() == 0) gate.hold((replays_first ? graphs_stream : eager_stream).get());
      if (replays_first) graph.launch();
      eager.issue(comm);
      if (!replays_first) graph.launch();
      crew.barrier();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      gate.open();
      replayed.verify();
      eager.verify();
    }
    crew.barrier();
  });
}

TEST_P(Graphs, AbortEndsAReplayThatWaits) {
  run(2, [](Crew& crew) {
    Communicator comm(crew);
    const Cases cases = {
        {.count = 1009}, {.operation = Operation::send_receive, .count = 9, .root = 1}, {.count = 3}};
    Checker checker(crew, cases);
    checker.prepare(cases);
    const Graph graph(crew.ranks().front().stream.get(), [&] { checker.issue(comm); });
    crew.barrier();
    graph.launch();
    checker.verify();
    crew.barrier();
    if (crew.rank() == 0) {
      // Each of the calls that are queued behind the first has to end too.
      graph.launch();
      graph.launch();
      EXPECT_EQ(cuda::driver().cuStreamQuery(crew.ranks().front().stream.get()), CUDA_ERROR_NOT_READY);
      comm.abort();
      EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
    }
    crew.barrier();
  });
}

}  // namespace
}  // namespace tutti::test
