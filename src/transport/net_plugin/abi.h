#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "plugin/logger.h"

/// The layout of ncclNetPlugin_v6 to _v11. tests/net_plugin/abi_check.cpp compares it with NCCL's headers.
namespace tutti::net_plugin::abi {

/// An ncclResult_t.
using Result = int;

/// What a listener tells the end that is to connect. That end's plugin may keep its progress in it.
struct alignas(16) Handle {
  std::array<std::byte, 128> bytes;
};

/// A bit of Properties::memories, and a kind of memory to register.
inline constexpr int host_memory = 1;
/// Properties::offload of a device that needs no code on the GPU.
inline constexpr int no_offload = 0;
/// What one connection must be able to have under way. It is more in the later versions.
inline constexpr int most_requests = 8;

/// Stands for a field that a version lacks. Its number keeps it from needing an address of its own.
template <int number>
struct Absent {};

template <bool has, typename Field, int number>
using Optional = std::conditional_t<has, Field, Absent<number>>;

struct Fusion {
  int count;
  std::array<int, 4> devices;
};

template <int version>
struct Properties {
  char* name;
  char* pci_path;
  std::uint64_t guid;
  int memories;
  [[no_unique_address]] Optional<version >= 8, int, 0> registers_globally;
  [[no_unique_address]] Optional<version >= 9, int, 1> forces_flush;
  int megabits;
  int port;
  float microseconds;
  int most_connections;
  int most_grouped_receives;
  [[no_unique_address]] Optional<version >= 7, int, 2> offload;
  [[no_unique_address]] Optional<version >= 7, int, 3> offload_version;
  [[no_unique_address]] Optional<version >= 9, Fusion, 4> fusion;
  [[no_unique_address]] Optional<version >= 9, std::size_t, 5> largest_message;
  [[no_unique_address]] Optional<version >= 9, std::size_t, 6> largest_collective;
  [[no_unique_address]] Optional<version >= 11, int, 7> most_grouped_requests;
};

struct Configuration {
  /// -1 for unset.
  int traffic_class;
};

/// These two are only ever passed by address, and never made.
struct Offload;
struct Attributes;

using Profiler = Result (*)(void** event, int kind, void* parent, std::int64_t plugin, void* details);

/// The functions that have changed, each version by its differences from the one before.
template <int version>
struct Forms : Forms<version - 1> {};

template <>
struct Forms<6> {
  using Size = int;
  using Init = Result(plugin::Logger);
  using Listen = Result(int device, void* handle, void** listener);
  using Connect = Result(int device, void* handle, void** sender);
  using Accept = Result(void* listener, void** receiver);
  using Register = Result(void* connection, void* data, int bytes, int memory, void** registration);
  using Send = Result(void* sender, void* data, int bytes, int tag, void* registration, void** request);
  using Receive = Result(void* receiver, int count, void** data, int* bytes, int* tags, void** registrations,
                         void** request);
};

template <>
struct Forms<7> : Forms<6> {
  using Connect = Result(int device, void* handle, void** sender, Offload**);
  using Accept = Result(void* listener, void** receiver, Offload**);
};

template <>
struct Forms<8> : Forms<7> {
  using Register = Result(void* connection, void* data, std::size_t bytes, int memory, void** registration);
};

template <>
struct Forms<9> : Forms<8> {
  using Size = std::size_t;
  using Send = Result(void* sender, void* data, Size bytes, int tag, void* registration, void** request);
  using Receive = Result(void* receiver, int count, void** data, Size* bytes, int* tags, void** registrations,
                         void** request);
};

template <>
struct Forms<10> : Forms<9> {
  using Init = Result(plugin::Logger, Profiler);
  using Connect = Result(int device, Configuration*, void* handle, void** sender, Offload**);
  using Send = Result(void* sender, void* data, Size bytes, int tag, void* registration, void* event,
                      void** request);
  using Receive = Result(void* receiver, int count, void** data, Size* bytes, int* tags, void** registrations,
                         void** events, void** request);
};

template <>
struct Forms<11> : Forms<10> {
  using Init = Result(void** context, std::uint64_t communicator, Configuration*, plugin::Logger, Profiler);
  using Listen = Result(void* context, int device, void* handle, void** listener);
  using Connect = Result(void* context, int device, void* handle, void** sender, Offload**);
};

template <int version>
struct Table {
  const char* name;
  typename Forms<version>::Init* init;
  Result (*count_devices)(int* count);
  Result (*get_properties)(int device, Properties<version>*);
  typename Forms<version>::Listen* listen;
  typename Forms<version>::Connect* connect;
  typename Forms<version>::Accept* accept;
  typename Forms<version>::Register* register_memory;
  Result (*register_dma_buffer)(void* connection, void* data, std::size_t bytes, int memory,
                                std::uint64_t offset, int descriptor, void** registration);
  Result (*deregister_memory)(void* connection, void* registration);
  typename Forms<version>::Send* send;
  typename Forms<version>::Receive* receive;
  Result (*flush)(void* receiver, int count, void** data, int* bytes, void** registrations, void** request);
  Result (*test)(void* request, int* done, int* bytes);
  Result (*close_sender)(void* sender);
  Result (*close_receiver)(void* receiver);
  Result (*close_listener)(void* listener);
  [[no_unique_address]] Optional<version >= 7, Result (*)(void*, void*, void**), 0> copy_registration;
  [[no_unique_address]] Optional<version >= 7, Result (*)(void*, int, void*), 1> consume_receive;
  [[no_unique_address]] Optional<version >= 9, Result (*)(int*, Fusion*), 2> fuse_devices;
  [[no_unique_address]] Optional<version >= 11, Result (*)(void* context), 3> finalize;
  [[no_unique_address]] Optional<version >= 11, Result (*)(void* context, Attributes*), 4> set_attributes;
};

}  // namespace tutti::net_plugin::abi
