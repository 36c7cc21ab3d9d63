#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/types.h"
#include "plugin/logger.h"

/// The tuner and profiler interfaces of NCCL 2.28. Its enumerations are ints here, and a result of 0 is
/// success. tests/system/plugin_facts.cpp holds these declarations against NCCL's.
namespace tutti::plugin::abi {

/// NCCL's numbers and names for our collectives.
constexpr int function_of(Collective collective) {
  return std::array{4, 1, 3, 0, 2, 10, 9, 8, 6, 7}[static_cast<std::size_t>(collective)];
}
constexpr const char* function_name(Collective collective) {
  return std::array{
      "AllReduce", "Reduce",  "ReduceScatter", "Broadcast", "AllGather",
      "Gather",    "Scatter", "AlltoAll",      "Send",      "Recv"}[static_cast<std::size_t>(collective)];
}

inline constexpr int algorithms = 7;
inline constexpr int tree = 0;
inline constexpr int ring = 1;
inline constexpr int pat = 6;
inline constexpr int protocols = 3;
inline constexpr int simple = 2;

// ---- Tuners ----

/// Microseconds. Plugins are handed the address of the first, although as a float**.
using CostTable = std::array<std::array<float, protocols>, algorithms>;
inline constexpr float unavailable = -1;

struct NvlinkDomains {
  int count;
  int least_ranks;
  int most_ranks;
};

/// The latencies and bandwidths of NCCL's own cost model, which a tuner may change.
struct TunerConstants {
  std::array<double, 144> figures;
};

struct TunerV2 {
  const char* name;
  int (*open)(std::size_t ranks, std::size_t nodes, Logger logger, void** context);
  int (*choose)(void* context, int function, std::size_t bytes, int has_collnet, int has_nvls, int grouped,
                int* algorithm, int* protocol, int* channels);
  int (*close)(void* context);
};

struct TunerV3 {
  const char* name;
  int (*open)(std::size_t ranks, std::size_t nodes, Logger logger, void** context);
  int (*choose)(void* context, int function, std::size_t bytes, int grouped, float** costs, int rows,
                int columns, int* channels);
  int (*close)(void* context);
};

struct TunerV4 {
  const char* name;
  int (*open)(std::size_t ranks, std::size_t nodes, Logger logger, void** context);
  int (*choose)(void* context, int function, std::size_t bytes, int grouped, float** costs, int rows,
                int columns, int registered, int* channels);
  int (*close)(void* context);
};

struct TunerV5 {
  const char* name;
  int (*open)(void** context, std::uint64_t id, std::size_t ranks, std::size_t nodes, Logger logger,
              NvlinkDomains* domains, TunerConstants* constants);
  decltype(TunerV4::choose) choose;
  int (*close)(void* context);
};

// ---- Profilers ----

/// The kinds of event that Tutti has, which are also bits of the mask by which a plugin asks for them.
inline constexpr int group_event = 1 << 0;
inline constexpr int collective_event = 1 << 1;
inline constexpr int message_event = 1 << 2;
inline constexpr int kernel_event = 1 << 6;
inline constexpr int group_api_event = 1 << 8;
inline constexpr int collective_api_event = 1 << 9;
inline constexpr int message_api_event = 1 << 10;
/// Those that it lacks. Asking for one asks for its ancestors too.
inline constexpr int proxy_events = 1 << 3 | 1 << 4 | 1 << 7;
inline constexpr int launch_event = 1 << 11;

inline constexpr int kernel_stopped = 22;
inline constexpr int group_opened = 23;
inline constexpr int group_closing = 24;

struct CollectiveV1 {
  const char* name;
  std::uint64_t id;
  std::uint64_t number;
  std::uint8_t function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  std::uint8_t type;
  std::uint32_t op;
  std::size_t traffic;
  std::uint8_t channels;
  std::uint8_t warps;
  std::uint8_t algorithm;
  std::uint8_t protocol;
  int is_collnet;
  int is_nvls;
};

struct CollectiveV2 {
  const char* name;
  std::uint64_t id;
  std::uint64_t number;
  const char* function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  const char* type;
  std::size_t traffic;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

struct CollectiveV3 {
  const char* name;
  std::uint64_t id;
  std::uint64_t number;
  const char* function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  const char* type;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

/// Version 4 ends before `group`, here and in MessageV5.
struct CollectiveV5 {
  std::uint64_t number;
  const char* function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  const char* type;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
  void* group;
};

struct MessageV1 {
  const char* name;
  std::uint64_t id;
  std::uint8_t function;
  void* buffer;
  std::uint8_t type;
  std::size_t count;
  int peer;
};

/// Also version 3's.
struct MessageV2 {
  const char* name;
  std::uint64_t id;
  const char* function;
  void* buffer;
  const char* type;
  std::size_t count;
  int peer;
};

struct MessageV5 {
  const char* function;
  void* buffer;
  const char* type;
  std::size_t count;
  int peer;
  std::uint8_t channels;
  void* group;
};

/// Version 3 ends before `began`.
struct Kernel {
  std::uint8_t channel;
  std::uint64_t began;
};

struct GroupApi {
  bool is_captured;
  int depth;
};

struct CollectiveApi {
  const char* function;
  std::size_t count;
  const char* type;
  int root;
  void* stream;
  bool is_captured;
};

struct MessageApi {
  const char* function;
  std::size_t count;
  const char* type;
  void* stream;
  bool is_captured;
};

/// Describes an event, in any version.
struct Event {
  union {
    std::uint64_t kind;
    /// Before version 5.
    std::uint8_t short_kind;
  };
  void* parent;
  int rank;
  union {
    /// It is the largest, so it clears the others.
    CollectiveV2 collective_v2;
    CollectiveV1 collective_v1;
    CollectiveV3 collective_v3;
    CollectiveV5 collective;
    MessageV1 message_v1;
    MessageV2 message_v2;
    MessageV5 message;
    Kernel kernel;
    GroupApi group_api;
    CollectiveApi collective_api;
    MessageApi message_api;
  };
};

/// Only the first function differs between versions. `record` takes the time at which a kernel stopped.
template <typename Open>
struct ProfilerTable {
  const char* name;
  Open* open;
  int (*start)(void* context, void** handle, Event* event);
  int (*stop)(void* handle);
  int (*record)(void* handle, int state, std::uint64_t* detail);
  int (*close)(void* context);
};

/// Also versions 2 and 3.
using ProfilerV1 = ProfilerTable<int(void** context, int* mask)>;
using ProfilerV4 = ProfilerTable<int(void** context, int* mask, const char* name, std::uint64_t id, int nodes,
                                     int ranks, int rank, Logger logger)>;
using ProfilerV5 = ProfilerTable<int(void** context, std::uint64_t id, int* mask, const char* name, int nodes,
                                     int ranks, int rank, Logger logger)>;

}  // namespace tutti::plugin::abi
