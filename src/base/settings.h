#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/log.h"

namespace tutti {

/// The settings that matter inside a node. They can be put in shared memory.
struct NodeSettings {
  enum class NodeAlgorithm : std::uint8_t { automatic, one_shot, two_shot };
  enum class SingleCopy : std::uint8_t { automatic, never, always };
  enum class CpuIsa : std::uint8_t { automatic, baseline, avx2, avx512 };
  enum class GpuWait : std::uint8_t { automatic, kernel, stream };

  /// Duration::max() for none.
  Duration timeout = Duration::max();
  NodeAlgorithm node_algorithm = NodeAlgorithm::automatic;
  SingleCopy single_copy = SingleCopy::automatic;
  CpuIsa cpu_isa = CpuIsa::automatic;
  GpuWait gpu_wait = GpuWait::automatic;
  bool peer_access_disabled = false;
  std::uint64_t first_step = 0;
  /// How many hardware queues CUDA is told to spread a context's streams over, or 0.
  std::int64_t gpu_queues = 0;
  /// CUDA is told to return from a launch only when the kernel has ended.
  bool launches_block = false;
  bool graphs_mix = true;
  /// A GPU runs the calls of all communicators in the order in which they were made.
  bool launch_order_implicit = false;
  /// Limits on the thread blocks of a launch, or 0.
  int least_blocks = 0;
  int most_blocks = 0;
  /// NCCL's CTA policy, or -1.
  int block_policy = -1;
};

/// How long ranks wait for each other to make a communicator.
inline Duration patience_at_start(const NodeSettings& settings) {
  return settings.timeout == Duration::max() ? std::chrono::seconds(600) : settings.timeout;
}

/// What the environment and nccl.conf ask for. docs/settings.md describes each.
struct Settings : NodeSettings {
  bool deterministic = false;
  std::string algorithms;
  std::string meeting_address;
  std::string secret;
  std::string host_id;
  bool shared_memory_disabled = false;
  std::string network;
  /// 0 or 1 overrides the configuration's `blocking`.
  int blocking = -1;
  /// Where the inspector writes. Empty if it is off.
  std::string inspection_folder;

  /// Names, as NCCL takes them.
  struct Plugins {
    std::string network;
    std::string tuner;
    std::string profiler;
  } plugins;

  struct Sockets {
    std::string interfaces;
    std::string family;
    int retries = 34;
    int pause_milliseconds = 100;
    Duration peer_timeout = std::chrono::seconds(30);
    bool keeps_congestion_control = false;
  } sockets;

  /// A negative number leaves the choice to the transport.
  struct Rdma {
    bool disabled = false;
    std::string adapters;
    int gid_index = -1;
    int traffic_class = -1;
    int service_level = -1;
    int timeout = 20;
    int retry_count = 7;
    bool gpu_direct = false;
  } rdma;
};

/// Throws if one of Tutti's own variables has a value that it cannot take. NCCL's are read as leniently as
/// NCCL does.
Settings read_settings();

/// Only those that a unique id depends on, none of which can be wrong in itself.
Settings read_meeting_settings();

std::optional<LogLevel> read_log_level();

}  // namespace tutti
