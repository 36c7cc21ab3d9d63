#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace tutti::result {

inline double mean(const std::vector<double>& values) {
  return values.empty() ? 0 : std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// The sample standard deviation. 0 unless there are two values.
inline double deviation(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  const double middle = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - middle) * (value - middle);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

/// The same, as a share of the mean.
inline double scatter(const std::vector<double>& values) {
  const double middle = mean(values);
  return middle == 0 ? 0 : deviation(values) / middle;
}

/// The value nearest to that share of the way from the least to the greatest, and of two the greater. 0 if
/// there is none.
inline double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

}  // namespace tutti::result
