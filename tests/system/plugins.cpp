// A tuner and a profiler, in every version. Each library that is linked from this exports one version.
//
//   TUTTI_TEST_ADVICE      tree, ring, mixed (by the size), blocks (a number), none, fail or refuse (to
//   start) TUTTI_TEST_PLUGIN_LOG  a file that gets a line for all that they are told
//
// The profiler ends the process if its events break the rules of the interface.

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>

#include "plugin/abi.h"

namespace {

using namespace tutti::plugin::abi;
using tutti::plugin::Logger;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct Log {
  template <typename... Words>
  void operator()(const Words&... words) const {
    if (path.empty()) return;
    std::ostringstream line;
    ((line << words << ' '), ...);
    std::ofstream(path, std::ios::app) << line.str() + '\n';
  }

  std::string path = setting("TUTTI_TEST_PLUGIN_LOG");
};

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "test plugin: %s\n", rule);
  std::abort();
}

// ---- The tuner ----

struct Tuner {
  std::string advice = setting("TUTTI_TEST_ADVICE");
  Log log;

  /// -1 for none.
  int algorithm_for(int function, std::size_t bytes, int* channels) const {
    log("asked", function, bytes);
    *channels = std::atoi(advice.c_str());
    if (advice != "mixed") return advice == "tree" ? tree : advice == "ring" ? ring : -1;
    const std::size_t draw = (bytes + function) * 0x9e3779b97f4a7c15 >> 40;
    // Among them are more channels than there can be, and an algorithm that Tutti lacks.
    *channels = std::array{0, 1, 3, 1000, -5}[draw / 5 % 5];
    return std::array{tree, ring, tree, ring, 4}[draw % 5];
  }
};

int open_tuner(std::size_t ranks, std::size_t nodes, Logger logger, void** context) {
  if (setting("TUTTI_TEST_ADVICE") == "refuse") {
    logger(2, 1, __FILE__, __LINE__, "no table for %zu ranks", ranks);
    return 2;
  }
  auto* tuner = new Tuner;
  tuner->log("tuner", ranks, nodes);
  logger(3, 0x40, __FILE__, __LINE__, "tuning %zu ranks", ranks);
  *context = tuner;
  return 0;
}

int open_tuner_v5(void** context, std::uint64_t, std::size_t ranks, std::size_t nodes, Logger logger,
                  NvlinkDomains* domains, TunerConstants* constants) {
  require(domains->least_ranks >= 1 && domains->most_ranks * nodes >= ranks, "the domains hold all ranks");
  constants->figures.back() = 1;
  return open_tuner(ranks, nodes, logger, context);
}

int choose_v2(void* context, int function, std::size_t bytes, int, int, int, int* algorithm, int* protocol,
              int* channels) {
  const Tuner& tuner = *static_cast<Tuner*>(context);
  *algorithm = tuner.algorithm_for(function, bytes, channels);
  *protocol = static_cast<int>(bytes % protocols);
  return tuner.advice == "fail" ? 3 : 0;
}

int choose_v3(void* context, int function, std::size_t bytes, int, float** costs, int rows, int columns,
              int* channels) {
  require(rows == algorithms && columns == protocols, "the table has NCCL's size");
  int algorithm = 0;
  int protocol = 0;
  const int result = choose_v2(context, function, bytes, 0, 0, 1, &algorithm, &protocol, channels);
  // Even where it is not on offer.
  if (algorithm >= 0) reinterpret_cast<float*>(costs)[algorithm * columns + protocol] = 0;
  return result;
}

int choose_v4(void* context, int function, std::size_t bytes, int grouped, float** costs, int rows,
              int columns, int, int* channels) {
  return choose_v3(context, function, bytes, grouped, costs, rows, columns, channels);
}

int close_tuner(void* context) {
  static_cast<Tuner*>(context)->log("tuner closed");
  delete static_cast<Tuner*>(context);
  return 0;
}

// ---- The profiler ----

struct Profiler;

struct Handle {
  Profiler* profiler;
  int kind;
  std::uint64_t began = 0;
  std::uint64_t ended = 0;
  bool is_open = true;
};

struct Profiler {
  int version;
  Log log;
  std::mutex mutex;
  std::deque<Handle> handles;
};

template <int version>
int open_profiler(void** context, int* mask) {
  // Like NCCL's example, it says only once what it wants. The other kinds are the ancestors of these.
  static std::once_flag once;
  std::call_once(once, [&] { *mask = version < 3 ? collective_event | message_event : kernel_event; });
  *context = new Profiler{version};
  return 0;
}

int open_profiler_v4(void** context, int* mask, const char* name, std::uint64_t id, int nodes, int ranks,
                     int rank, Logger) {
  if (setting("TUTTI_TEST_ADVICE") == "refuse") return 3;
  open_profiler<4>(context, mask);
  static_cast<Profiler*>(*context)->log("profiler", rank, ranks, nodes, id, name);
  return 0;
}

