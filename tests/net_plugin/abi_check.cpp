// Compiles only if net_plugin/abi.h has the layouts written here, and with TUTTI_NCCL_SOURCE, only if it
// agrees in every field with the headers that NCCL publishes for plugins.

#include <cstddef>
#include <type_traits>

#ifdef TUTTI_HAS_NCCL_SOURCE
#include <nccl/net.h>
#endif

#include "net_plugin/abi.h"

namespace {

namespace abi = tutti::net_plugin::abi;

template <int version>
constexpr bool has_layout(std::size_t table, std::size_t properties, std::size_t speed) {
  using Table = abi::Table<version>;
  using Properties = abi::Properties<version>;
  return sizeof(Table) == table && offsetof(Table, listen) == 32 && offsetof(Table, send) == 80 &&
         offsetof(Table, test) == 104 && offsetof(Table, close_listener) == 128 &&
         sizeof(Properties) == properties && offsetof(Properties, memories) == 24 &&
         offsetof(Properties, megabits) == speed;
}
static_assert(has_layout<6>(136, 48, 28) && has_layout<7>(152, 56, 28) && has_layout<8>(152, 64, 32));
static_assert(has_layout<9>(160, 104, 36) && has_layout<10>(160, 104, 36) && has_layout<11>(176, 112, 36));
static_assert(offsetof(abi::Table<11>, finalize) == 160 &&
              offsetof(abi::Properties<9>, largest_message) == 88);

#ifdef TUTTI_HAS_NCCL_SOURCE

/// A type as the processor sees it. The names of structures and enumerations are gone.
template <typename Type>
struct Bare {
  static auto choose() {
    if constexpr (std::is_enum_v<Type>) {
      return std::type_identity<std::make_signed_t<Type>>();
    } else if constexpr (std::is_class_v<Type>) {
      return std::type_identity<std::byte[sizeof(Type)]>();
    } else {
      return std::type_identity<Type>();
    }
  }
  using Is = typename decltype(choose())::type;
};
template <typename Type>
struct Bare<Type*> {
  using Is = typename Bare<Type>::Is*;
};
template <typename Result, typename... Arguments>
struct Bare<Result(Arguments...)> {
  using Is = typename Bare<Result>::Is(typename Bare<Arguments>::Is...);
};
template <typename Result, typename... Arguments>
struct Bare<Result(Arguments..., ...)> {
  using Is = typename Bare<Result>::Is(typename Bare<Arguments>::Is..., ...);
};
template <>
struct Bare<abi::Offload> : Bare<ncclNetDeviceHandle_t> {};
template <>
struct Bare<abi::Attributes> : Bare<ncclNetAttr_v11_t> {};

template <typename Ours, typename Theirs>
constexpr bool alike = std::is_same_v<typename Bare<Ours>::Is, typename Bare<Theirs>::Is>;

#define TUTTI_FIELD(since, ours, theirs)                                           \
  if constexpr (version >= (since)) {                                              \
    static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs), #theirs);      \
    static_assert(alike<decltype(Ours::ours), decltype(Theirs::theirs)>, #theirs); \
  }

template <int version, typename Theirs>
constexpr bool has_our_properties() {
  using Ours = abi::Properties<version>;
  TUTTI_FIELD(6, name, name)
  TUTTI_FIELD(6, pci_path, pciPath)
  TUTTI_FIELD(6, guid, guid)
  TUTTI_FIELD(6, memories, ptrSupport)
  TUTTI_FIELD(8, registers_globally, regIsGlobal)
  TUTTI_FIELD(9, forces_flush, forceFlush)
  TUTTI_FIELD(6, megabits, speed)
  TUTTI_FIELD(6, port, port)
  TUTTI_FIELD(6, microseconds, latency)
  TUTTI_FIELD(6, most_connections, maxComms)
  TUTTI_FIELD(6, most_grouped_receives, maxRecvs)
  TUTTI_FIELD(7, offload, netDeviceType)
  TUTTI_FIELD(7, offload_version, netDeviceVersion)
  TUTTI_FIELD(9, fusion, vProps)
  TUTTI_FIELD(9, largest_message, maxP2pBytes)
  TUTTI_FIELD(9, largest_collective, maxCollBytes)
  TUTTI_FIELD(11, most_grouped_requests, maxMultiRequestSize)
  return alike<Ours, Theirs>;
}

template <int version, typename Theirs>
constexpr bool is_our_table() {
  using Ours = abi::Table<version>;
  TUTTI_FIELD(6, name, name)
  TUTTI_FIELD(6, init, init)
  TUTTI_FIELD(6, count_devices, devices)
  TUTTI_FIELD(6, get_properties, getProperties)
  TUTTI_FIELD(6, listen, listen)
  TUTTI_FIELD(6, connect, connect)
  TUTTI_FIELD(6, accept, accept)
  TUTTI_FIELD(6, register_memory, regMr)
  TUTTI_FIELD(6, register_dma_buffer, regMrDmaBuf)
  TUTTI_FIELD(6, deregister_memory, deregMr)
  TUTTI_FIELD(6, send, isend)
  TUTTI_FIELD(6, receive, irecv)
  TUTTI_FIELD(6, flush, iflush)
  TUTTI_FIELD(6, test, test)
  TUTTI_FIELD(6, close_sender, closeSend)
  TUTTI_FIELD(6, close_receiver, closeRecv)
  TUTTI_FIELD(6, close_listener, closeListen)
  TUTTI_FIELD(7, copy_registration, getDeviceMr)
  TUTTI_FIELD(7, consume_receive, irecvConsumed)
  TUTTI_FIELD(9, fuse_devices, makeVDevice)
  TUTTI_FIELD(11, finalize, finalize)
  TUTTI_FIELD(11, set_attributes, setNetAttr)
  return alike<Ours, Theirs>;
}

static_assert(has_our_properties<6, ncclNetProperties_v6_t>() && is_our_table<6, ncclNet_v6_t>());
static_assert(has_our_properties<7, ncclNetProperties_v7_t>() && is_our_table<7, ncclNet_v7_t>());
static_assert(has_our_properties<8, ncclNetProperties_v8_t>() && is_our_table<8, ncclNet_v8_t>());
static_assert(has_our_properties<9, ncclNetProperties_v9_t>() && is_our_table<9, ncclNet_v9_t>());
static_assert(has_our_properties<10, ncclNetProperties_v10_t>() && is_our_table<10, ncclNet_v10_t>());
static_assert(has_our_properties<11, ncclNetProperties_v11_t>() && is_our_table<11, ncclNet_v11_t>());

static_assert(sizeof(abi::Handle) == NCCL_NET_HANDLE_MAXSIZE);
static_assert(abi::host_memory == NCCL_PTR_HOST);
static_assert(abi::no_offload == NCCL_NET_DEVICE_HOST);
static_assert(abi::most_requests <= NCCL_NET_MAX_REQUESTS);
static_assert(
    alike<decltype(abi::Configuration::traffic_class), decltype(ncclNetCommConfig_t::trafficClass)>);

#endif

}  // namespace
