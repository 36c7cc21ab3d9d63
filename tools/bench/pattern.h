#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "bench/float_format.h"

namespace tutti::bench {

/// Test data that varies with rank and position, and whose reduction is known without visiting every rank.
/// Every partial result is exactly representable, so any order of combining gives the same bits.
///
/// Most of it telescopes: with pseudo-random g, rank r holds g(r + 1) - g(r), and n ranks sum to g(n) - g(0).
/// Elements are bit patterns, in the low bytes of an integer.
class Pattern {
 public:
  /// Without `op`, the data is only moved, and can be any bits.
  Pattern(DataType type, std::optional<ReduceOp> op, int ranks, std::uint64_t seed);

  std::uint64_t input(int rank, std::size_t position) const;
  std::uint64_t reduced(std::size_t position) const;

  /// Writes `count` elements from `position` on: those of the rank `source`, or else the reduced ones.
  void write(std::optional<int> source, std::size_t position, std::size_t count, std::byte* to) const;

  /// Whether `actual` is a floating-point average that a library may give if, like NCCL, it scales each input
  /// by a rounded 1/n before it sums.
  bool is_prescaled_average(std::uint64_t expected, std::uint64_t actual) const;

 private:
  std::uint64_t key_of(std::size_t position) const;
  int turn_of(std::uint64_t key, int rank) const;
  std::uint64_t extreme(std::uint64_t key, std::optional<int> rank) const;
  std::uint64_t integer_between(std::uint64_t key, int first, int end) const;
  std::uint64_t integer_average(std::uint64_t sum) const;
  double float_sum(std::uint64_t key, int first_turn, int end_turn) const;
  double float_product(std::uint64_t key, int first_turn, int end_turn) const;

  std::optional<ReduceOp> op_;
  std::optional<FloatFormat> format_;
  std::size_t element_size_;
  bool is_signed_;
  int ranks_;
  std::uint64_t seed_;
  std::uint64_t mask_;

  // For floating point only.
  std::uint32_t exact_limit_ = 0;  ///< Whole numbers up to this are representable.
  int addends_ = 0;                ///< How many ranks hold more than zero at one position of a sum.
  std::uint32_t spread_ = 0;       ///< An addend is from 1 to 2 x spread + 1.
};

}  // namespace tutti::bench
