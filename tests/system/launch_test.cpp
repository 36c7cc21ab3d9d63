// How many kernels a call or a group launches, with how many blocks, and in what order.

#include <algorithm>
#include <thread>

#include "base/sizes.h"
#include "plan/node.h"
#include "support/checker.h"
#include "support/fixture.h"
#include "support/graph.h"
#include "support/matrix.h"
#include "support/streams.h"

namespace tutti::test {
namespace {

/// Captures the cases as one group, checks a replay, and gives the blocks of each kernel.
std::vector<unsigned> blocks_of(Crew& crew, const Communicator& comm, const Cases& cases) {
  CUstream stream = crew.ranks().front().stream.get();
  Checker checker(crew, cases);
  checker.prepare(cases);
  gpu::synchronize(stream);
  const Graph graph(stream, [&] { checker.issue_in_one_group(comm); });
  crew.barrier();
  graph.launch();
  checker.verify();
  crew.barrier();
  return graph.kernel_blocks();
}

TUTTI_RANK_SUITE(Launches, {Memory::cuda}, own_thread);

TEST_P(Launches, SixtyFourSmallCallsTakeAsManyAsOne) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    Cases cases;
    for (std::size_t index = 0; index < 64; ++index) {
      cases.push_back({.operation = index % 5 == 0 ? Operation::all_gather : Operation::all_reduce,
                       .type = all_types()[index % all_types().size()],
                       .op = all_reduce_ops()[index % 5],
                       .count = 1 + index,
                       .data_seed = index});
    }
    EXPECT_EQ(blocks_of(crew, comm, cases).size(), blocks_of(crew, comm, {cases[1]}).size());
  });
}

TEST_P(Launches, KeepToTheLimitsOnBlocks) {
  run(2, [](Crew& crew) {
    const auto range_of = [&](int least, int most, const Cases& cases) {
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      config.minCTAs = least;
      config.maxCTAs = most;
      const auto [fewest, largest] =
          std::ranges::minmax(blocks_of(crew, configured_communicator(crew, config), cases));
      return std::pair<int, int>(fewest, largest);
    };
    Cases large = each_operation(crew.size(), 200 * KiB);
    large.insert(large.end(), 8, {.count = 3});
    EXPECT_EQ(range_of(1, crew.rank() == 0 ? 8 : 2, {{.count = 100'000}}), std::pair(2, 2));
    EXPECT_EQ(range_of(1, 3, large).second, 3);
    EXPECT_EQ(range_of(5, 8, {{.count = 5000}}), std::pair(5, 5));
    crew.set_environment("NCCL_MAX_CTAS", "1");
    EXPECT_EQ(range_of(5, 8, large), std::pair(1, 1));
  });
}

/// Where the first result is staged depends on the number of rounds. A broadcast's root then fills a whole
/// half at once, while its peers may still be collecting.
TEST_P(Launches, OfAnyNumberOfRoundsMayFollowEachOther) {
  constexpr int ranks = 3;
  run(ranks, [](Crew& crew) {
    // Rounds are shortest in the host's memory.
    crew.set_environment("NCCL_P2P_DISABLE", "1");
    crew.set_environment("NCCL_MAX_CTAS", "2");
    const Communicator comm(crew);
    const plan::DeviceTuning tuning = plan::device_tuning(ranks, {.through_host = true}, {});
    const std::size_t most_of_a_round = tuning.lane_bytes / sizeof(float) / 8 * 7;
    Cases cases;
    for (std::size_t rounds = 1; rounds <= 4; ++rounds) {
      const int root = static_cast<int>(rounds % ranks);
      cases.push_back({.count = rounds * most_of_a_round, .in_place = rounds % 2 == 0, .data_seed = rounds});
      cases.push_back({.operation = Operation::broadcast, .count = most_of_a_round, .root = root});
    }
    Checker(crew, cases).check(comm, cases);
  });
}

TUTTI_RANK_SUITE(LaunchesOfThreads, {Memory::cuda}, {Start::threads});

/// Kernels of plain CUDA that are launched in this way stall. See Traffic::exclude_first_launches.
TEST_P(LaunchesOfThreads, MayQueueOnNewStreamsAtOnce) {
  run(8, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = {{.count = 5}, {.operation = Operation::all_gather, .count = 5}, {.count = 7}};
    Checker checker(crew, cases);
    for (int round = 0; round < 40; ++round) {
      SpareStreams(crew).swap();
      checker.prepare(with_new_data(cases, round));
      gpu::synchronize(crew.ranks().front().stream.get());
      crew.barrier();
      checker.issue(comm);
      checker.verify();
      crew.barrier();
    }
  });
}

TUTTI_RANK_SUITE(LaunchOrder, {Memory::cuda}, {Start::processes});

TEST_P(LaunchOrder, IsThatOfTheCallsIfImplicit) {
  run(2, [](Crew& crew) {
    SpareStreams spare(crew);
    for (const bool implicit : {false, true}) {
      crew.set_environment("NCCL_LAUNCH_ORDER_IMPLICIT", implicit ? "1" : "0");
      Gate gate;
      const Communicator first(crew);
      const Communicator second(crew);
      const Cases cases = {{.count = 1009}};
      Checker of_first(crew, cases);
      Checker of_second(crew, cases);
      CUstream held = crew.ranks().front().stream.get();
      of_first.prepare(cases);
      spare.swap();
      CUstream other = crew.ranks().front().stream.get();
      of_second.prepare(cases);
      spare.swap();
      gpu::synchronize(held);
      gpu::synchronize(other);

      gate.hold(held);
      of_first.issue(first);
      of_second.issue(second);
      if (implicit) {
        crew.barrier();
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        EXPECT_EQ(cuda::driver().cuStreamQuery(other), CUDA_ERROR_NOT_READY);
      } else {
        gpu::synchronize(other);
      }
      gate.open();
      of_first.verify();
      of_second.verify();

      of_first.prepare(with_new_data(cases, 1));
      of_second.prepare(with_new_data(cases, 2));
      gpu::synchronize(held);
      const Graph graph(held, [&] {
        TUTTI_OK(ncclGroupStart());
        of_first.issue(first);
        of_second.issue(second);
        TUTTI_OK(ncclGroupEnd());
      });
      graph.launch();
      of_first.verify();
      of_second.verify();
    }
  });
}

}  // namespace
}  // namespace tutti::test
