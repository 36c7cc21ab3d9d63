#include <stdexcept>

#include <mpi.h>
#include <tutti/compat/nccl.h>

#include "library.h"

namespace beside {
namespace {

void check(ncclResult_t result) {
  if (result != ncclSuccess) throw std::runtime_error(ncclGetLastError(nullptr));
}

class Tutti final : public Library {
 public:
  explicit Tutti(World world) {
    ncclUniqueId id{};
    if (world.rank == 0) check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    check(ncclCommInitRank(&comm_, world.size, id, world.rank));
  }
  Tutti(const Tutti&) = delete;
  ~Tutti() override { ncclCommDestroy(comm_); }

  void run(const Call& call) override {
    const auto [collective, count, input, output] = call;
    switch (collective) {
      case Collective::all_reduce:
        return check(ncclAllReduce(input, output, count, ncclFloat, ncclSum, comm_, nullptr));
      case Collective::all_gather:
        return check(ncclAllGather(input, output, count, ncclFloat, comm_, nullptr));
      case Collective::reduce_scatter:
        return check(ncclReduceScatter(input, output, count, ncclFloat, ncclSum, comm_, nullptr));
      case Collective::broadcast:
        return check(ncclBcast(output, count, ncclFloat, 0, comm_, nullptr));
      case Collective::all_to_all:
        return check(ncclAlltoAll(input, output, count, ncclFloat, comm_, nullptr));
    }
  }

 private:
  ncclComm_t comm_ = nullptr;
};

}  // namespace

std::unique_ptr<Library> open_tutti(World world) {
  return std::make_unique<Tutti>(world);
}

}  // namespace beside
