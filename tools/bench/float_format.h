#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include "base/types.h"

namespace tutti::bench {

/// A binary floating-point type.
struct FloatFormat {
  int exponent_bits = 0;
  int fraction_bits = 0;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  /// The least subnormal number.
  double smallest() const { return std::ldexp(1, 1 - bias() - fraction_bits); }

  /// Rounds to nearest, ties to even. `value` must be within the type's range.
  std::uint64_t encode(double value) const;
  /// Reads an infinity or a NaN of a narrow type as a number beyond its range.
  double decode(std::uint64_t bits) const;
};

// Inline, so that writing a pattern can be flattened.
inline std::uint64_t FloatFormat::encode(double value) const {
  const auto wide = std::bit_cast<std::uint64_t>(value);
  if (fraction_bits == 52) return wide;
  if (fraction_bits == 23) return std::bit_cast<std::uint32_t>(static_cast<float>(value));

  const std::uint64_t sign = wide >> 63 << (exponent_bits + fraction_bits);
  const std::uint64_t magnitude = wide & INT64_MAX;
  const std::uint64_t bias_change = 1023 - bias();
  if (magnitude == 0) return sign;
  if (magnitude >> 52 <= bias_change) {
    return sign | static_cast<std::uint64_t>(std::nearbyint(std::abs(value) / smallest()));
  }
  const int dropped = 52 - fraction_bits;
  const std::uint64_t rounded =
      magnitude + (std::uint64_t{1} << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
  return sign | ((rounded >> dropped) - (bias_change << fraction_bits));
}

inline double FloatFormat::decode(std::uint64_t bits) const {
  const std::uint64_t one = std::uint64_t{1} << fraction_bits;
  const int exponent = static_cast<int>(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
  const auto significand = static_cast<double>((bits & (one - 1)) | (exponent != 0 ? one : 0));
  const double magnitude = std::ldexp(significand, std::max(exponent, 1) - bias() - fraction_bits);
  return (bits >> (exponent_bits + fraction_bits) & 1) != 0 ? -magnitude : magnitude;
}

/// None for an integer type.
inline std::optional<FloatFormat> format_of(DataType type) {
  switch (type) {
    case DataType::float16:
      return FloatFormat{5, 10};
    case DataType::float32:
      return FloatFormat{8, 23};
    case DataType::float64:
      return FloatFormat{11, 52};
    case DataType::bfloat16:
      return FloatFormat{8, 7};
    case DataType::float8_e4m3:
      return FloatFormat{4, 3};
    case DataType::float8_e5m2:
      return FloatFormat{5, 2};
    default:
      return std::nullopt;
  }
}

}  // namespace tutti::bench
