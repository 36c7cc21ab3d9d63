#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "transport/link.h"

namespace tutti::transport {

/// A network whose links are each set up over a TCP connection. One thread at a time calls it and its links,
/// and they end before it does.
class Fabric {
 public:
  virtual ~Fabric() = default;

  virtual std::string describe(int port) const = 0;

  /// A link to the peer at the other end of `side`, which calls this too, at any time. The link moves no
  /// bytes until both ends have called its read() or write() a few times. `ring_bytes` is the measure of how
  /// much may be on its way.
  virtual std::unique_ptr<Link> connect(int port, std::unique_ptr<Link> side, std::size_t ring_bytes) = 0;

  /// For memory of the host's. Null if the links would copy it all the same. Any thread may call it, and it
  /// throws if an adapter refuses.
  virtual Hold register_memory(std::span<std::byte> /*bytes*/) const { return nullptr; }
};

}  // namespace tutti::transport
