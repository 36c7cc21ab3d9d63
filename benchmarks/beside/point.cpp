#include "point.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>

#include <mpi.h>

namespace beside {
namespace {

/// An input is the sum of these two. They are whole numbers of 13 bits, so that a sum over as many as 1,024
/// ranks is exact in any order.
int part_for_index(std::size_t index) {
  return static_cast<int>(static_cast<std::uint32_t>(index + 1) * 2654435761U >> 19);
}

int part_for_rank(int rank) {
  return 1 + static_cast<int>(static_cast<std::uint32_t>(rank * rank + rank + 1) * 2246822519U >> 19);
}

bool sends_blocks(Collective collective) {
  return collective == Collective::reduce_scatter || collective == Collective::all_to_all;
}

bool receives_blocks(Collective collective) {
  return collective == Collective::all_gather || collective == Collective::all_to_all;
}

}  // namespace

Buffer::Buffer(std::size_t count) {
  constexpr std::size_t page = 4096;
  data_.reset(static_cast<float*>(std::aligned_alloc(page, (count * sizeof(float) / page + 1) * page)));
  if (!data_) throw std::bad_alloc();
  std::fill_n(data(), count, 1.0F);
}

std::size_t elements_of(Collective collective, int count, World world) {
  const bool has_blocks = sends_blocks(collective) || receives_blocks(collective);
  return static_cast<std::size_t>(count) * (has_blocks ? world.size : 1);
}

double largest_of_all_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

bool Point::is_done_right_by(Library& library) {
  const Collective collective = call_.collective;
  const int blocks = receives_blocks(collective) ? world_.size : 1;
  const std::size_t count = call_.count;
  std::fill_n(call_.output, count * blocks, std::numeric_limits<float>::quiet_NaN());
  write_input();
  library.run(call_);

  const std::size_t first_index = sends_blocks(collective) ? world_.rank * count : 0;
  if (collective == Collective::all_reduce || collective == Collective::reduce_scatter) {
    int offset = 0;
    for (int rank = 0; rank < world_.size; ++rank) offset += part_for_rank(rank);
    return holds(0, first_index, world_.size, offset);
  }
  for (int block = 0; block < blocks; ++block) {
    if (!holds(block, first_index, 1, part_for_rank(block))) return false;
  }
  return true;
}

double Point::seconds_per_call(Library& library, int calls, bool fresh) {
  using Clock = std::chrono::steady_clock;
  library.run(call_);  // Leaves the caches as this library's calls do, not as the other's did.
  Clock::duration total{};
  for (int batch = 0; batch < (fresh ? calls : 1); ++batch) {
    if (fresh) write_input();
    MPI_Barrier(MPI_COMM_WORLD);
    const auto start = Clock::now();
    for (int left = fresh ? 1 : calls; left > 0; --left) library.run(call_);
    total += Clock::now() - start;
  }
  return largest_of_all_ranks(std::chrono::duration<double>(total).count() / calls);
}

void Point::write_input() {
  const bool broadcasts = call_.collective == Collective::broadcast;
  if (broadcasts && world_.rank != 0) return;
  float* values = broadcasts ? call_.output : call_.input;
  const std::size_t count =
      static_cast<std::size_t>(call_.count) * (sends_blocks(call_.collective) ? world_.size : 1);
  const int offset = part_for_rank(world_.rank);
  for (std::size_t index = 0; index < count; ++index)
    values[index] = static_cast<float>(part_for_index(index) + offset);
}

/// Whether a block of the output is the sum of the inputs of `ranks` ranks, whose own parts add up to
/// `offset`.
bool Point::holds(int block, std::size_t first_index, int ranks, int offset) const {
  const std::size_t count = call_.count;
  const float* values = call_.output + block * count;
  int wrong = 0;
  for (std::size_t index = 0; index < count; ++index)
    wrong |=
        values[index] != static_cast<float>(part_for_index(first_index + index) * ranks + offset) ? 1 : 0;
  return wrong == 0;
}

}  // namespace beside
