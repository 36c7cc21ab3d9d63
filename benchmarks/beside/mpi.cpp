#include <mpi.h>

#include "library.h"

namespace beside {
namespace {

/// It ends the job itself if a call fails.
class Mpi final : public Library {
 public:
  void run(const Call& call) override {
    const auto [collective, count, input, output] = call;
    switch (collective) {
      case Collective::all_reduce:
        return void(MPI_Allreduce(input, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
      case Collective::all_gather:
        return void(MPI_Allgather(input, count, MPI_FLOAT, output, count, MPI_FLOAT, MPI_COMM_WORLD));
      case Collective::reduce_scatter:
        return void(MPI_Reduce_scatter_block(input, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
      case Collective::broadcast:
        return void(MPI_Bcast(output, count, MPI_FLOAT, 0, MPI_COMM_WORLD));
      case Collective::all_to_all:
        return void(MPI_Alltoall(input, count, MPI_FLOAT, output, count, MPI_FLOAT, MPI_COMM_WORLD));
    }
  }
};

}  // namespace

std::unique_ptr<Library> open_mpi() {
  return std::make_unique<Mpi>();
}

}  // namespace beside
