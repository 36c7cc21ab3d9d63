#pragma once

#include <memory>
#include <vector>

#include "transport/registry.h"
#include "verbs/port.h"
#include "verbs/queue_pair.h"

namespace tutti::verbs {

/// A caller's memory, registered with the device of each port. Peers may read it, and none may write to it.
class Buffer final : public transport::Registration {
 public:
  /// `dma_buffer` is -1, or a DMA-BUF that begins with the page in which `bytes` do. Throws if a device
  /// refuses.
  Buffer(std::span<const Port> ports, std::span<std::byte> bytes, Memory memory, int dma_buffer = -1);

  /// How the device of `port` knows `address`: in requests of its own, and in a peer's.
  static Place local_place(const transport::Registration& buffer, const Port& port, const void* address) {
    return {reinterpret_cast<std::uintptr_t>(address), keys_of(buffer, port).lkey};
  }
  static Place remote_place(const transport::Registration& buffer, const Port& port, const void* address) {
    return {reinterpret_cast<std::uintptr_t>(address), keys_of(buffer, port).rkey};
  }

 private:
  struct Entry {
    std::shared_ptr<const Device> device;
    Owned<ibv_mr, &Library::ibv_dereg_mr> keys;
  };

  static const ibv_mr& keys_of(const transport::Registration& buffer, const Port& port);
  const ibv_mr* find(const Port& port) const;

  std::vector<Entry> entries_;
};

}  // namespace tutti::verbs
