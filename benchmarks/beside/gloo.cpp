#include <stdexcept>

#include "library.h"

#ifdef TUTTI_WITH_GLOO

#include <algorithm>
#include <map>
#include <vector>

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>
#include <mpi.h>

namespace beside {
namespace {

/// Each rank sets one key, its own number, so setting it is an all-gather.
class GatheringStore final : public gloo::rendezvous::Store {
 public:
  explicit GatheringStore(World world) : world_(world) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    for (int rank = 0; rank < world_.size; ++rank) {
      const std::vector<char> name = from(rank, {key.begin(), key.end()});
      values_[{name.begin(), name.end()}] = from(rank, data);
    }
  }
  std::vector<char> get(const std::string& key) override { return values_.at(key); }
  void wait(const std::vector<std::string>&) override {}
  using Store::wait;

 private:
  static std::vector<char> from(int rank, std::vector<char> data) {
    int bytes = static_cast<int>(data.size());
    MPI_Bcast(&bytes, 1, MPI_INT, rank, MPI_COMM_WORLD);
    data.resize(bytes);
    MPI_Bcast(data.data(), bytes, MPI_BYTE, rank, MPI_COMM_WORLD);
    return data;
  }

  World world_;
  std::map<std::string, std::vector<char>> values_;
};

class Gloo final : public Library {
 public:
  Gloo(World world, const std::string& interface)
      : context_(std::make_shared<gloo::rendezvous::Context>(world.rank, world.size)) {
    gloo::transport::tcp::attr where;
    where.iface = interface;
    where.ai_family = AF_INET;
    auto device = gloo::transport::tcp::CreateDevice(where);
    GatheringStore store(world);
    context_->connectFullMesh(store, device);
  }

  void run(const Call& call) override {
    const std::size_t count = call.count;
    const std::size_t whole = count * context_->size;
    switch (call.collective) {
      case Collective::all_reduce:
        return all_reduce(call.input, call.output, count);
      case Collective::all_gather:
        return run_on<gloo::AllgatherOptions>(gloo::allgather, call.input, count, call.output, whole);
      case Collective::all_to_all:
        return run_on<gloo::AlltoallOptions>(gloo::alltoall, call.input, whole, call.output, whole);
      case Collective::reduce_scatter:
        // As PyTorch does it.
        sums_.resize(whole);
        all_reduce(call.input, sums_.data(), whole);
        return void(std::copy_n(sums_.data() + context_->rank * count, count, call.output));
      case Collective::broadcast:
        gloo::BroadcastOptions options(context_);
        options.setRoot(0);
        options.setOutput(call.output, count);
        return gloo::broadcast(options);
    }
  }

 private:
  template <typename Options, typename Function>
  void run_on(Function function, float* input, std::size_t inputs, float* output, std::size_t outputs) {
    Options options(context_);
    options.setInput(input, inputs);
    options.setOutput(output, outputs);
    function(options);
  }

  void all_reduce(float* input, float* output, std::size_t count) {
    const auto with_sum = [](gloo::AllreduceOptions& options) {
      options.setReduceFunction([](void* to, const void* left, const void* right, std::size_t elements) {
        gloo::sum<float>(to, left, right, elements);
      });
      gloo::allreduce(options);
    };
    run_on<gloo::AllreduceOptions>(with_sum, input, count, output, count);
  }

  std::shared_ptr<gloo::rendezvous::Context> context_;
  std::vector<float> sums_;
};

}  // namespace

std::unique_ptr<Library> open_gloo(World world, const std::string& interface) {
  return std::make_unique<Gloo>(world, interface);
}

}  // namespace beside

#else

std::unique_ptr<beside::Library> beside::open_gloo(World, const std::string&) {
  throw std::runtime_error("this program was built without Gloo");
}

#endif
