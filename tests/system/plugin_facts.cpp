// The layouts, values and prototypes of NCCL 2.28's tuner and profiler interfaces on a 64-bit machine. No
// package has NCCL's headers for them, so each fact is written out: ours always must agree with it, and with
// TUTTI_NCCL_SOURCE NCCL's must too. It has only to compile.

#include <cstddef>
#include <type_traits>

#include "plugin/abi.h"

#ifdef TUTTI_HAS_NCCL_SOURCE
#include <sys/types.h>
// Its plugin headers rely on what comes before them.
#include <tutti/compat/nccl.h>
// clang-format off
#include <nccl_common.h>
#include <nccl_profiler.h>
#include <nccl_tuner.h>
// clang-format on
#define TUTTI_THEIRS(...) static_assert(__VA_ARGS__)
#else
#define TUTTI_THEIRS(...) static_assert(true)
#endif

namespace {

using namespace tutti::plugin::abi;
using tutti::Collective;

/// A type as the calling convention sees it: enumerations are ints, and what a pointer points to is checked
/// by itself.
template <typename Type>
struct Plain {
  using Is =
      std::conditional_t<std::is_enum_v<Type>, int, std::conditional_t<std::is_pointer_v<Type>, void*, Type>>;
};
template <typename Result, typename... Arguments>
struct Plain<Result (*)(Arguments...)> {
  using Is = typename Plain<Result>::Is (*)(typename Plain<Arguments>::Is...);
};
template <typename One, typename Other>
constexpr bool are_alike = std::is_same_v<typename Plain<One>::Is, typename Plain<Other>::Is>;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TUTTI_TYPE_OF(Type, field) decltype(static_cast<Type*>(nullptr)->field)
#define TUTTI_VALUE(value, ours, theirs) \
  static_assert((ours) == (value));      \
  TUTTI_THEIRS((theirs) == (value))
#define TUTTI_FIELD(offset, Type, Ours, ours, Theirs, theirs)          \
  TUTTI_VALUE(offset, offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  static_assert(are_alike<TUTTI_TYPE_OF(Ours, ours), Type>);           \
  TUTTI_THEIRS(are_alike<TUTTI_TYPE_OF(Theirs, theirs), Type>)
#define TUTTI_EVENT(version, offset, Type, ours, theirs) \
  TUTTI_FIELD(offset, Type, Event, ours, ncclProfilerEventDescr_v##version##_t, theirs)

using Pointer = void*;
using Byte = std::uint8_t;
using Size = std::size_t;
using Logger = tutti::plugin::Logger;
template <typename... Arguments>
using Function = int (*)(Arguments...);

TUTTI_VALUE(0, function_of(Collective::broadcast), ncclFuncBroadcast);
TUTTI_VALUE(1, function_of(Collective::reduce), ncclFuncReduce);
TUTTI_VALUE(2, function_of(Collective::all_gather), ncclFuncAllGather);
TUTTI_VALUE(3, function_of(Collective::reduce_scatter), ncclFuncReduceScatter);
TUTTI_VALUE(4, function_of(Collective::all_reduce), ncclFuncAllReduce);
TUTTI_VALUE(6, function_of(Collective::send), ncclFuncSend);
TUTTI_VALUE(7, function_of(Collective::receive), ncclFuncRecv);
TUTTI_VALUE(8, function_of(Collective::all_to_all), ncclFuncAlltoAll);
TUTTI_VALUE(9, function_of(Collective::scatter), ncclFuncScatter);
TUTTI_VALUE(10, function_of(Collective::gather), ncclFuncGather);
TUTTI_VALUE(7, algorithms, NCCL_NUM_ALGORITHMS);
TUTTI_VALUE(0, tree, NCCL_ALGO_TREE);
TUTTI_VALUE(1, ring, NCCL_ALGO_RING);
TUTTI_VALUE(6, pat, NCCL_ALGO_PAT);
TUTTI_VALUE(3, protocols, NCCL_NUM_PROTOCOLS);
TUTTI_VALUE(2, simple, NCCL_PROTO_SIMPLE);

// ---- Tuners ----

TUTTI_VALUE(-1, unavailable, NCCL_ALGO_PROTO_IGNORE);
TUTTI_VALUE(1152, sizeof(TunerConstants), sizeof(ncclTunerConstants_v5_t));
TUTTI_VALUE(12, sizeof(NvlinkDomains), sizeof(ncclNvlDomainInfo_v5_t));
TUTTI_FIELD(4, int, NvlinkDomains, least_ranks, ncclNvlDomainInfo_v5_t, minRanksPerNvlDomain);
TUTTI_FIELD(8, int, NvlinkDomains, most_ranks, ncclNvlDomainInfo_v5_t, maxRanksPerNvlDomain);

#define TUTTI_TUNER(version, Open, Choose, their_close)                                    \
  TUTTI_VALUE(32, sizeof(TunerV##version), sizeof(ncclTuner_v##version##_t));              \
  TUTTI_FIELD(8, Open, TunerV##version, open, ncclTuner_v##version##_t, init);             \
  TUTTI_FIELD(16, Choose, TunerV##version, choose, ncclTuner_v##version##_t, getCollInfo); \
  TUTTI_FIELD(24, Function<Pointer>, TunerV##version, close, ncclTuner_v##version##_t, their_close)

using OpenTuner = Function<Size, Size, Logger, Pointer>;
using OpenTunerV5 = Function<Pointer, std::uint64_t, Size, Size, Logger, Pointer, Pointer>;
using ChooseV2 = Function<Pointer, int, Size, int, int, int, Pointer, Pointer, Pointer>;
using ChooseV3 = Function<Pointer, int, Size, int, Pointer, int, int, Pointer>;
using ChooseV4 = Function<Pointer, int, Size, int, Pointer, int, int, int, Pointer>;
TUTTI_TUNER(2, OpenTuner, ChooseV2, destroy);
TUTTI_TUNER(3, OpenTuner, ChooseV3, destroy);
TUTTI_TUNER(4, OpenTuner, ChooseV4, destroy);
TUTTI_TUNER(5, OpenTunerV5, ChooseV4, finalize);

// ---- Profilers ----

TUTTI_VALUE(0x1, group_event, ncclProfileGroup);
TUTTI_VALUE(0x2, collective_event, ncclProfileColl);
TUTTI_VALUE(0x4, message_event, ncclProfileP2p);
TUTTI_VALUE(0x40, kernel_event, ncclProfileKernelCh);
TUTTI_VALUE(0x98, proxy_events, ncclProfileProxyOp | ncclProfileProxyStep | ncclProfileNetPlugin);
TUTTI_VALUE(0x100, group_api_event, ncclProfileGroupApi);
TUTTI_VALUE(0x200, collective_api_event, ncclProfileCollApi);
TUTTI_VALUE(0x400, message_api_event, ncclProfileP2pApi);
TUTTI_VALUE(0x800, launch_event, ncclProfileKernelLaunch);
TUTTI_VALUE(22, kernel_stopped, ncclProfilerKernelChStop);
TUTTI_VALUE(23, group_opened, ncclProfilerGroupStartApiStop);
TUTTI_VALUE(24, group_closing, ncclProfilerGroupEndApiStart);
TUTTI_VALUE(8, sizeof(std::uint64_t), sizeof(ncclProfilerEventStateArgs_v4_t));
TUTTI_VALUE(8, sizeof(std::uint64_t), sizeof(ncclProfilerEventStateArgs_v5_t));

using Start = Function<Pointer, Pointer, Pointer>;
using RecordState = Function<Pointer, int, Pointer>;
#define TUTTI_PROFILER(version, Ours, Open, Kind, our_kind)                                  \
  TUTTI_VALUE(48, sizeof(Ours), sizeof(ncclProfiler_v##version##_t));                        \
  TUTTI_FIELD(8, Open, Ours, open, ncclProfiler_v##version##_t, init);                       \
  TUTTI_FIELD(16, Start, Ours, start, ncclProfiler_v##version##_t, startEvent);              \
  TUTTI_FIELD(24, Function<Pointer>, Ours, stop, ncclProfiler_v##version##_t, stopEvent);    \
  TUTTI_FIELD(32, RecordState, Ours, record, ncclProfiler_v##version##_t, recordEventState); \
  TUTTI_FIELD(40, Function<Pointer>, Ours, close, ncclProfiler_v##version##_t, finalize);    \
  TUTTI_THEIRS(sizeof(Event) >= sizeof(ncclProfilerEventDescr_v##version##_t));              \
  TUTTI_EVENT(version, 0, Kind, our_kind, type);                                             \
  TUTTI_EVENT(version, 8, Pointer, parent, parentObj);                                       \
  TUTTI_EVENT(version, 16, int, rank, rank)

using OpenProfiler = Function<Pointer, Pointer>;
using OpenProfilerV4 = Function<Pointer, Pointer, Pointer, std::uint64_t, int, int, int, Logger>;
using OpenProfilerV5 = Function<Pointer, std::uint64_t, Pointer, Pointer, int, int, int, Logger>;
TUTTI_PROFILER(1, ProfilerV1, OpenProfiler, Byte, short_kind);
TUTTI_PROFILER(2, ProfilerV1, OpenProfiler, Byte, short_kind);
TUTTI_PROFILER(3, ProfilerV1, OpenProfiler, Byte, short_kind);
TUTTI_PROFILER(4, ProfilerV4, OpenProfilerV4, Byte, short_kind);
TUTTI_PROFILER(5, ProfilerV5, OpenProfilerV5, std::uint64_t, kind);

/// What all versions have, from `at` on.
#define TUTTI_COLLECTIVE(version, at, Name, ours)                        \
  TUTTI_EVENT(version, at, std::uint64_t, ours.number, coll.seqNumber);  \
  TUTTI_EVENT(version, (at) + 8, Name, ours.function, coll.func);        \
  TUTTI_EVENT(version, (at) + 16, Pointer, ours.send, coll.sendBuff);    \
  TUTTI_EVENT(version, (at) + 24, Pointer, ours.receive, coll.recvBuff); \
  TUTTI_EVENT(version, (at) + 32, Size, ours.count, coll.count);         \
  TUTTI_EVENT(version, (at) + 40, int, ours.root, coll.root);            \
  TUTTI_EVENT(version, (at) + (sizeof(Name) == 1 ? 44 : 48), Name, ours.type, coll.datatype)
#define TUTTI_METHOD(version, at, ours, their_channels)               \
  TUTTI_EVENT(version, at, Byte, ours.channels, coll.their_channels); \
  TUTTI_EVENT(version, (at) + 1, Byte, ours.warps, coll.nWarps);      \
  TUTTI_EVENT(version, (at) + 8, Pointer, ours.algorithm, coll.algo); \
  TUTTI_EVENT(version, (at) + 16, Pointer, ours.protocol, coll.proto)
#define TUTTI_MESSAGE(version, at, Name, ours)                    \
  TUTTI_EVENT(version, at, Name, ours.function, p2p.func);        \
  TUTTI_EVENT(version, (at) + 8, Pointer, ours.buffer, p2p.buff); \
  TUTTI_EVENT(version, (at) + 16, Name, ours.type, p2p.datatype); \
  TUTTI_EVENT(version, (at) + 24, Size, ours.count, p2p.count);   \
  TUTTI_EVENT(version, (at) + 32, int, ours.peer, p2p.peer)
#define TUTTI_NAMED(version, ours, theirs)                   \
  TUTTI_EVENT(version, 24, Pointer, ours.name, theirs.name); \
  TUTTI_EVENT(version, 32, std::uint64_t, ours.id, theirs.commHash)

TUTTI_NAMED(1, collective_v1, coll);
TUTTI_COLLECTIVE(1, 40, Byte, collective_v1);
TUTTI_EVENT(1, 104, Byte, collective_v1.channels, coll.nMaxChannels);
TUTTI_EVENT(1, 106, Byte, collective_v1.algorithm, coll.algo);
TUTTI_EVENT(1, 107, Byte, collective_v1.protocol, coll.proto);
TUTTI_NAMED(1, message_v1, p2p);
TUTTI_MESSAGE(1, 40, Byte, message_v1);

TUTTI_NAMED(2, collective_v2, coll);
TUTTI_COLLECTIVE(2, 40, Pointer, collective_v2);
TUTTI_METHOD(2, 104, collective_v2, nMaxChannels);
TUTTI_NAMED(2, message_v2, p2p);
TUTTI_MESSAGE(2, 40, Pointer, message_v2);

TUTTI_NAMED(3, collective_v3, coll);
TUTTI_COLLECTIVE(3, 40, Pointer, collective_v3);
TUTTI_METHOD(3, 96, collective_v3, nMaxChannels);
TUTTI_NAMED(3, message_v2, p2p);
TUTTI_MESSAGE(3, 40, Pointer, message_v2);
TUTTI_EVENT(3, 24, Byte, kernel.channel, kernelCh.channelId);

#define TUTTI_SINCE_4(version)                                        \
  TUTTI_COLLECTIVE(version, 24, Pointer, collective);                 \
  TUTTI_METHOD(version, 80, collective, nChannels);                   \
  TUTTI_MESSAGE(version, 24, Pointer, message);                       \
  TUTTI_EVENT(version, 60, Byte, message.channels, p2p.nChannels);    \
  TUTTI_EVENT(version, 24, Byte, kernel.channel, kernelCh.channelId); \
  TUTTI_EVENT(version, 32, std::uint64_t, kernel.began, kernelCh.pTimer)
TUTTI_SINCE_4(4);
TUTTI_SINCE_4(5);

TUTTI_EVENT(5, 104, Pointer, collective.group, coll.parentGroup);
TUTTI_EVENT(5, 64, Pointer, message.group, p2p.parentGroup);
TUTTI_EVENT(5, 24, bool, group_api.is_captured, groupApi.graphCaptured);
TUTTI_EVENT(5, 28, int, group_api.depth, groupApi.groupDepth);
TUTTI_EVENT(5, 24, Pointer, collective_api.function, collApi.func);
TUTTI_EVENT(5, 32, Size, collective_api.count, collApi.count);
TUTTI_EVENT(5, 40, Pointer, collective_api.type, collApi.datatype);
TUTTI_EVENT(5, 48, int, collective_api.root, collApi.root);
TUTTI_EVENT(5, 56, Pointer, collective_api.stream, collApi.stream);
TUTTI_EVENT(5, 64, bool, collective_api.is_captured, collApi.graphCaptured);
TUTTI_EVENT(5, 24, Pointer, message_api.function, p2pApi.func);
TUTTI_EVENT(5, 32, Size, message_api.count, p2pApi.count);
TUTTI_EVENT(5, 40, Pointer, message_api.type, p2pApi.datatype);
TUTTI_EVENT(5, 48, Pointer, message_api.stream, p2pApi.stream);
TUTTI_EVENT(5, 56, bool, message_api.is_captured, p2pApi.graphCaptured);

// NOLINTEND(bugprone-macro-parentheses)

}  // namespace
