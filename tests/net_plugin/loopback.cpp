// A network plugin over Unix sockets that is as awkward as NCCL lets one be, and ends the process if its
// caller breaks a rule. Data moves only inside test(), a send is refused until its receive is posted, and a
// peer's end goes unnoticed. TUTTI_TEST_PLUGIN names a quirk, or a function that is to fail.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <memory>
#include <string_view>
#include <tuple>

#include <sys/socket.h>
#include <sys/un.h>

#include "base/descriptor.h"
#include "net_plugin/abi.h"

namespace {

namespace abi = tutti::net_plugin::abi;
using tutti::Descriptor;

constexpr abi::Result success = 0;
constexpr abi::Result system_error = 2;
constexpr int warning = 2;
constexpr int information = 3;
constexpr int device_count = 2;
constexpr std::size_t largest_message = 100'000;

/// These publish nothing.
std::atomic<tutti::plugin::Logger> logger;
std::atomic<const char*> quirk;

bool has_quirk(std::string_view name) {
  return quirk != nullptr && name == quirk.load();
}

void require(bool rule, const char* breach) {
  if (rule) return;
  std::fprintf(stderr, "the loopback plugin was misused: %s\n", breach);
  std::abort();
}

abi::Result fail(const char* cause) {
  logger.load()(warning, ~0UL, __FILE__, __LINE__, "NET/Loopback: %s", cause);
  return system_error;
}

/// As in aws-ofi-nccl, the connections that one thread has made fail together if one is closed in
/// mid-transfer.
thread_local const auto endpoint_is_shut = std::make_shared<std::atomic<bool>>();

/// The listeners and connections of a communicator.
using Context = std::atomic<int>;
std::list<Context>& contexts = *new std::list<Context>;

struct Socket {
  Socket(Descriptor opened, Context* owner) : descriptor(std::move(opened)), context(owner) { count(1); }
  Socket(const Socket&) = delete;
  ~Socket() { count(-1); }
  void count(int change) const {
    if (context != nullptr) *context += change;
  }
  /// It refuses every so often for no reason.
  bool is_busy(unsigned period) { return ++calls % period == 1; }

  Descriptor descriptor;
  Context* context;
  unsigned calls = 0;
};

struct Connection;

struct Request {
  Connection* connection;
  std::byte* data;
  std::uint32_t bytes;
  std::uint32_t header = bytes;
  std::size_t moved = 0;
};

struct Connection : Socket {
  using Socket::Socket;

