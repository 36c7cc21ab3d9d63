#include "comm/network.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "net_plugin/fabric.h"

namespace tutti::comm {

using bootstrap::Carrier;

plan::Fabric fabric_of(const bootstrap::Roster& roster) {
  const bool is_tcp = roster.carrier() == Carrier::tcp;
  std::uint32_t slowest = 0;
  for (int rank = 0; rank < roster.map().ranks(); ++rank) {
    std::uint32_t megabits = 0;
    for (const topology::Endpoint& endpoint : roster[rank].endpoints)
      megabits = std::max(megabits, endpoint.megabits);
    if (!is_tcp) megabits = roster.ports_of(rank).megabits;
    if (megabits != 0 && (slowest == 0 || megabits < slowest)) slowest = megabits;
  }
  plan::Fabric fabric;
  if (slowest != 0) fabric.network_bandwidth = plan::payload_rate(slowest * 1e6);
  if (!is_tcp) fabric.network_latency = 3e-6;
  return fabric;
}

Network::Side::Side(Network& network, Memory memory, std::unique_ptr<transport::Fabric> fabric)
    : mesh(network.basis_.layouts[static_cast<int>(memory)], memory, network.basis_.roster,
           network.basis_.rank, network.basis_.health, network.switchboard_, std::move(fabric)),
      executor(mesh, network.basis_.selector, network.basis_.settings.deterministic,
               network.basis_.instruction_set) {}

Network::Network(const Basis& basis, NetworkOffer offer, const net::Credentials& credentials)
    : basis_(basis),
      plugin_(basis.roster.carrier() == Carrier::plugin ? std::move(offer.plugin) : nullptr),
      switchboard_(std::move(offer.listener), std::move(offer.early_visits), credentials, basis.health,
                   basis.desk, basis.settings.sockets),
      host_side_(*this, Memory::host, open_fabric(std::move(offer.rdma), basis.gpu)) {}

Network::Side& Network::open_cuda_side(cuda::Gpu gpu) {
  if (cuda_side_) return *cuda_side_;
  std::unique_ptr<transport::Fabric> fabric = open_fabric(nullptr, gpu);
  auto* rdma = dynamic_cast<verbs::Fabric*>(fabric.get());
  const bool is_direct = basis_.settings.rdma.gpu_direct && prove_gpu_direct(rdma, gpu);
  cuda_side_.emplace(*this, Memory::cuda, std::move(fabric));
  if (is_direct) direct_fabric_.store(rdma, std::memory_order_release);
  return *cuda_side_;
}

bool Network::prove_gpu_direct(verbs::Fabric* rdma, cuda::Gpu gpu) {
  std::string trouble = "the nodes are joined by " + basis_.roster.describe_carrier();
  try {
    if (rdma != nullptr) {
      gpu_direct_.emplace(gpu).prove(*rdma);
      log(LogLevel::info, text("rank {}: GPUDirect RDMA works, with {}", basis_.rank, gpu_direct_->way()));
      return true;
    }
  } catch (const Error& error) {
    trouble = error.what();
  }
  alert_once(text("in spite of TUTTI_GPUDIRECT=1, the data of GPU {} goes through the host: {}", gpu.ordinal,
                  trouble));
  return false;
}

std::shared_ptr<void> Network::register_buffer(std::span<std::byte> bytes) {
  if (cuda::kind_of(bytes.data()) == Memory::host) return host_side_.mesh.register_buffer(bytes);
  const verbs::Fabric* fabric = direct_fabric_.load(std::memory_order_acquire);
  if (fabric == nullptr) return nullptr;
  return cuda_side_->mesh.register_buffer(bytes,
                                          [&] { return gpu_direct_->register_memory(*fabric, bytes); });
}

std::unique_ptr<transport::Fabric> Network::open_fabric(std::unique_ptr<verbs::Fabric> rdma,
                                                        std::optional<cuda::Gpu> gpu) const {
  if (basis_.roster.carrier() == Carrier::tcp) return nullptr;
  if (!plugin_) return rdma ? std::move(rdma) : open_rdma(basis_.settings.rdma);
  // Under NCCL a plugin finds the rank's GPU current, and some allocate on it as they connect.
  return std::make_unique<net_plugin::Fabric>(*plugin_, basis_.settings.sockets.peer_timeout,
                                              [gpu] { return gpu ? cuda::enter(*gpu) : nullptr; });
}

}  // namespace tutti::comm
