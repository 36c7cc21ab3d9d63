#pragma once

#include <array>
#include <atomic>
#include <cstring>

#include "base/call.h"
#include "base/prefetch.h"
#include "base/progress.h"
#include "base/sizes.h"
#include "plan/node.h"

namespace tutti::shm {

/// Where the data of a post is.
enum class Placement : std::uint64_t {
  /// In the slot, where the first bytes share the stamp's cache line.
  beside,
  /// In the ring's bulk area, at the offset in the slot.
  bulk,
  /// Still in the writer's own memory, at the address in the slot.
  reference,
};

/// The header of one post.
struct alignas(line_pair) Slot {
  static constexpr std::uint64_t placements = 4;

  /// (step + 1) * placements + placement. Publishes the slot and its bulk data, from Outbox to Ring::find. It
  /// has 64 bits and its place never holds data, so nothing old can pass for it.
  std::atomic<std::uint64_t> stamp;
  Signature signature;
  union {
    std::uint64_t location;
    std::byte data[plan::inline_bytes];
  };

  Placement placement() const { return Placement{stamp.load(std::memory_order_relaxed) % placements}; }
};
static_assert(sizeof(Slot) == line_pair);

/// How far one reader has come: it needs nothing more from any step before this one. Hands those slots, their
/// bulk data and the memory that they refer to back, from release() to Outbox.
struct alignas(line_pair) Cursor {
  std::atomic<std::uint64_t> step;

  void release(std::uint64_t next) { step.store(next, std::memory_order_release); }
};

/// Shared memory in which one rank posts and any number read. Both sides count the same steps, and the writer
/// posts at most once in each.
struct Ring {
  static constexpr std::size_t slot_count = 64;

  Slot* slots;
  std::byte* bulk;
  std::size_t capacity;

  /// Null until the post of `step` is there.
  const Slot* find(std::uint64_t step) const {
    const Slot& slot = slots[step % slot_count];
    return slot.stamp.load(std::memory_order_acquire) / Slot::placements == step + 1 ? &slot : nullptr;
  }

  /// Not for a reference.
  const std::byte* data_of(const Slot& slot) const {
    return slot.placement() == Placement::beside ? slot.data : bulk + slot.location;
  }
};

/// The writer's end of a ring. It looks at the readers' cursors only when it would otherwise run out of room.
class Outbox {
 public:
  /// `cursors` is indexed by rank.
  Outbox(Ring ring, const Cursor* cursors, RankSet readers, std::uint64_t first_step)
      : ring_(ring), cursors_(cursors), readers_(readers), released_(first_step) {}

  /// Where to write a post of at most half of the capacity. Null if there is no room yet.
  std::byte* reserve(std::uint64_t step, std::size_t bytes, Progress& progress) {
    if (step >= released_ + Ring::slot_count && !wait_for_slot(step, progress)) return nullptr;
    if (bytes > plan::inline_bytes) return reserve_bulk(step, bytes, progress);
    placement_ = Placement::beside;
    return slot_of(step).data;
  }

  /// Completes the post that was reserved last.
  void publish(std::uint64_t step, const Signature& signature) {
    Slot& slot = slot_of(step);
    slot.signature = signature;
    if (placement_ != Placement::beside) slot.location = location_;
    slot.stamp.store((step + 1) * Slot::placements + static_cast<std::uint64_t>(placement_),
                     std::memory_order_release);
    // A later call then need not wait for the line. Readers may already be watching the very next one.
    if (step + 2 < released_ + Ring::slot_count)
      prefetch_to_write(reinterpret_cast<const std::byte*>(&slot_of(step + 2)));
  }

  /// Posts an address, from which readers copy. False if there is no room yet.
  bool publish_reference(std::uint64_t step, const Signature& signature, const void* address,
                         Progress& progress);

  /// Those of `readers` that still need something from before `step`.
  RankSet behind(std::uint64_t step, RankSet readers) const;

 private:
  /// A post in the bulk area. Positions count all the bytes that have ever passed through.
  struct Extent {
    std::uint64_t step;
    std::uint64_t position;
  };

  Slot& slot_of(std::uint64_t step) const { return ring_.slots[step % Ring::slot_count]; }
  bool wait_for_slot(std::uint64_t step, Progress& progress);
  std::byte* reserve_bulk(std::uint64_t step, std::size_t bytes, Progress& progress);
  bool fits_below(std::uint64_t end);
  RankSet look_at_cursors();

  Ring ring_;
  const Cursor* cursors_;
  RankSet readers_;
  /// All readers were seen to have come this far.
  std::uint64_t released_;

  Placement placement_ = Placement::beside;
  std::uint64_t location_ = 0;

  std::uint64_t head_ = 0;
  std::size_t head_offset_ = 0;
  std::uint64_t oldest_extent_ = 0;
  std::uint64_t next_extent_ = 0;
  std::array<Extent, Ring::slot_count> extents_{};
};

}  // namespace tutti::shm
