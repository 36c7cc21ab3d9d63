#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "result/document.h"

/// What is known of a node, from any source. An empty text or optional is unknown, and is never judged.
namespace tutti::doctor {

using result::Evidence;

template <typename Type>
struct Sourced {
  Type value{};
  Evidence source;
};

template <typename Type>
Sourced(Type, Evidence) -> Sourced<Type>;

template <typename Type>
using Fact = std::optional<Sourced<Type>>;

struct Gid {
  int index = 0;
  std::string address;
  bool is_v2 = false;
  std::string interface;

  bool is_routable() const { return !address.starts_with("fe80"); }
};

struct Port {
  std::string device;
  int number = 1;
  std::string model;
  std::string firmware;
  std::string pci;
  std::string interface;
  /// In lower case and with letters alone: "active", "down", "init", "armed"; "linkup", "polling",
  /// "disabled".
  Fact<std::string> state;
  std::string physical;
  /// "infiniband" or "ethernet".
  std::string layer;
  Fact<double> gigabits;
  Fact<int> manager_lid;
  Fact<std::vector<Gid>> gids;
  Fact<int> forced_traffic_class;

  std::string name() const { return device + ":" + std::to_string(number); }
  bool is_active() const { return state && state->value == "active"; }
  /// The first RoCE v2 entry that a router would carry, or null.
  const Gid* best_gid() const;

  /// Takes a field as sysfs, ibstat, ibstatus, ibv_devinfo or rdma names it.
  void set(std::string_view field, std::string_view value, const Evidence& source);
};

struct Interface {
  std::string name;
  Fact<std::string> state;
  Fact<int> mtu;
  std::optional<double> megabits;
  Fact<int> carrier_losses;
  std::vector<std::string> addresses;
  bool is_hardware = false;
};

/// By the port or interface that they belong to, and then by name.
using Counters = std::map<std::string, std::map<std::string, Sourced<std::uint64_t>>>;

struct PciDevice {
  enum class Kind : std::uint8_t { other, gpu, adapter, ethernet };

  std::string address;
  Kind kind = Kind::other;
  int vendor = 0;
  std::optional<int> numa;
  /// The host bridge, and then the bridges down to the device. Empty in a copy without links.
  std::vector<std::string> path;
  Fact<double> speed;
  Fact<double> width;
  std::optional<double> top_speed;
  std::optional<double> top_width;
  /// Whether ACS sends peer traffic up to the processor. Only root can read that.
  Fact<bool> redirects;
  Fact<std::string> iommu;
};

inline constexpr int nvidia = 0x10de;
inline constexpr int amd = 0x1002;

struct Gpu {
  std::string name;  ///< Such as "GPU0".
  std::string pci;
  std::string model;
  int vendor = 0;
  Evidence source;
  std::optional<double> memory_gib;
  /// Why it cannot be used.
  std::string trouble;
  std::optional<std::uint64_t> uncorrected_errors;
  bool repair_pending = false;
  bool repair_failed = false;
  std::optional<double> celsius;
  std::optional<double> slowdown_celsius;
  std::optional<double> watts;
  std::optional<double> watt_limit;
  std::optional<double> default_watt_limit;
  std::optional<std::vector<std::string>> throttles;
  std::optional<int> links_up;
  /// The links that lead to each other GPU, summed. It is all that nvidia-smi's matrix tells.
  std::optional<int> link_paths;
  std::optional<bool> fabric_ready;
};

/// A GPU, and the adapters nearest to it.
struct Affinity {
  std::string gpu;
  std::optional<int> numa;
  std::vector<std::string> adapters;
  /// In the words of nvidia-smi: PIX, PXB, PHB, NODE or SYS.
  std::string distance;
  Evidence source;

  /// Keeps the adapter if none is nearer.
  void consider(const std::string& adapter, const std::string& its_distance);
};

/// One table of perftest's.
struct Transfer {
  std::string device;
  Fact<double> gigabits;
  double largest_bytes = 0;
  Fact<double> typical_us;
  std::optional<double> p99_us;
};

/// What a tool said was wrong.
struct Complaint {
  enum class Tool : std::uint8_t { ibstat, sminfo, ibdiagnet, perftest };

  Tool tool;
  bool is_error = true;
  std::string words;
  Evidence source;
};

inline constexpr std::uint64_t unlimited = ~std::uint64_t{0};

struct Node {
  std::string host;
  bool is_live = false;
  result::Properties description;

  std::vector<Port> ports;
  std::vector<Interface> interfaces;
  Counters counters;
  std::vector<PciDevice> pci;
  std::vector<Gpu> gpus;
  std::vector<Affinity> affinities;

  Fact<std::uint64_t> locked_bytes;
  bool may_lock_anyway = false;
  Fact<std::uint64_t> descriptors;
  Fact<std::uint64_t> shared_memory_bytes;
  Fact<std::pair<int, int>> ephemeral_ports;
  Fact<bool> numa_balancing;
  /// Its major and minor version.
  std::pair<int, int> kernel;
  bool iommu_is_off = false;
  Fact<int> numa_nodes;
  std::optional<int> sockets;
  std::optional<double> uptime_seconds;
  std::optional<std::set<std::string>> modules;
  Fact<std::string> gpu_driver;
  /// Why NVML told nothing, and whether that is a fault of the node.
  std::string nvml_trouble;
  bool driver_is_broken = false;
  /// Whether this user may open a verbs device, and has the library for it.
  std::optional<bool> verbs_usable;
  std::optional<bool> verbs_installed;

  std::map<std::string, Sourced<std::string>> settings;

  // Only saved output has these.
  Evidence last_line;
  std::set<Complaint::Tool> tools;
  std::vector<Complaint> complaints;
  std::vector<Transfer> transfers;
  Fact<std::vector<std::string>> gpus_without_peer_access;

  /// Empty if it is not set.
  std::string setting(const std::string& name) const;
  /// Null if there is none.
  const PciDevice* device_at(const std::string& address) const;
};

}  // namespace tutti::doctor
