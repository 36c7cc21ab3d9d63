#include "plugin/profiler.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "base/uncancellable.h"

namespace tutti::plugin {
namespace {

constexpr std::string_view without_a_profiler = "nothing is profiled";

/// The work of some calls is never seen: a graph need not be launched.
constexpr std::size_t most_pending = 4096;

// An event is made if the plugin asks for it, or for one that it is the parent of.
constexpr int below_a_call = abi::kernel_event | abi::proxy_events;
constexpr int in_a_group = abi::group_event | abi::collective_event | abi::message_event | below_a_call;
constexpr int in_an_api_group = in_a_group | abi::group_api_event | abi::collective_api_event |
                                abi::message_api_event | abi::launch_event;

/// A plugin may set it only for its first communicator, and keep its address after the last.
int& mask_for(const Library& library) {
  struct Masks {
    std::mutex mutex;
    std::map<const void*, int> by_table;
  };
  static auto& masks = *new Masks;
  const std::lock_guard lock(masks.mutex);
  return masks.by_table[library.table];
}

/// NCCL has no name for uint8, and its plugins need one to find the size.
const char* type_name(DataType type) {
  return std::array{"ncclInt8",    "ncclInt8",     "ncclInt32",      "ncclUint32",
                    "ncclInt64",   "ncclUint64",   "ncclFloat16",    "ncclFloat32",
                    "ncclFloat64", "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"}[static_cast<int>(
      type)];
}

const char* algorithm_name(int algorithm) {
  if (algorithm == abi::pat) return "PAT";
  return algorithm == abi::tree ? "TREE" : algorithm == abi::ring ? "RING" : "Unknown";
}

abi::Event describe_api(const Call& call) {
  const Signature& signature = call.signature;
  const char* function = abi::function_name(signature.collective);
  abi::Event event{};
  if (is_point_to_point(signature.collective)) {
    event.message_api = {function, signature.count, type_name(signature.type), call.stream};
  } else {
    event.collective_api = {function, signature.count, type_name(signature.type), signature.root,
                            call.stream};
  }
  return event;
}

bool are_alike(Signature one, const Signature& other) {
  one.sequence = other.sequence;
  one.history = other.history;
  return one == other;
}

}  // namespace

std::unique_ptr<Profiler> Profiler::open(const Settings::Plugins& names, const Subject& subject,
                                         AlgorithmOf algorithm_of) {
  Search result = search(Kind::profiler, names, {1, 5});
  result.warn(without_a_profiler);
  if (result.found.empty()) return nullptr;
  const Library library = std::exchange(result.found, {}).front();
  auto profiler = std::make_unique<Profiler>(library, subject, std::move(algorithm_of));
  const int failure = profiler->start_plugin(library);
  profiler->is_open_ = failure == 0;
  if (profiler->is_open_) return profiler;
  result.trouble = text("the profiler plugin {} did not start: {}", library.path, describe_failure(failure));
  result.warn(without_a_profiler);
  return nullptr;
}

Profiler::Profiler(const Library& library, Subject subject, AlgorithmOf algorithm_of)
    : version_(library.version),
      table_(library.as<abi::ProfilerV5>()),
      subject_(std::move(subject)),
      algorithm_of_(std::move(algorithm_of)),
      mask_(mask_for(library)) {}

int Profiler::start_plugin(const Library& library) {
  const Uncancellable uncancellable;
  const Subject& own = subject_;
  if (version_ < 4) return library.as<abi::ProfilerV1>().open(&context_, &mask_);
  if (version_ == 4) {
    return library.as<abi::ProfilerV4>().open(&context_, &mask_, own.name.c_str(), own.id, own.nodes,
                                              own.ranks, own.rank, logger);
  }
  return table_.open(&context_, own.id, &mask_, own.name.c_str(), own.nodes, own.ranks, own.rank, logger);
}

Profiler::~Profiler() {
  if (!is_open_) return;
  const Uncancellable uncancellable;
  for (const Pending& pending : pending_) stop(pending.kernel);
  table_.close(context_);
}

int Profiler::wanted() const {
  return __atomic_load_n(&mask_, __ATOMIC_RELAXED);
}

void* Profiler::start(int kind, void* parent, abi::Event event) const {
  if (version_ < 5) {
    event.short_kind = static_cast<std::uint8_t>(kind);
  } else {
    event.kind = kind;
  }
  event.parent = parent;
  event.rank = subject_.rank;
  void* handle = nullptr;
  return table_.start(context_, &handle, &event) == 0 ? handle : nullptr;
}

void Profiler::stop(void* handle) const {
  if (handle != nullptr) table_.stop(handle);
}

abi::Event Profiler::describe_collective(const Call& call, void* group) const {
  const Signature& signature = call.signature;
  const auto fill = [&](auto& fields) {
    fields.number = call.number;
    fields.send = call.send;
    fields.receive = call.receive;
    fields.count = signature.count;
    fields.root = signature.root;
    fields.channels = 1;
  };
  const int algorithm = algorithm_of_(call);
  const auto fill_with_names = [&](auto& fields) {
    fill(fields);
    fields.function = abi::function_name(signature.collective);
    fields.type = type_name(signature.type);
    fields.algorithm = algorithm_name(algorithm);
    fields.protocol = "SIMPLE";
  };
  const char* name = subject_.name.c_str();
  abi::Event event{};
  if (version_ == 1) {
    fill(event.collective_v1 = {.name = name,
                                .id = subject_.id,
                                .function = static_cast<std::uint8_t>(abi::function_of(signature.collective)),
                                .type = static_cast<std::uint8_t>(signature.type),
                                .algorithm = static_cast<std::uint8_t>(algorithm < 0 ? abi::ring : algorithm),
                                .protocol = abi::simple});
  } else if (version_ == 2) {
    fill_with_names(event.collective_v2 = {name, subject_.id});
  } else if (version_ == 3) {
    fill_with_names(event.collective_v3 = {name, subject_.id});
  } else {
    fill_with_names(event.collective = {.group = group});
  }
  return event;
}

abi::Event Profiler::describe_message(const Call& call, void* group) const {
  const Signature& signature = call.signature;
  void* buffer = signature.collective == Collective::send ? const_cast<std::byte*>(call.send) : call.receive;
  const char* function = abi::function_name(signature.collective);
  const char* name = subject_.name.c_str();
  abi::Event event{};
  if (version_ == 1) {
    event.message_v1 = {name,
                        subject_.id,
                        static_cast<std::uint8_t>(abi::function_of(signature.collective)),
                        buffer,
                        static_cast<std::uint8_t>(signature.type),
                        signature.count,
                        call.peer()};
  } else if (version_ < 4) {
    event.message_v2 = {name,       subject_.id, function, buffer, type_name(signature.type), signature.count,
                        call.peer()};
  } else {
    event.message = {function, buffer, type_name(signature.type), signature.count, call.peer(), 1, group};
  }
  return event;
}

void Profiler::emit(std::span<const Call> calls) {
  const int mask = wanted();
  const bool has_api = version_ >= 5 && (mask & in_an_api_group) != 0;
  void* api_group = nullptr;
  if (has_api) {
    abi::Event event{};
    // NCCL counts the group that it puts around each call.
    event.group_api = {.depth = calls.size() > 1 ? 2 : 1};
    api_group = start(abi::group_api_event, nullptr, event);
  }
  const auto note = [&](int state) {
    if (api_group != nullptr && calls.size() > 1) table_.record(api_group, state, nullptr);
  };
  note(abi::group_opened);
  void* group = (mask & in_a_group) != 0 ? start(abi::group_event, nullptr) : nullptr;

  for (const Call& call : calls) {
    if (call.number == 0) continue;
    const bool is_message = is_point_to_point(call.signature.collective);
    const int kind = is_message ? abi::message_event : abi::collective_event;
    const int api_kind = is_message ? abi::message_api_event : abi::collective_api_event;
    void* api = has_api && (mask & (api_kind | kind | below_a_call)) != 0
                    ? start(api_kind, api_group, describe_api(call))
                    : nullptr;
    stop(api);
    void* event = nullptr;
    if ((mask & (kind | below_a_call)) != 0) {
      event = start(kind, version_ >= 5 ? api : group,
                    is_message ? describe_message(call, group) : describe_collective(call, group));
    }
    stop(event);

    if (pending_.size() == most_pending) {
      stop(pending_.front().kernel);
      pending_.pop_front();
    }
    pending_.push_back({call, version_ >= 3 && (mask & abi::kernel_event) != 0 ? event : nullptr});
  }
  note(abi::group_closing);
  stop(group);
  stop(api_group);
}

void Profiler::announce(std::span<const Call> calls) {
  const auto has_number = [](const Call& call) { return call.number != 0; };
  if (std::none_of(calls.begin(), calls.end(), has_number)) return;
  const Uncancellable uncancellable;
  const std::lock_guard lock(mutex_);
  emit(calls);
}

/// Across nodes, calls on CUDA memory are counted anew as they run, but like ones keep their order.
Profiler::Place Profiler::find(const Call& call, bool has_begun) {
  const bool is_renumbered = is_on_cuda(call) && subject_.nodes > 1;
  return std::ranges::find_if(pending_, [&](const Pending& pending) {
    return pending.has_begun == has_begun && (is_renumbered || pending.call.number == call.number) &&
           are_alike(pending.call.signature, call.signature);
  });
}

void Profiler::begin(const Call& call, std::uint64_t time) {
  const Uncancellable uncancellable;
  const std::lock_guard lock(mutex_);
  auto pending = find(call, false);
  if (pending == pending_.end()) {
    emit({&call, 1});
    pending = find(call, false);
    if (pending == pending_.end()) return;
  }
  pending->has_begun = true;
  if (pending->event == nullptr) return;
  abi::Event event{};
  event.kernel = {0, time};
  pending->kernel = start(abi::kernel_event, pending->event, event);
}

void Profiler::end(const Call& call, std::uint64_t time) {
  const Uncancellable uncancellable;
  const std::lock_guard lock(mutex_);
  const auto pending = find(call, true);
  if (pending == pending_.end()) return;
  if (pending->kernel != nullptr && version_ >= 4) table_.record(pending->kernel, abi::kernel_stopped, &time);
  stop(pending->kernel);
  pending_.erase(pending);
}

}  // namespace tutti::plugin
