#include "verbs/buffer.h"

#include "base/error.h"
#include "base/text.h"
#include "verbs/causes.h"

namespace tutti::verbs {

Buffer::Buffer(std::span<const Port> ports, std::span<std::byte> bytes, Memory memory, int dma_buffer)
    : Registration(bytes, memory) {
  if (dma_buffer >= 0 && library().ibv_reg_dmabuf_mr == nullptr)
    throw Error(ErrorKind::system, "libibverbs lacks ibv_reg_dmabuf_mr, which came with rdma-core 34");
  // Writes to a GPU must stay in order with the read that flushes them.
  const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                     (is_on_device() ? 0 : static_cast<int>(IBV_ACCESS_RELAXED_ORDERING));
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  for (const Port& port : ports) {
    if (find(port) != nullptr) continue;
    const std::string action = text("register {} bytes with {}", bytes.size(), port.endpoint().device.data());
    ibv_pd* domain = port.device().domain();
    Entry& entry = entries_.emplace_back(Entry{port.shared_device()});
    entry.keys.reset(dma_buffer >= 0
                         ? library().ibv_reg_dmabuf_mr(domain, address % getpagesize(), bytes.size(), address,
                                                       dma_buffer, access)
                         : library().ibv_reg_mr_iova2(domain, bytes.data(), bytes.size(), address, access));
    if (!entry.keys) throw_refusal(action);
  }
}

const ibv_mr* Buffer::find(const Port& port) const {
  for (const Entry& entry : entries_) {
    if (entry.device == port.shared_device()) return entry.keys.get();
  }
  return nullptr;
}

const ibv_mr& Buffer::keys_of(const transport::Registration& buffer, const Port& port) {
  const ibv_mr* keys = static_cast<const Buffer&>(buffer).find(port);
  if (keys == nullptr) throw Error(ErrorKind::internal, "a buffer was registered with another fabric");
  return *keys;
}

}  // namespace tutti::verbs
