#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/settings.h"
#include "transport/fabric.h"

namespace tutti::verbs {

/// Fabric checks these, and names the variable in its errors.
struct Options {
  /// NCCL_IB_HCA. Empty for all devices.
  std::string hca;
  /// NCCL_IB_GID_INDEX. -1 for automatic.
  int gid_index = -1;
  /// NCCL_IB_TC, or the configuration's trafficClass. -1 for unset.
  int traffic_class = -1;
  /// NCCL_IB_SL. -1 for unset.
  int service_level = -1;
  /// NCCL_IB_TIMEOUT: a packet is sent again after 4.096 us * 2^timeout.
  int timeout = 20;
  /// NCCL_IB_RETRY_CNT.
  int retry_count = 7;
};

inline Options options_of(const Settings::Rdma& settings) {
  return {settings.adapters,      settings.gid_index, settings.traffic_class,
          settings.service_level, settings.timeout,   settings.retry_count};
}

/// Writes the same bytes to a peer again and again. Neither end copies them, so it shows what the wire can
/// carry. No function waits, and all throw if the connection fails.
class Pump {
 public:
  virtual ~Pump() = default;

  /// Both ends ask until it is.
  virtual bool is_connected() = 0;

  /// Keeps the adapter busy. Returns the bytes that have arrived since the last call.
  virtual std::size_t pump() = 0;

  /// Whether all that was pumped has arrived. Ask again until it has.
  virtual bool is_drained() = 0;
};

/// Whether the kernel has an RDMA device, usable or not.
bool machine_has_hardware();

/// The InfiniBand and RoCE ports that this process may use.
class Fabric final : public transport::Fabric {
 public:
  /// Opens the active ports that `options` select, and proves that they can register memory. If that leaves
  /// none, the text of the Error is the reason. A bad option has the kind `invalid_argument`.
  explicit Fabric(const Options& options);
  ~Fabric() override;

  /// At least one, in the order of their names.
  int ports() const;

  /// Such as "mlx5_0:1".
  std::string name(int port) const;

  /// Such as "mlx5_0:1 (RoCE v2, GID 3)".
  std::string describe(int port) const override;

  double bytes_per_second(int port) const;

  /// `ring_bytes` is rounded up to a power of two from 4 KiB to 8 MiB, and twice that is locked in memory; if
  /// it cannot be, this throws. The smaller of the two ends' rings is how much may be on its way.
  std::unique_ptr<transport::Link> connect(int port, std::unique_ptr<transport::Link> side,
                                           std::size_t ring_bytes) override;

  /// The same for a pump.
  std::unique_ptr<Pump> connect_pump(int port, std::unique_ptr<transport::Link> side);

  transport::Hold register_memory(std::span<std::byte> bytes) const override;

  /// The same for a GPU's. `dma_buffer` is a DMA-BUF that begins with the page in which `bytes` do, or -1 to
  /// leave it to the kernel's peer-memory module. Links can use it only if copy_and_wait() has been called
  /// for their port before they were made.
  transport::Hold register_gpu_memory(std::span<std::byte> bytes, int dma_buffer) const;

  struct Registered {
    void* data;
    const transport::Registration& home;
  };

  /// Has the adapter of `port` copy, as it would from a peer. Throws if that fails or takes too long.
  void copy_and_wait(int port, Registered destination, Registered source, std::uint32_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tutti::verbs
