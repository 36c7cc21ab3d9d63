#pragma once

#include <cstddef>
#include <cstdint>

#include "base/sizes.h"

namespace tutti::shm {

/// Shared memory for steps in which every rank gives each other rank a piece. Each pair has two trays, and
/// swaps them: a rank puts its next piece where it has just read the other's.
///
/// A ring costs each line two trips between cores, one to be read and one to be taken back for writing. Here
/// the trip that brings the data also brings the room for the answer. No cursors are needed either, since a
/// piece that has come proves that the room is free.
///
/// Positions count the bytes that have ever passed each way. All ranks book the same ones, and whoever posts
/// publishes the pieces.
class Trays {
 public:
  /// `memory` has `ranks` rows of `ranks - 1` trays, `spacing` apart. `capacity` is a power of two.
  Trays(std::byte* memory, std::size_t spacing, std::size_t capacity, int ranks)
      : memory_(memory), spacing_(spacing), capacity_(capacity), peers_(ranks - 1) {}

  /// Gives the position of the first of `bytes`, which go in pieces. `piece` is a power of two, and at most
  /// half of the capacity. No piece goes round the end of a tray.
  std::uint64_t book(std::size_t bytes, std::size_t piece) {
    const std::size_t offset = booked_ & (capacity_ - 1);
    // Short calls turn round early, and so keep to lines that are still in the nearest cache. A lap
    // still holds a whole group of the shortest.
    const bool turns = offset >= 4 * bytes && offset >= 16 * KiB;
    const std::size_t multiple = turns ? capacity_ : offset + bytes <= capacity_ ? 1 : piece;
    const std::uint64_t start = (booked_ + multiple - 1) & ~(multiple - 1);
    booked_ = start + round_up(bytes, line_pair);
    return start;
  }

  /// Whether this rank may write up to the position `end`.
  bool are_free(std::uint64_t end) const { return end <= taken_ + capacity_; }
  /// This rank has read all pieces up to `end`.
  void take(std::uint64_t end) { taken_ = end; }

  std::byte* between(int writer, int reader, std::uint64_t position) const {
    const bool swapped = (position & capacity_) != 0;
    const int row = swapped ? reader : writer;
    const int column = swapped ? writer : reader;
    return memory_ + (row * peers_ + column - (column > row)) * spacing_ + (position & (capacity_ - 1));
  }

 private:
  std::byte* memory_;
  std::size_t spacing_;
  std::size_t capacity_;
  std::size_t peers_;
  std::uint64_t booked_ = 0;
  std::uint64_t taken_ = 0;
};

}  // namespace tutti::shm