int open_profiler_v5(void** context, std::uint64_t id, int* mask, const char* name, int nodes, int ranks,
                     int rank, Logger logger) {
  const int result = open_profiler_v4(context, mask, name, id, nodes, ranks, rank, logger);
  if (result == 0) static_cast<Profiler*>(*context)->version = 5;
  return result;
}

void describe(const Profiler& profiler, int kind, const Event& event) {
  const auto collective = [&](const auto& call) {
    profiler.log("call", event.rank, call.function, call.count, call.type, call.root);
    profiler.log("algorithm", event.rank, call.algorithm);
  };
  const auto message = [&](const auto& call) {
    profiler.log("call", event.rank, call.function, call.count, call.type, call.peer);
  };
  if (profiler.version == 1 && kind == collective_event) {
    const CollectiveV1& call = event.collective_v1;
    profiler.log("call", event.rank, +call.function, call.count, +call.type, call.root);
  } else if (profiler.version == 1) {
    const MessageV1& call = event.message_v1;
    profiler.log("call", event.rank, +call.function, call.count, +call.type, call.peer);
  } else if (kind == message_event) {
    profiler.version < 4 ? message(event.message_v2) : message(event.message);
  } else if (profiler.version < 4) {
    profiler.version == 2 ? collective(event.collective_v2) : collective(event.collective_v3);
  } else {
    collective(event.collective);
  }
}

int start_event(void* context, void** handle, Event* event) {
  Profiler& profiler = *static_cast<Profiler*>(context);
  const std::lock_guard lock(profiler.mutex);
  const int kind = profiler.version < 5 ? event->short_kind : static_cast<int>(event->kind);
  const int parent = event->parent != nullptr ? static_cast<Handle*>(event->parent)->kind : 0;
  if (kind == collective_event || kind == message_event) {
    const int api = kind == collective_event ? collective_api_event : message_api_event;
    require(parent == (profiler.version < 5 ? group_event : api), "a call has its parent");
    describe(profiler, kind, *event);
  } else if (kind == kernel_event) {
    require(parent == collective_event || parent == message_event, "a kernel belongs to a call");
  } else if (kind == collective_api_event || kind == message_api_event) {
    require(parent == group_api_event, "a call of the API belongs to a group");
  } else {
    require(parent == 0 && (kind == group_event || kind == group_api_event), "there are no other events");
    if (kind == group_event) profiler.log("group", event->rank);
  }
  const bool is_timed = kind == kernel_event && profiler.version >= 4;
  *handle = &profiler.handles.emplace_back(Handle{&profiler, kind, is_timed ? event->kernel.began : 0});
  return 0;
}

int record_state(void* handle, int state, std::uint64_t* detail) {
  Handle& event = *static_cast<Handle*>(handle);
  require(event.is_open && event.kind == (state == kernel_stopped ? kernel_event : group_api_event),
          "a state suits its event");
  if (state == kernel_stopped) event.ended = *detail;
  return 0;
}

int stop_event(void* handle) {
  Handle& event = *static_cast<Handle*>(handle);
  require(event.is_open, "an event stops once");
  event.is_open = false;
  const bool has_times = event.began != 0 && event.ended >= event.began;
  if (event.kind == kernel_event) event.profiler->log("kernel", has_times ? "timed" : "untimed");
  return 0;
}

int close_profiler(void* context) {
  auto* profiler = static_cast<Profiler*>(context);
  for (const Handle& event : profiler->handles) require(!event.is_open, "all events stop");
  profiler->log("profiler closed");
  delete profiler;
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
// No caller may look into those of versions that it does not know.
int ncclTunerPlugin_v1 = 0;
TunerV2 ncclTunerPlugin_v2{"test", open_tuner, choose_v2, close_tuner};
TunerV3 ncclTunerPlugin_v3{"test", open_tuner, choose_v3, close_tuner};
TunerV4 ncclTunerPlugin_v4{"test", open_tuner, choose_v4, close_tuner};
TunerV5 ncclTunerPlugin_v5{"test", open_tuner_v5, choose_v4, close_tuner};
int ncclTunerPlugin_v6 = 0;

ProfilerV1 ncclProfiler_v1{"test", open_profiler<1>, start_event, stop_event, record_state, close_profiler};
ProfilerV1 ncclProfiler_v2{"test", open_profiler<2>, start_event, stop_event, record_state, close_profiler};
ProfilerV1 ncclProfiler_v3{"test", open_profiler<3>, start_event, stop_event, record_state, close_profiler};
ProfilerV4 ncclProfiler_v4{"test", open_profiler_v4, start_event, stop_event, record_state, close_profiler};
ProfilerV5 ncclProfiler_v5{"test", open_profiler_v5, start_event, stop_event, record_state, close_profiler};
int ncclProfiler_v6 = 0;
}
#pragma GCC visibility pop
