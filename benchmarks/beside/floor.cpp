#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>

#include <mpi.h>

#include "library.h"

namespace beside {
namespace {

class Floor final : public Library {
 public:
  explicit Floor(World world) : world_(world) {
    void* start = nullptr;
    MPI_Aint bytes = world.rank == 0 ? static_cast<MPI_Aint>((world.size + 1) * sizeof(Flag)) : 0;
    int unit = 1;
    MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &start, &window_);
    MPI_Win_shared_query(window_, 0, &bytes, &unit, &start);
    auto room = static_cast<std::size_t>(bytes);
    flags_ = static_cast<Flag*>(std::align(alignof(Flag), world.size * sizeof(Flag), start, room));
    new (flags_ + world.rank) Flag;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  Floor(const Floor&) = delete;
  ~Floor() override { MPI_Win_free(&window_); }

  bool communicates() const override { return false; }

  void run(const Call& call) override {
    // The root of a broadcast need wait for nobody.
    const int senders = call.collective == Collective::broadcast ? 1 : world_.size;
    flags_[world_.rank].calls.store(++calls_, std::memory_order_relaxed);
    for (int rank = 0; rank < senders; ++rank) {
      while (flags_[rank].calls.load(std::memory_order_relaxed) < calls_) continue;
    }
    pass_over(call);
  }

 private:
  /// It publishes nothing.
  struct alignas(128) Flag {
    std::atomic<std::uint64_t> calls{0};
  };

  void pass_over(const Call& call) const {
    const std::size_t count = call.count;
    const std::size_t bytes = count * sizeof(float);
    switch (call.collective) {
      case Collective::broadcast:
        if (world_.rank == 0) return;
        [[fallthrough]];
      case Collective::all_reduce:
        return void(std::memcpy(call.output, call.input, bytes));
      case Collective::all_to_all:
        return void(std::memcpy(call.output, call.input, bytes * world_.size));
      case Collective::all_gather:
        for (int rank = 0; rank < world_.size; ++rank)
          std::memcpy(call.output + rank * count, call.input, bytes);
        return;
      case Collective::reduce_scatter:
        return add_blocks(call.output, call.input, count);
    }
  }

  /// In pieces, so that the sums stay in the nearest cache.
  void add_blocks(float* __restrict sums, const float* __restrict blocks, std::size_t count) const {
    constexpr std::size_t piece = 1024;
    for (std::size_t begin = 0; begin < count; begin += piece) {
      const std::size_t end = std::min(count, begin + piece);
      for (std::size_t index = begin; index < end; ++index) sums[index] = blocks[index];
      for (int rank = 1; rank < world_.size; ++rank) {
        for (std::size_t index = begin; index < end; ++index) sums[index] += blocks[rank * count + index];
      }
    }
  }

  World world_;
  MPI_Win window_{};
  Flag* flags_ = nullptr;
  std::uint64_t calls_ = 0;
};

}  // namespace

std::unique_ptr<Library> open_floor(World world) {
  return std::make_unique<Floor>(world);
}

}  // namespace beside