  bool sends = false;
  bool checks_size = false;
  std::shared_ptr<std::atomic<bool>> is_shut = endpoint_is_shut;
  std::byte* registered = nullptr;
  std::size_t registered_bytes = 0;
  std::deque<Request> requests;
  int messages = 0;
};

struct Handle {
  sa_family_t family;
  std::array<char, 16> name;
  socklen_t length;
  /// The connecting end's.
  int tries;
};

Descriptor open_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

abi::Result start(int version, tutti::plugin::Logger given, int traffic_class = -1) {
  logger = given;
  quirk = std::getenv("TUTTI_TEST_PLUGIN");
  given(information, 1, __FILE__, __LINE__, "NET/Loopback: started at version %d, traffic class %d", version,
        traffic_class);
  return has_quirk("init") ? fail("no adapter is fitted") : success;
}

abi::Result listen_for(Context* context, int device, void* handle, void** listener) {
  require(device >= 0 && device < device_count, "no such device");
  if (has_quirk("listen")) return fail("no endpoint is left");
  Descriptor opened = open_socket();
  Handle own{.family = AF_UNIX, .length = offsetof(Handle, length)};
  auto* address = reinterpret_cast<sockaddr*>(&own);
  if (bind(opened.get(), address, sizeof own.family) != 0 || listen(opened.get(), 1) != 0 ||
      getsockname(opened.get(), address, &own.length) != 0) {
    return fail(std::strerror(errno));
  }
  std::memcpy(handle, &own, sizeof own);
  *listener = new Socket(std::move(opened), context);
  return success;
}

abi::Result connect_to(Context* context, int version, void* handle, void** sender) {
  Handle& theirs = *static_cast<Handle*>(handle);
  if (++theirs.tries < 3 || has_quirk("blocked")) return success;
  Descriptor opened = open_socket();
  if (connect(opened.get(), static_cast<sockaddr*>(handle), theirs.length) != 0)
    return fail(std::strerror(errno));
  auto* connection = new Connection(std::move(opened), context);
  connection->sends = true;
  connection->checks_size = version >= 9;
  *sender = connection;
  return success;
}

abi::Result post(void* opaque, void* data, std::size_t bytes, void* registration, void** request) {
  Connection& connection = *static_cast<Connection*>(opaque);
  auto* first = static_cast<std::byte*>(data);
  require(registration == &connection.registered && first >= connection.registered &&
              first + bytes <= connection.registered + connection.registered_bytes,
          "memory that is not registered");
  require(connection.requests.size() < abi::most_requests, "too many requests");
  require(!connection.checks_size || bytes <= largest_message, "too large a message");
  require(*request == nullptr, "a receive whose completion is optional");
  if (connection.is_busy(5)) return success;
  char credit = 0;
  if (!has_quirk("eager") && !connection.sends) send(connection.descriptor.get(), &credit, 1, MSG_NOSIGNAL);
  if (!has_quirk("eager") && connection.sends && recv(connection.descriptor.get(), &credit, 1, 0) != 1)
    return success;
  *request =
      &connection.requests.emplace_back(Request{&connection, first, static_cast<std::uint32_t>(bytes)});
  return success;
}

abi::Result test(void* opaque, int* done, int* bytes) {
  Request& request = *static_cast<Request*>(opaque);
  Connection& connection = *request.connection;
  *done = 0;
  if (*connection.is_shut) return fail("the endpoint has been shut");
  if (has_quirk("test") && connection.messages >= 2) return fail("a completion has an error");
  if (&request != &connection.requests.front()) return success;
  constexpr std::size_t header = sizeof request.header;
  while (request.moved < header || request.moved < header + request.header) {
    const bool in_header = request.moved < header;
    require(in_header || request.header <= request.bytes, "a receive that is smaller than its message");
    std::byte* next = in_header ? reinterpret_cast<std::byte*>(&request.header) + request.moved
                                : request.data + (request.moved - header);
    const std::size_t left = (in_header ? header : header + request.header) - request.moved;
    const ssize_t moved = connection.sends ? send(connection.descriptor.get(), next, left, MSG_NOSIGNAL)
                                           : recv(connection.descriptor.get(), next, left, 0);
    if (moved <= 0)
      return has_quirk("eager") && (moved == 0 || errno != EAGAIN) ? fail("the peer has gone") : success;
    request.moved += moved;
  }
  *done = 1;
  *bytes = static_cast<int>(request.header);
  ++connection.messages;
  connection.requests.pop_front();
  return success;
}

abi::Result close_connection(void* opaque, bool sends) {
  const std::unique_ptr<Connection> connection(static_cast<Connection*>(opaque));
  require(connection->sends == sends, "closed as the other kind of connection");
  require(connection->registered == nullptr, "closed with memory still registered");
  if (connection->requests.empty()) return success;
  *connection->is_shut = true;
  return fail("closed in mid-transfer");
}

template <int version>
constexpr void add_starting(abi::Table<version>& table) {
  if constexpr (version >= 11) {
    table.init = [](void** context, std::uint64_t, abi::Configuration* wishes, auto given, auto profiler) {
      const abi::Result result = start(version, given, wishes->traffic_class);
      if (result == success) *context = &contexts.emplace_back(profiler(nullptr, 0, nullptr, 0, nullptr));
      return result;
    };
    table.finalize = [](void* context) {
      require(*static_cast<Context*>(context) == 0, "finalized with sockets open");
      contexts.remove_if([&](const Context& each) { return &each == context; });
      require(!contexts.empty() || quirk != nullptr, "finalized for good, and not unloaded");
      return success;
    };
  } else {
    table.init = [](tutti::plugin::Logger given, auto...) {
      require(logger == nullptr, "started twice");
      return start(version, given);
    };
  }
  table.count_devices = [](int* count) {
    *count = has_quirk("no-devices") ? 0 : device_count;
    return success;
  };
  table.get_properties = [](int device, abi::Properties<version>* properties) {
    properties->name = const_cast<char*>(device == 0 ? "loop0" : "loop1");
    properties->memories = has_quirk("gpu-only") ? 2 : abi::host_memory;
    properties->megabits = 10'000;
    if constexpr (version >= 9) properties->largest_message = largest_message;
    return success;
  };
}

template <int version>
constexpr void add_connecting(abi::Table<version>& table) {
  if constexpr (version >= 11) {
    table.listen = [](void* context, auto... rest) {
      return listen_for(static_cast<Context*>(context), rest...);
    };
    table.connect = [](void* context, int, void* handle, void** sender, abi::Offload**) {
      return connect_to(static_cast<Context*>(context), version, handle, sender);
    };
  } else if constexpr (version == 10) {
    table.connect = [](int, abi::Configuration* wishes, void* handle, void** sender, abi::Offload**) {
      require(wishes->traffic_class >= -1, "no configuration");
      return connect_to(nullptr, version, handle, sender);
    };
  } else {
    table.connect = [](int, void* handle, void** sender, auto...) {
      return connect_to(nullptr, version, handle, sender);
    };
  }
  if constexpr (version < 11) table.listen = [](auto... all) { return listen_for(nullptr, all...); };
  table.accept = [](void* opaque, void** receiver, auto...) {
    Socket& listener = *static_cast<Socket*>(opaque);
    if (listener.is_busy(2)) return success;
    Descriptor accepted(accept4(listener.descriptor.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (accepted) *receiver = new Connection(std::move(accepted), listener.context);
    return success;
  };
  table.close_sender = [](void* sender) { return close_connection(sender, true); };
  table.close_receiver = [](void* receiver) { return close_connection(receiver, false); };
  table.close_listener = [](void* listener) {
    delete static_cast<Socket*>(listener);
    return success;
  };
}

void** last_of(auto... arguments) {
  return std::get<sizeof...(arguments) - 1>(std::tuple(arguments...));
}

template <int version>
constexpr void add_moving(abi::Table<version>& table) {
  table.register_memory = [](void* opaque, void* data, auto bytes, int memory, void** registration) {
    require(memory == abi::host_memory, "memory that is not the host's");
    if (has_quirk("regMr")) return fail("too much memory is locked");
    Connection& connection = *static_cast<Connection*>(opaque);
    connection.registered = static_cast<std::byte*>(data);
    connection.registered_bytes = bytes;
    *registration = &connection.registered;
    return success;
  };
  table.deregister_memory = [](void* /*connection*/, void* registration) {
    *static_cast<std::byte**>(registration) = nullptr;
    return success;
  };
  table.send = [](void* sender, void* data, auto bytes, int, void* registration, auto... rest) {
    return post(sender, data, bytes, registration, last_of(rest...));
  };
  table.receive = [](void* receiver, int count, void** data, auto* bytes, int*, void** registrations,
                     auto... rest) {
    require(count == 1, "a grouped receive");
    return post(receiver, *data, *bytes, *registrations, last_of(rest...));
  };
  table.test = test;
}

template <int version>
constexpr abi::Table<version> make_table() {
  abi::Table<version> table{.name = version == 6 ? "OldLoopback" : "Loopback"};
  add_starting(table);
  add_connecting(table);
  add_moving(table);
  return table;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#define TUTTI_PLUGIN(version)                                                               \
  extern "C" [[gnu::visibility("default")]] constinit const auto ncclNetPlugin_v##version = \
      make_table<version>();
TUTTI_PLUGIN(6)
TUTTI_PLUGIN(7)
TUTTI_PLUGIN(8)
TUTTI_PLUGIN(9)
TUTTI_PLUGIN(10)
TUTTI_PLUGIN(11)
TUTTI_PLUGIN(12)
// NOLINTEND(readability-identifier-naming)
