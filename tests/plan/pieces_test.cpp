#include "plan/pieces.h"

#include <gtest/gtest.h>

#include "base/call.h"

namespace tutti::plan {
namespace {

TEST(Pieces, NearlyFillWholePacketsOfTcp) {
  // Ethernet with IPv4 and with IPv6, and jumbo frames.
  for (const std::size_t segment : {1448, 1428, 8948}) {
    constexpr std::size_t room_for_headers = 320;
    const std::size_t packet = round_down(64 * KiB - room_for_headers, segment);
    for (std::size_t block = 1; block < 64 * MiB; block += block / 3 + 1) {
      const std::size_t message = sizeof(Signature) + pieces_for(block, 1).longest;
      ASSERT_GT(message, round_up(message, packet) * 9 / 10) << block << " bytes in segments of " << segment;
    }
  }
}

TEST(Pieces, OfTwoRoundsFitTheScratchMemory) {
  for (int blocks = 1; blocks <= 4096; ++blocks) {
    const Pieces pieces = pieces_for(1024 * MiB, blocks);
    ASSERT_EQ(pieces.longest % cache_line, 0U);
    ASSERT_LE(2 * pieces.round * pieces.longest * blocks, scratch_bytes);
  }
}

}  // namespace
}  // namespace tutti::plan
