#include "net_plugin/plugin.h"

#include <algorithm>
#include <climits>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace tutti::net_plugin {
namespace {

/// As many as a card can tell of.
constexpr int most_devices = 255;
/// A smaller limit is taken for one that the plugin has left unset.
constexpr std::size_t smallest_limit = 64;

struct Starts {
  /// NCCL starts and ends one plugin at a time, and plugins rely on that.
  std::mutex mutex;
  /// Why a plugin's first start failed, or nothing. Before version 11 there is no second. From then on, only
  /// a success is noted.
  std::map<const void*, std::string> outcomes;
};

/// Never destroyed: clients free communicators while the process exits.
Starts& starts() {
  static auto& own = *new Starts;
  return own;
}

/// Plugins call it without looking whether there is one.
abi::Result ignore_event(void** /*event*/, int /*kind*/, void* /*parent*/, std::int64_t /*plugin*/,
                         void* /*details*/) {
  return 0;
}

template <int version>
class Versioned final : public Plugin {
 public:
  Versioned(const plugin::Library& library, std::uint64_t communicator, int traffic_class)
      : table_(library.as<abi::Table<version>>()), configuration_{std::max(traffic_class, -1)} {
    name_ = name_of(library);
    const std::lock_guard lock(starts().mutex);
    start(communicator);
    try {
      find_devices();
    } catch (const Error&) {
      finalize();
      throw;
    }
    is_first_ = starts().outcomes.try_emplace(&table_).second;
  }
  Versioned(const Versioned&) = delete;
  Versioned& operator=(const Versioned&) = delete;
  /// The first context is kept. After the last, NCCL unloads a plugin, and aws-ofi-nccl cannot start again
  /// without that.
  ~Versioned() override {
    const std::lock_guard lock(starts().mutex);
    if (!is_first_) finalize();
  }

  void* listen(const Device& device, abi::Handle& handle) override {
    void* listener = nullptr;
    if constexpr (version >= 11) {
      own_call("listen", table_.listen, context_, device.number, &handle, &listener);
    } else {
      own_call("listen", table_.listen, device.number, &handle, &listener);
    }
    return listener;
  }

  void* connect(const Device& device, abi::Handle& handle) override {
    void* sender = nullptr;
    abi::Offload* none = nullptr;
    if constexpr (version >= 11) {
      peer_call("connect", table_.connect, context_, device.number, &handle, &sender, &none);
    } else if constexpr (version == 10) {
      peer_call("connect", table_.connect, device.number, &configuration_, &handle, &sender, &none);
    } else if constexpr (version >= 7) {
      peer_call("connect", table_.connect, device.number, &handle, &sender, &none);
    } else {
      peer_call("connect", table_.connect, device.number, &handle, &sender);
    }
    return sender;
  }

  void* accept(void* listener) override {
    void* receiver = nullptr;
    if constexpr (version >= 7) {
      abi::Offload* none = nullptr;
      peer_call("accept", table_.accept, listener, &receiver, &none);
    } else {
      peer_call("accept", table_.accept, listener, &receiver);
    }
    return receiver;
  }

  void* send(void* sender, std::span<std::byte> data, void* registration) override {
    void* request = nullptr;
    const auto bytes = static_cast<Size>(data.size());
    if constexpr (version >= 10) {
      peer_call("isend", table_.send, sender, data.data(), bytes, 0, registration, nullptr, &request);
    } else {
      peer_call("isend", table_.send, sender, data.data(), bytes, 0, registration, &request);
    }
    return request;
  }

  void* receive(void* receiver, std::span<std::byte> room, void* registration) override {
    void* request = nullptr;
    void* data = room.data();
    auto bytes = static_cast<Size>(room.size());
    int tag = 0;
    if constexpr (version >= 10) {
      void* event = nullptr;
      peer_call("irecv", table_.receive, receiver, 1, &data, &bytes, &tag, &registration, &event, &request);
    } else {
      peer_call("irecv", table_.receive, receiver, 1, &data, &bytes, &tag, &registration, &request);
    }
    return request;
  }

  std::optional<int> test(void* request) override {
    int done = 0;
    int bytes = 0;
    peer_call("test", table_.test, request, &done, &bytes);
    return done != 0 ? std::optional(bytes) : std::nullopt;
  }

