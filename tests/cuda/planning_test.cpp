// The choices that depend on the size of a real GPU, which the emulator's few lanes do not reach.

#include <cstring>
#include <fstream>
#include <sstream>

#include <gtest/gtest.h>

#include "cuda/launches.h"
#include "cuda/situation.h"

extern "C" const unsigned char tutti_kernel_image[];

namespace tutti::cuda {
namespace {

constexpr int multiprocessors = 132;

Offer offer(char gpu, int process, bool under_mps = false) {
  return {.uuid = {gpu}, .multiprocessors = multiprocessors, .under_mps = under_mps, .process = process};
}

Call call(Collective collective, std::size_t bytes, int root = 0) {
  static std::byte buffers[2];
  return {
      {.count = bytes, .root = root, .collective = collective, .memory = Memory::cuda}, buffers, buffers + 1};
}

TEST(Image, IsWhatNvccLastMade) {
  const std::string made = (std::ostringstream() << std::ifstream(TUTTI_KERNEL_IMAGE).rdbuf()).str();
  ASSERT_FALSE(made.empty());
  EXPECT_EQ(std::memcmp(tutti_kernel_image, made.data(), made.size()), 0);
}

TEST(Situation, OnlyProcessesThatTakeTurnsWaitInStreams) {
  EXPECT_TRUE(assess(std::array{offer('a', 0), offer('a', 1)}, false).gated);
  EXPECT_TRUE(assess(std::array{offer('a', 0, true), offer('a', 1)}, false).gated);
  EXPECT_TRUE(assess(std::array{offer('a', 0), offer('b', 1), offer('b', 2)}, false).gated);
  EXPECT_FALSE(assess(std::array{offer('a', 0), offer('a', 0)}, false).gated);
  EXPECT_FALSE(assess(std::array{offer('a', 0, true), offer('a', 1, true)}, false).gated);
  EXPECT_FALSE(assess(std::array{offer('a', 0), offer('b', 1)}, false).gated);
}

TEST(Situation, AllRanksOnAGpuFitOnItAtOnce) {
  for (int ranks = 2; ranks <= max_node_ranks; ++ranks) {
    std::vector<Offer> offers;
    offers.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) offers.push_back(offer('a', rank, true));
    const plan::DeviceTuning tuning = plan::device_tuning(ranks, assess(offers, false), {});
    EXPECT_LE(std::max(tuning.lanes, tuning.peer_lanes) * ranks, multiprocessors);
  }
}

void expect_fit(int ranks, const plan::DeviceSituation& situation) {
  const plan::DeviceTuning tuning = plan::device_tuning(ranks, situation, {});
  const bool host = situation.through_host;
  ASSERT_LE(tuning.all_lanes_bytes() + plan::slot_count * tuning.slot_bytes,
            host ? plan::host_collective_staging : plan::device_collective_staging);
  ASSERT_LE(2 * tuning.peer_lane_bytes * tuning.peer_lanes * (ranks - 1),
            host ? plan::host_peer_staging : plan::device_peer_staging);

  const Team team{.rank = 0, .ranks = ranks};
  for (const std::size_t bytes :
       {std::size_t{1}, 16 * KiB + 1, 1000003 * KiB / 64, (std::size_t{1} << 33) + 7}) {
    for (const Collective collective :
         {Collective::all_reduce, Collective::all_gather, Collective::all_to_all}) {
      const Launch launch = plan_launches(std::array{call(collective, bytes)}, {team, tuning}).at(0);
      const Job& job = std::get<CollectiveLaunch>(launch.parameters).job;
      ASSERT_LE(launch.blocks, tuning.lanes);
      ASSERT_EQ(job.cut.piece % 16, 0);
      ASSERT_LE(job.cut.piece * (job.send_blocks ? ranks : 1), tuning.lane_bytes);
      ASSERT_TRUE(!job.two_shot || job.cut.piece <= tuning.spare_bytes);
      ASSERT_GE(std::size_t{job.cut.rounds} * launch.blocks * job.cut.piece, job.cut.block);
      ASSERT_GE(job.cut.block * (job.two_shot ? ranks : 1), bytes);
    }
    const Launch launch = plan_launches(std::array{call(Collective::send, bytes, 1)}, {team, tuning}).at(0);
    ASSERT_LE(launch.blocks, tuning.peer_lanes);
    ASSERT_LE(std::get<TransferLaunch>(launch.parameters).transfers[0].piece, tuning.peer_lane_bytes);
  }
}

TEST(Launches, PiecesCoverTheBufferAndFitTheStaging) {
  for (int ranks = 2; ranks <= max_node_ranks; ++ranks) {
    for (const int share : {0, 3, 33, multiprocessors}) {
      for (const bool through_host : {false, true}) {
        SCOPED_TRACE(testing::Message() << ranks << " ranks, " << share << " multiprocessors");
        expect_fit(ranks, {.multiprocessors = share, .shared_gpu = true, .through_host = through_host});
      }
    }
  }
}

TEST(Launches, TwoTimeSlicedRanksReduceSixteenMebibytesWithOneSwitch) {
  const plan::DeviceSituation situation = assess(std::array{offer('a', 0), offer('a', 1)}, false);
  const auto launches =
      plan_launches(std::array{call(Collective::all_reduce, 16 * MiB)},
                    {{.rank = 0, .ranks = 2, .gated = true}, plan::device_tuning(2, situation, {})});
  EXPECT_EQ(std::get<CollectiveLaunch>(launches.at(0).parameters).barriers, 1);
}

TEST(Launches, StreamsWaitOnlyWhereThatHoldsUpNoPeer) {
  const Team team{.rank = 0, .ranks = 3, .gated = true};
  const plan::DeviceTuning tuning =
      plan::device_tuning(3, {.multiprocessors = multiprocessors, .gated = true}, {});
  const auto exchange = [&](std::size_t bytes) {
    return plan_launches(std::array{call(Collective::receive, bytes, 1), call(Collective::receive, bytes, 2),
                                    call(Collective::send, bytes, 1), call(Collective::send, bytes, 2)},
                         {team, tuning});
  };

  const auto small = exchange(1 * MiB);
  ASSERT_EQ(small.size(), 2);
  EXPECT_TRUE(std::get<TransferLaunch>(small[0].parameters).transfers[0].sends);
  EXPECT_TRUE(small[0].gated_on.empty());
  EXPECT_EQ(small[1].gated_on, RankSet::all(3).without(0));

  const auto large = exchange(64 * MiB);
  ASSERT_EQ(large.size(), 1);
  EXPECT_TRUE(large[0].gated_on.empty());
}

}  // namespace
}  // namespace tutti::cuda
