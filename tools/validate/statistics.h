#pragma once

#include <algorithm>

#include "result/statistics.h"

namespace tutti::validate {

using result::mean;
using result::median;
using result::quantile;
using result::scatter;

/// Above this scatter, a measurement is noisy.
inline constexpr double noisy = 0.05;

/// How much slower than its peers something may be. Noise widens what the user allows, up to a half.
inline double tolerance_with(double allowed, double typical_scatter) {
  return std::max(allowed, std::min(3 * typical_scatter, 0.5));
}

}  // namespace tutti::validate
