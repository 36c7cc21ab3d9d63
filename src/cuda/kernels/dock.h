#pragma once

#include "cuda/kernels/protocol.h"

/// What the host and the ferry kernel share. The ferry carries the data of calls that cross nodes between
/// device memory and the dock, which is pinned host memory. A thread on the host does the rest.
///
/// Its counts are stamps: an order's base, plus a number of segments. Bases grow, so an old stamp is too
/// small.
namespace tutti::cuda {

inline constexpr int ferry_lanes = 8;
inline constexpr std::size_t dock_staging_bytes = 4 * MiB;

/// One call. A segment is the same range of every block, and staging memory has room for two.
struct Leg {
  Mark mark;
  /// Null where the rank has no use for it.
  const std::byte* source;
  std::byte* destination;
  std::uint32_t source_blocks;
  std::uint32_t destination_blocks;
  /// Of one block.
  std::uint32_t segment_bytes;
  std::uint32_t staging_offset;

  TUTTI_SHARED std::uint64_t block_bytes() const { return mark.count * size_of(mark.type()); }
  TUTTI_SHARED std::uint64_t segments() const { return divide_up(block_bytes(), segment_bytes); }
  TUTTI_SHARED std::size_t length(std::uint64_t segment) const {
    return clip(segment * segment_bytes, segment_bytes, block_bytes());
  }

  /// Where a segment's blocks lie in staging memory, end to end.
  TUTTI_SHARED std::size_t outward_slot(std::uint64_t segment) const {
    return staging_offset + segment % 2 * (source_blocks + destination_blocks) * segment_bytes;
  }
  TUTTI_SHARED std::size_t inward_slot(std::uint64_t segment) const {
    return outward_slot(segment) + std::size_t{source_blocks} * segment_bytes;
  }
};

/// One collective, or messages that go side by side.
struct Order {
  static constexpr int capacity = 64;

  std::uint64_t base;
  int lanes;
  int leg_count;
  /// The collective's. The ferry reads one that has an address, and posts its bits.
  Factor factor;
  /// Legs from this size on wait for the host to choose their route. 0 if none does.
  std::uint64_t routed_from;
  Leg legs[capacity];

  TUTTI_SHARED bool asks_route(int leg) const {
    return routed_from != 0 && legs[leg].block_bytes() >= routed_from;
  }
};

/// Staging memory follows, from dock_header_bytes on.
struct Dock {
  /// Set by the host, after it has published the reason, to end every wait.
  alignas(line_pair) std::uint64_t stop;

  /// One more than the base of `order`, which it publishes to the host.
  alignas(line_pair) std::uint64_t posted;
  Order order;

  /// Twice the order's first stamp, plus 1 if the network adapter works on the leg's buffer itself. The leg
  /// is then one segment, of which the ferry carries nothing. It publishes nothing else.
  alignas(line_pair) std::uint64_t routes[Order::capacity];
  /// A lane has put its share of this many segments in, and taken its share of all but the last two out.
  alignas(line_pair) std::uint64_t loaded[Order::capacity][ferry_lanes];
  /// The host has finished with this many. Publishes what came for them, and hands their slots back.
  alignas(line_pair) std::uint64_t served[Order::capacity];
};
inline constexpr std::size_t dock_header_bytes = round_up(sizeof(Dock), page_alignment);
inline constexpr std::size_t dock_bytes = dock_header_bytes + dock_staging_bytes;

struct FerryLaunch {
  /// Lanes take turns at pieces of this size.
  static constexpr std::uint32_t piece = 32 * KiB;

  Dock* dock;
  /// In device memory: the base of the next order.
  std::uint64_t* base;
  /// Without its base.
  Order order;
};
static_assert(sizeof(FerryLaunch) <= 4 * KiB, "the limit on a kernel's parameters");

}  // namespace tutti::cuda
