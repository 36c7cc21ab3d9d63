#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "base/sizes.h"

namespace tutti::verbs {

/// One RDMA write, from our outgoing ring to the same offset of the peer's incoming ring.
struct Message {
  std::uint32_t offset;
  std::uint32_t bytes;
  std::uint32_t immediate;
  /// Its completion is wanted, and brings `id` back.
  bool signalled;
  std::uint64_t id;
};

/// An offer of registered memory, whose bytes come next in the stream; or the answer, with how many of them
/// have been fetched. Each kind has one place, apart from the ring, since each waits for the other.
struct Notice {
  enum class Kind : std::uint8_t { offer, answer };

  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint32_t bytes = 0;
};

/// The accounts of one end of a link: what may be sent, what has come, and what credit the peer is owed.
///
/// A message takes up room in the peer's ring until it is read, and one of the peer's receives until that is
/// posted again. Its immediate value holds its length, and returns all the credit of both kinds that is owed.
/// Positions and counts wrap, so only their differences mean something.
class Flow {
 public:
  /// Of the send queue and of the receive queue.
  static constexpr std::uint32_t queue_depth = 128;
  /// The adapter sends one message while we copy the next.
  static constexpr std::uint32_t largest_message = 64 * KiB;

  static constexpr std::uint32_t ring_size_for(std::size_t wanted) {
    return std::bit_ceil(std::clamp<std::size_t>(wanted, 4 * KiB, queue_depth * largest_message));
  }

  /// Both ends have posted all their receives, and use rings of this size.
  explicit Flow(std::uint32_t ring_bytes = ring_size_for(0)) : ring_bytes_(ring_bytes) {}

  // ---- Sending ----

  std::uint32_t written() const { return written_; }
  std::uint32_t write_offset() const { return written_ & (ring_bytes_ - 1); }

  /// The most that the next message may hold. It ends at a multiple of the largest size, so that it never
  /// wraps, and those of a long write are aligned.
  std::uint32_t writable() const {
    if (!may_send()) return 0;
    const std::uint32_t in_use = std::max(written_ - freed_by_peer_, unacknowledged());
    const std::uint32_t stride = std::min(largest_message, ring_bytes_);
    return std::min(ring_bytes_ - in_use, stride - (written_ & (stride - 1)));
  }

  /// Whether so much credit is owed that an empty message should bring it, and may.
  bool credit_is_due() const {
    // Only this case may take the peer's last receive. So the ends cannot both run out: whichever took it
    // later would first have been given more.
    if (receives_owed_ >= queue_depth / 4 && peer_receives_ > 0 && send_queue_has_room()) return true;
    return read_ - freed_ >= ring_bytes_ / 4 && may_send();
  }

  /// Books a message of at most writable() bytes, or of none if credit_is_due().
  Message send(std::uint32_t bytes) {
    const std::uint32_t shares = (read_ - freed_) >> share_shift();
    const std::uint32_t immediate = bytes | shares << shares_bit | receives_owed_ << receives_bit;
    freed_ += shares << share_shift();
    receives_owed_ = 0;
    --peer_receives_;

    const std::uint32_t offset = write_offset();
    written_ += bytes;
    ++posted_;
    // A completion frees the send queue and the outgoing ring up to its message, so neither fills up without
    // one on its way.
    const bool signalled = posted_ - signalled_.messages >= queue_depth / 4 ||
                           written_ - signalled_.bytes >= std::min(ring_bytes_ / 4, largest_message);
    if (signalled) signalled_ = {posted_, written_};
    return {offset, bytes, immediate, signalled, id_of_all()};
  }

  /// Books a message that brings a notice, if may_send(). It is signalled.
  Message notify(Notice::Kind kind) {
    Message message = send(0);
    message.immediate |= first_notice + static_cast<std::uint32_t>(kind);
    message.signalled = true;
    signalled_ = {posted_, written_};
    return message;
  }

