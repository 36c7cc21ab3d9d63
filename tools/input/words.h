#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/split.h"

namespace tutti::input {

using Words = std::vector<std::string_view>;

inline bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

inline bool is_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\n';
}

inline bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

inline std::string_view trim(std::string_view words) {
  while (!words.empty() && is_blank(words.front())) words.remove_prefix(1);
  while (!words.empty() && is_blank(words.back())) words.remove_suffix(1);
  return words;
}

std::string lower_case(std::string_view words);

using tutti::split;

/// Empty unless the whole word is a finite number that fits.
template <typename Number>
std::optional<Number> to_number(std::string_view word) {
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(value)) return std::nullopt;
  }
  return value;
}

/// The number that the text starts with, which may be hexadecimal: "400 Gb/sec", "0x33bf".
std::optional<double> leading_number(std::string_view words);

/// The fewest letters to add, drop or change.
std::size_t edit_distance(std::string_view one, std::string_view other);

}  // namespace tutti::input
