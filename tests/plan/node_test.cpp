#include "plan/node.h"

#include <bit>
#include <filesystem>
#include <fstream>
#include <set>

#include <gtest/gtest.h>

namespace tutti::plan {
namespace {

#ifdef __x86_64__
TEST(Caches, TheSharedOneIsThatOfOneDie) {
  std::set<std::size_t> listed;
  std::error_code no_sysfs;
  for (const auto& cpu : std::filesystem::directory_iterator("/sys/devices/system/cpu", no_sysfs)) {
    if (std::size_t size = 0; std::ifstream(cpu.path() / "cache/index3/size") >> size)
      listed.insert(size * KiB);
  }
  const std::size_t shared = caches_of_this_machine().shared;
  EXPECT_GT(shared, 0U);
  EXPECT_TRUE(listed.empty() || listed.contains(shared)) << shared;
}
#endif

TEST(Roles, CoverMessagesToo) {
  static_assert(roles.size() > static_cast<std::size_t>(Collective::receive));
  const Role sender = role_of({.collective = Collective::send}, 1);
  EXPECT_TRUE(sender.sends && !sender.receives);
  const Role receiver = role_of({.collective = Collective::receive}, 1);
  EXPECT_TRUE(receiver.receives && !receiver.sends);
}

TEST(HostTuning, StringMovesTakeThePlaceOfSingleCopyWhereTheyAreFaster) {
  const HostTuning plain = host_tuning(2, {}, {});
  EXPECT_EQ(plain.string_move_from, never);
  EXPECT_NE(plain.single_copy_from, never);

  const HostTuning strings = host_tuning(2, {.favour_string_moves = true}, {});
  EXPECT_LE(strings.string_move_from, strings.personal_piece);
  EXPECT_EQ(strings.single_copy_from, never);
}

TEST(HostTuning, TheSettingForSingleCopyOutweighsTheProcessor) {
  NodeSettings settings;
  settings.single_copy = Settings::SingleCopy::always;
  EXPECT_EQ(host_tuning(2, {.favour_string_moves = true}, settings).single_copy_from, 1U);
}

TEST(HostTuning, PiecesFollowTheCacheAndFitTheirPlaces) {
  for (int ranks = 2; ranks <= max_node_ranks; ++ranks) {
    for (const std::size_t core : {32 * KiB, 512 * KiB, 1280 * KiB, 64 * MiB}) {
      const HostTuning tuning = host_tuning(ranks, {.core = core}, {});
      ASSERT_TRUE(std::has_single_bit(tuning.personal_piece));
      ASSERT_LE(2 * tuning.personal_piece, tray_bytes(ranks));
      ASSERT_LE(2 * tuning.personal_piece * (ranks - 1), collective_ring_bytes);
      ASSERT_GE(std::min(tuning.common_piece, tuning.personal_piece), shortest_piece);
      ASSERT_LE(std::max(tuning.common_piece, tuning.personal_piece), longest_piece);
    }
  }
  EXPECT_EQ(host_tuning(8, {.core = 1 * MiB}, {}).personal_piece, 16 * KiB);
  EXPECT_EQ(host_tuning(8, {.core = 2 * MiB}, {}).personal_piece, 32 * KiB);
}

TEST(HostTuning, OutputsPassASharedCacheThatIsSlow) {
  Caches caches{.core = 2 * MiB, .shared = 320 * MiB};
  EXPECT_EQ(host_tuning(8, caches, {}).streaming_from, 20 * MiB);
  caches.shared_is_slow = true;
  EXPECT_EQ(host_tuning(8, caches, {}).streaming_from, 1 * MiB);
}

TEST(HostTuning, AnOutputThatFitsACoresOwnCacheStaysThereWithAnyNumberOfRanks) {
  EXPECT_EQ(host_tuning(64, {.core = 1 * MiB, .shared = 32 * MiB}, {}).streaming_from, 1 * MiB);
}

TEST(HostTuning, SingleCopyIsForBlocksWithOneReaderThatStayInItsCache) {
  const HostTuning tuning = host_tuning(8, {.core = 2 * MiB}, {});
  const auto suits = [&](Collective collective, std::size_t block) {
    return tuning.suits_single_copy(shape_of({.collective = collective}, 8), block);
  };
  EXPECT_TRUE(suits(Collective::all_to_all, 128 * KiB));
  EXPECT_TRUE(suits(Collective::gather, 128 * KiB));
  EXPECT_FALSE(suits(Collective::all_to_all, 1 * KiB));
  EXPECT_FALSE(suits(Collective::all_to_all, 1 * MiB));
  EXPECT_FALSE(suits(Collective::broadcast, 128 * KiB));
}

TEST(HostTuning, AShortSendNeverWaitsForItsReceive) {
  const HostTuning tuning = host_tuning(2, {}, {});
  EXPECT_LT(tuning.single_copy_from, 64 * KiB);
  EXPECT_EQ(tuning.peer_single_copy_from, 64 * KiB);
}

TEST(DeviceTuning, RanksThatRunOnOneGpuStageWithinItsCache) {
  const auto staged = [](std::size_t cache, bool gated) {
    const DeviceTuning tuning = device_tuning(
        4, {.multiprocessors = 33, .cache_bytes = cache / 4, .shared_gpu = true, .gated = gated}, {});
    return tuning.all_lanes_bytes() * 4;
  };
  EXPECT_LE(staged(50 * MiB, false), 20 * MiB);
  // Barriers would come too thick, or cost a switch of the GPU each.
  EXPECT_GT(staged(6 * MiB, false), 100 * MiB);
  EXPECT_GT(staged(50 * MiB, true), 100 * MiB);
}

}  // namespace
}  // namespace tutti::plan
