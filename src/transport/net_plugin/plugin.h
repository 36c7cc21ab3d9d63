#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "net_plugin/abi.h"
#include "plugin/library.h"
#include "transport/link.h"

namespace tutti::net_plugin {

inline constexpr plugin::Versions known_versions{6, 11};

struct Device {
  /// The plugin's own.
  int number;
  std::string name;
  std::uint32_t megabits;
  std::size_t largest_message;
};

/// One communicator's use of a network plugin, whatever its version. Failures are thrown with the plugin's
/// words, and with the kind `remote` where the peer may be the cause.
class Plugin {
 public:
  virtual ~Plugin() = default;

  const std::string& name() const { return name_; }
  /// Those that take host memory. There is at least one.
  const std::vector<Device>& devices() const { return devices_; }

  virtual void* listen(const Device& device, abi::Handle& handle) = 0;

  /// These four give null if they are to be called again later.
  virtual void* connect(const Device& device, abi::Handle& handle) = 0;
  virtual void* accept(void* listener) = 0;
  virtual void* send(void* sender, std::span<std::byte> data, void* registration) = 0;
  virtual void* receive(void* receiver, std::span<std::byte> room, void* registration) = 0;

  /// The size of the message, once. The request is then gone.
  virtual std::optional<int> test(void* request) = 0;

  /// The result may be null.
  virtual void* register_memory(void* connection, std::span<std::byte> memory) = 0;

  /// These never throw: nothing could be done about it.
  virtual void deregister_memory(void* connection, void* registration) = 0;
  virtual void close(transport::Direction direction, void* connection) = 0;
  virtual void close_listener(void* listener) = 0;

 protected:
  std::string name_;
  std::vector<Device> devices_;
};

/// What NCCL_NET calls it.
std::string name_of(const plugin::Library& library);

/// Throws if it does not start or has no device of any use.
std::unique_ptr<Plugin> open(const plugin::Library& library, std::uint64_t communicator, int traffic_class);

}  // namespace tutti::net_plugin
