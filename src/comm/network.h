#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "comm/gpu_direct.h"
#include "comm/network_offer.h"
#include "cuda/path.h"
#include "host/network/executor.h"

namespace tutti::comm {

/// What the cost model should assume of the links between these ranks.
plan::Fabric fabric_of(const bootstrap::Roster& roster);

/// All that one rank of a communicator of several nodes works with.
class Network {
 public:
  /// For the calls on one kind of memory, which have a thread to themselves.
  struct Side {
    Side(Network& network, Memory memory, std::unique_ptr<transport::Fabric> fabric);

    transport::Mesh mesh;
    host::Executor executor;
  };

  /// All of these must outlive it.
  struct Basis {
    /// By kind of memory.
    const std::array<transport::Mesh::Layout, 2>& layouts;
    const bootstrap::Roster& roster;
    int rank;
    health::Health& health;
    bootstrap::Desk& desk;
    const Settings& settings;
    const plan::Selector& selector;
    reduce::InstructionSet instruction_set;
    /// The rank's, if it has one so far.
    std::optional<cuda::Gpu> gpu;
  };

  Network(const Basis& basis, NetworkOffer offer, const net::Credentials& credentials);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  /// The rank must have departed. Its peers hear why before they find its links closed.
  ~Network() { switchboard_.bid_farewell(basis_.health.own_fate()); }

  tcp::Switchboard& switchboard() { return switchboard_; }

  Side& host_side() { return host_side_; }
  Side& open_cuda_side(cuda::Gpu gpu);
  bool has_gpu_direct() const { return direct_fabric_.load(std::memory_order_acquire) != nullptr; }

  /// As Communicator::register_buffer.
  std::shared_ptr<void> register_buffer(std::span<std::byte> bytes);

 private:
  /// `rdma` is null if that is not the carrier. False, after a warning, if GPUDirect RDMA does not work.
  bool prove_gpu_direct(verbs::Fabric* rdma, cuda::Gpu gpu);

  /// Null for TCP. `rdma` may have been opened already.
  std::unique_ptr<transport::Fabric> open_fabric(std::unique_ptr<verbs::Fabric> rdma,
                                                 std::optional<cuda::Gpu> gpu) const;

  Basis basis_;
  /// Null unless it is the carrier.
  std::unique_ptr<net_plugin::Plugin> plugin_;
  /// Its end waits for the GPU, so the links close first.
  std::optional<GpuDirect> gpu_direct_;
  tcp::Switchboard switchboard_;
  Side host_side_;
  std::optional<Side> cuda_side_;
  /// That of the CUDA side, if it reaches the GPU. Publishes that side and `gpu_direct_` to
  /// register_buffer().
  std::atomic<const verbs::Fabric*> direct_fabric_{nullptr};
};

}  // namespace tutti::comm
