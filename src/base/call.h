#pragma once

#include <cstddef>
#include <cstdint>

#include "base/types.h"

namespace tutti {

/// What the ranks of an operation must agree on. It travels in every header, and is compared on arrival.
struct Signature {
  /// The low bits of the call's number.
  std::uint32_t sequence = 0;
  /// For a collective, a hash of all those before it, and never 0. Ranks can disagree without reading each
  /// other's headers, as when each takes itself for the root; this tells them at the next call in which they
  /// do. For a message, its tag.
  std::uint32_t history = 0;
  std::uint64_t count = 0;
  /// The root, or the receiver of a send, or the sender of a receive. Otherwise 0.
  std::int32_t root = 0;
  Collective collective = Collective::all_reduce;
  DataType type = DataType::int8;
  /// `sum` where nothing is reduced.
  ReduceOp op = ReduceOp::sum;
  Memory memory = Memory::host;

  bool operator==(const Signature&) const = default;
};
static_assert(sizeof(Signature) == 24, "a signature has no padding, and shares a cache line with its data");

/// Names a call in reports. It fits in a word, so that kernels and streams can publish it.
struct CallName {
  /// 0 for a wait that is part of no call.
  std::uint64_t number = 0;
  Collective collective = Collective::all_reduce;

  static constexpr int collective_bits = 4;
  /// It is never 0, and has only the low bits of a number too large to be counted to.
  TUTTI_SHARED std::uint64_t word() const {
    return (number << collective_bits | (std::uint64_t(collective) + 1)) & ~std::uint64_t{0} >> 1;
  }
  static CallName in(std::uint64_t word) {
    return {word >> collective_bits, Collective(word % (1 << collective_bits) - 1)};
  }
};

/// What a rank multiplies its input by in a scaled sum: one element, which is at `address` unless that is
/// null.
struct Factor {
  std::uint64_t bits = 0;
  const void* address = nullptr;

  TUTTI_SHARED std::uint64_t read(DataType type) const {
    if (address == nullptr) return bits;
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < size_of(type); ++index)
      value |= std::uint64_t{static_cast<const std::uint8_t*>(address)[index]} << 8 * index;
    return value;
  }
};

/// What a tuner has chosen for a collective. All ranks must be given the same.
struct Advice {
  enum class Shape : std::uint8_t { none, tree, ring };

  Shape shape = Shape::none;
  /// Thread blocks, or 0.
  std::uint8_t blocks = 0;
};

/// One rank's arguments to one operation.
struct Call {
  Signature signature;
  /// Null where the rank has no use for it.
  const std::byte* send = nullptr;
  std::byte* receive = nullptr;
  void* stream = nullptr;
  /// Counts a communicator's collectives, or the messages from one rank to another, from 1.
  std::uint64_t number = 0;
  Factor factor{};
  Advice advice{};

  /// The size of one block.
  std::size_t bytes() const { return signature.count * size_of(signature.type); }
  bool is_scaled() const { return signature.op == ReduceOp::scaled_sum; }
  int peer() const { return signature.root; }
  CallName name() const { return {number, signature.collective}; }
};

inline bool is_on_cuda(const Call& call) {
  return call.signature.memory == Memory::cuda;
}

/// Calls with the same number go one after another: the collectives, and the messages each way with each
/// peer.
inline int queue_of(const Call& call) {
  if (!is_point_to_point(call.signature.collective)) return -1;
  return 2 * call.peer() + (call.signature.collective == Collective::send ? 1 : 0);
}

/// What the sender's signature must be, for the receive that `rank` makes with `own`.
inline Signature matching_send(Signature own, int rank) {
  own.collective = Collective::send;
  own.root = rank;
  return own;
}

}  // namespace tutti
