#pragma once

#include <memory>
#include <optional>
#include <string>

#include "verbs/endpoint.h"
#include "verbs/library.h"

namespace tutti::verbs {

/// An open adapter, with its protection domain.
class Device {
 public:
  /// Throws if it cannot be opened, or has no reliable connections of InfiniBand's kind.
  explicit Device(ibv_device& device);

  ibv_context* context() const { return context_.get(); }
  ibv_pd* domain() const { return domain_.get(); }

  /// Ports are numbered from 1.
  int port_count() const { return port_count_; }

 private:
  Owned<ibv_context, &Library::ibv_close_device> context_;
  Owned<ibv_pd, &Library::ibv_dealloc_pd> domain_;
  int port_count_ = 0;
};

/// An active port, with the address that we use on it.
class Port {
 public:
  /// Throws if it is not active or has no such address. `gid_index` is for RoCE, and -1 for automatic.
  Port(std::shared_ptr<const Device> device, int number, int gid_index);

  const Device& device() const { return *device_; }
  const std::shared_ptr<const Device>& shared_device() const { return device_; }
  const Endpoint& endpoint() const { return endpoint_; }
  double bytes_per_second() const { return bytes_per_second_; }

  /// Such as "the port is down", if the port has stopped being active.
  std::optional<std::string> outage() const;

 private:
  std::shared_ptr<const Device> device_;
  Endpoint endpoint_;
  double bytes_per_second_ = 0;
};

}  // namespace tutti::verbs
