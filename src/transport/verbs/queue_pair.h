#pragma once

#include <cstdint>
#include <span>

#include "verbs/fabric.h"
#include "verbs/flow.h"
#include "verbs/greeting.h"
#include "verbs/region.h"

namespace tutti::verbs {

/// Registered memory, as a request names it.
struct Place {
  std::uint64_t address;
  std::uint32_t key;
};

/// One end of a reliable connection, with its completion queue and its two rings. The functions that give an
/// int give 0 or an error number.
class QueuePair {
 public:
  /// Receives are posted again this many at a time.
  static constexpr std::uint32_t receive_batch = 16;

  /// All of its receives are posted.
  QueuePair(const Port& port, std::uint32_t ring_bytes);

  const Greeting& greeting() const { return greeting_; }
  std::byte* outgoing() const { return outgoing_.data(); }
  const std::byte* incoming() const { return incoming_.data(); }

  Place outgoing_place(std::uint32_t offset) const {
    return {reinterpret_cast<std::uintptr_t>(outgoing() + offset), outgoing_.local_key()};
  }

  /// Makes it ready to receive and to send. After ETIMEDOUT it may be tried again.
  int connect(const Greeting& peer, const Options& options);

  int post(const Message& message) { return post_from_ring(message, IBV_WR_RDMA_WRITE_WITH_IMM); }

  /// The same from other memory than the ring, which only the adapter reads.
  int post(const Message& message, Place source) {
    return post_write(message, IBV_WR_RDMA_WRITE_WITH_IMM, source, message.offset, 0);
  }

  /// A write that the peer's program does not see.
  int post_unseen(const Message& message) { return post_from_ring(message, IBV_WR_RDMA_WRITE); }

  int post_notice(Message message, Notice::Kind kind, const Notice& notice);
  /// The latest of its kind from the peer.
  Notice notice(Notice::Kind kind) const;

  /// It is signalled.
  int post_read(Place destination, Place source, std::uint32_t bytes, std::uint64_t id);

  /// Ends all requests, the peer's too. Nothing may be posted after it.
  void sever() { pair_.reset(); }

  /// A write of nothing. It completes after all that came before.
  int post_flush(std::uint64_t id) { return post_unseen({.signalled = true, .id = id}); }

  int post_receive_batch();

  /// How many it filled in, or less than 0 if the queue is broken.
  int poll(std::span<ibv_wc> completions) {
    return ibv_poll_cq(completions_.get(), static_cast<int>(completions.size()), completions.data());
  }

 private:
  void create(const Port& port);
  int post_from_ring(const Message& message, ibv_wr_opcode opcode) {
    return post_write(message, opcode, outgoing_place(message.offset), message.offset, inline_bytes_);
  }
  int post_write(const Message& message, ibv_wr_opcode opcode, Place source, std::uint32_t offset,
                 std::uint32_t most_inline);

  // The queue pair ends first, and from then on nothing reaches the rings.
  Region incoming_;
  Region outgoing_;
  Owned<ibv_cq, &Library::ibv_destroy_cq> completions_;
  Owned<ibv_qp, &Library::ibv_destroy_qp> pair_;

  std::uint32_t inline_bytes_ = 0;
  std::uint64_t peer_ring_ = 0;
  std::uint32_t peer_ring_bytes_ = 0;
  std::uint32_t peer_key_ = 0;
  Greeting greeting_;
};

}  // namespace tutti::verbs