  /// Books a signalled read, if send_queue_has_room(), and returns its id.
  std::uint64_t book_read() {
    signalled_ = {++posted_, written_};
    return id_of_all();
  }

  /// One place stays free for a flush.
  bool send_queue_has_room() const { return posted_ - completed_.messages < queue_depth - 1; }
  bool may_send() const { return peer_receives_ > 1 && send_queue_has_room(); }

  /// The number of the latest request, and whether the one with that number has completed.
  std::uint32_t posted() const { return posted_; }
  bool has_completed(std::uint32_t number) const { return posted_ - number >= posted_ - completed_.messages; }

  /// The id for a completion that stands for all that has been sent.
  std::uint64_t id_of_all() const { return std::bit_cast<std::uint64_t>(Mark{posted_, written_}); }

  /// Books a request that only asks for that completion. False if one that covers all bytes is on its way.
  bool needs_flush() {
    if (signalled_.bytes == written_) return false;
    signalled_ = {posted_, written_};
    return true;
  }

  void completed(std::uint64_t id) { completed_ = std::bit_cast<Mark>(id); }

  /// Bytes that no completion has covered yet.
  std::uint32_t unacknowledged() const { return written_ - completed_.bytes; }

  // ---- Receiving ----

  static std::optional<Notice::Kind> notice_in(std::uint32_t immediate) {
    const std::uint32_t length = immediate & length_mask;
    return length < first_notice ? std::nullopt
                                 : std::optional(static_cast<Notice::Kind>(length - first_notice));
  }

  /// Books the peer's next message. False if it claims more than it can have.
  [[nodiscard]] bool arrived(std::uint32_t immediate) {
    const std::uint32_t bytes = notice_in(immediate) ? 0 : immediate & length_mask;
    const std::uint32_t shares = (immediate & ((1U << receives_bit) - 1)) >> shares_bit;
    const std::uint32_t freed = shares << share_shift();
    const std::uint32_t receives = immediate >> receives_bit;
    if (bytes > ring_bytes_ - (received_ - freed_) || freed > written_ - freed_by_peer_ ||
        receives > queue_depth - peer_receives_) {
      return false;
    }
    received_ += bytes;
    freed_by_peer_ += freed;
    peer_receives_ += receives;
    return true;
  }

  void reposted(std::uint32_t receives) { receives_owed_ += receives; }

  std::uint32_t received() const { return received_; }
  std::uint32_t read_offset() const { return read_ & (ring_bytes_ - 1); }

  /// Up to the end of the ring.
  std::uint32_t readable() const { return std::min(received_ - read_, ring_bytes_ - read_offset()); }

  void consumed(std::uint32_t bytes) { read_ += bytes; }

 private:
  /// A point in what we send.
  struct Mark {
    std::uint32_t messages = 0;
    std::uint32_t bytes = 0;
  };

  /// Room is returned in shares of the ring, so that it fits beside the rest.
  static constexpr std::uint32_t shares_in_ring = 64;
  static constexpr int shares_bit = std::bit_width(largest_message);
  static constexpr int receives_bit = shares_bit + std::bit_width(shares_in_ring);
  static_assert(receives_bit + std::bit_width(queue_depth) <= 32);
  static constexpr std::uint32_t length_mask = (1U << shares_bit) - 1;
  /// The two lengths from this one on, which no message has, stand for the kinds of notice.
  static constexpr std::uint32_t first_notice = length_mask - 1;

  int share_shift() const { return std::countr_zero(ring_bytes_ / shares_in_ring); }

  std::uint32_t ring_bytes_;

  std::uint32_t written_ = 0;
  std::uint32_t freed_by_peer_ = 0;
  std::uint32_t peer_receives_ = queue_depth;
  std::uint32_t posted_ = 0;
  Mark signalled_;
  Mark completed_;

  std::uint32_t received_ = 0;
  std::uint32_t read_ = 0;
  /// The peer has been told that it may write over all before this.
  std::uint32_t freed_ = 0;
  std::uint32_t receives_owed_ = 0;
};

}  // namespace tutti::verbs
