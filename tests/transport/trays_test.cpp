#include "transport/shm/trays.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include <gtest/gtest.h>

namespace tutti::shm {
namespace {

constexpr std::size_t piece = 16 * KiB;
constexpr std::size_t capacity = 2 * piece;

struct Piece {
  std::uint64_t position;
  std::size_t bytes;

  std::uint64_t end() const { return position + round_up(bytes, line_pair); }
};

std::vector<Piece> book_calls_of_all_sizes(Trays trays, std::mt19937_64& random) {
  std::vector<Piece> pieces;
  while (pieces.size() < 2000) {
    const std::size_t bytes = 1 + random() % (std::size_t{128} << random() % 11);
    const std::uint64_t start = trays.book(bytes, piece);
    for (std::size_t offset = 0; offset < bytes; offset += piece)
      pieces.push_back({start + offset, clip(offset, piece, bytes)});
  }
  return pieces;
}

TEST(Trays, NoPieceIsOverwrittenAndARankThatHasReadAllMayWrite) {
  for (const int ranks : {2, 3, 9}) {
    std::mt19937_64 random(ranks);
    std::vector<std::byte> memory(capacity * ranks * (ranks - 1));
    std::vector ends(ranks, Trays(memory.data(), capacity, capacity, ranks));
    const std::vector<Piece> pieces = book_calls_of_all_sizes(ends[0], random);
    std::vector<std::size_t> written(ranks);
    std::vector<std::size_t> read(ranks);
    const auto mark = [&](std::size_t index, int writer, int reader) {
      return static_cast<std::byte>((index * ranks + writer) * ranks + reader);
    };

    int refusals = 0;
    while (std::ranges::min(read) < pieces.size()) {
      const int rank = static_cast<int>(random() % ranks);
      const bool writes = random() % 2 == 0;
      const std::size_t index = writes ? written[rank] : read[rank];
      if (index == (writes ? pieces.size() : std::ranges::min(written))) continue;
      const Piece next = pieces[index];
      if (writes && !ends[rank].are_free(next.end())) {
        ASSERT_LT(read[rank], index);
        ++refusals;
        continue;
      }
      for (int peer = 0; peer < ranks; ++peer) {
        if (peer == rank) continue;
        if (writes) {
          std::fill_n(ends[rank].between(rank, peer, next.position), next.bytes, mark(index, rank, peer));
        } else {
          // The sanitizers check a call of memcmp at once, and a loop byte by byte.
          const std::byte* data = ends[rank].between(peer, rank, next.position);
          ASSERT_EQ(*data, mark(index, peer, rank));
          ASSERT_EQ(std::memcmp(data, data + 1, next.bytes - 1), 0);
        }
      }
      if (!writes) ends[rank].take(next.end());
      ++(writes ? written : read)[rank];
    }
    EXPECT_GT(refusals, 0);
  }
}

TEST(Trays, ARankWritesWhereItHasRead) {
  std::vector<std::byte> memory(2 * capacity);
  const Trays trays(memory.data(), capacity, capacity, 2);
  EXPECT_EQ(trays.between(0, 1, capacity + 128), trays.between(1, 0, 128));
  EXPECT_NE(trays.between(0, 1, 128), trays.between(1, 0, 128));
}

}  // namespace
}  // namespace tutti::shm