  void* register_memory(void* connection, std::span<std::byte> memory) override {
    void* registration = nullptr;
    own_call("regMr", table_.register_memory, connection, memory.data(), static_cast<int>(memory.size()),
             abi::host_memory, &registration);
    return registration;
  }

  void deregister_memory(void* connection, void* registration) override {
    last_call("deregMr", table_.deregister_memory, connection, registration);
  }

  void close(transport::Direction direction, void* connection) override {
    direction == transport::Direction::out ? last_call("closeSend", table_.close_sender, connection)
                                           : last_call("closeRecv", table_.close_receiver, connection);
  }

  void close_listener(void* listener) override { last_call("closeListen", table_.close_listener, listener); }

 private:
  using Size = typename abi::Forms<version>::Size;

  /// Why the call failed, or nothing.
  std::string attempt(const char* name, auto function, auto... arguments) const {
    if (function == nullptr) return text("the network plugin {} lacks {}", name_, name);
    const abi::Result result = function(arguments...);
    if (result == 0) return "";
    return text("the network plugin {} failed in {}: {}", name_, name, plugin::describe_failure(result));
  }

  void own_call(auto... call) const {
    if (const std::string cause = attempt(call...); !cause.empty()) throw Error(ErrorKind::system, cause);
  }

  void peer_call(auto... call) const {
    if (const std::string cause = attempt(call...); !cause.empty()) throw Error(ErrorKind::remote, cause);
  }

  void last_call(auto... call) const {
    if (const std::string cause = attempt(call...); !cause.empty()) log(LogLevel::warn, cause);
  }

  void start(std::uint64_t communicator) {
    if constexpr (version >= 11) {
      own_call("init", table_.init, &context_, communicator, &configuration_, plugin::logger, ignore_event);
    } else {
      const auto [outcome, is_first] = starts().outcomes.try_emplace(&table_);
      if constexpr (version == 10) {
        if (is_first) outcome->second = attempt("init", table_.init, plugin::logger, ignore_event);
      } else {
        if (is_first) outcome->second = attempt("init", table_.init, plugin::logger);
      }
      if (!outcome->second.empty()) throw Error(ErrorKind::system, outcome->second);
    }
  }

  void find_devices() {
    int count = 0;
    own_call("devices", table_.count_devices, &count);
    for (int number = 0; number < std::min(count, most_devices); ++number) {
      abi::Properties<version> found{};
      own_call("getProperties", table_.get_properties, number, &found);
      if ((found.memories & abi::host_memory) == 0) continue;
      if constexpr (version >= 7) {
        if (found.offload != abi::no_offload) continue;
      }
      Device device{number, found.name != nullptr ? found.name : text("device {}", number),
                    static_cast<std::uint32_t>(std::max(found.megabits, 0)), INT_MAX};
      if constexpr (version >= 9) {
        if (found.largest_message >= smallest_limit) device.largest_message = found.largest_message;
      }
      devices_.push_back(std::move(device));
    }
    if (!devices_.empty()) return;
    throw Error(ErrorKind::system,
                text("the network plugin {} has no device{}", name_,
                     count > 0 ? " that takes host memory and needs no code on the GPU" : ""));
  }

  void finalize() {
    if constexpr (version >= 11) last_call("finalize", table_.finalize, context_);
  }

  const abi::Table<version>& table_;
  abi::Configuration configuration_;
  void* context_ = nullptr;
  bool is_first_ = false;
};

template <int version>
std::unique_ptr<Plugin> open_from(const plugin::Library& library, auto... arguments) {
  if constexpr (version > known_versions.oldest) {
    if (library.version < version) return open_from<version - 1>(library, arguments...);
  }
  return std::make_unique<Versioned<version>>(library, arguments...);
}

}  // namespace

std::string name_of(const plugin::Library& library) {
  // Every version begins with it.
  const char* name = library.as<const char*>();
  return name != nullptr && *name != '\0' ? name : library.path;
}

std::unique_ptr<Plugin> open(const plugin::Library& library, std::uint64_t communicator, int traffic_class) {
  return open_from<known_versions.newest>(library, communicator, traffic_class);
}

}  // namespace tutti::net_plugin
