#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "result/document.h"

/// Numbers and lists, as people read them.
namespace tutti::result {

/// "8 B", "1.5 MiB".
std::string size_in_words(double bytes);
std::string size_in_words(std::integral auto bytes) {
  return size_in_words(static_cast<double>(bytes));
}

/// With three digits or so, and no exponent.
std::string rounded(double number);

/// "1 rank", "3 ranks".
std::string counted(std::size_t count, std::string_view noun);

/// "a, b, c and 5 more".
std::string listed(const std::vector<std::string>& items, std::size_t most = 6);

template <typename Range>
std::string listed(const Range& items, std::size_t most = 6) {
  return listed(std::vector<std::string>(items.begin(), items.end()), most);
}

/// "-" for what is unknown.
std::string to_words(const Value& value);

/// A key of JSON as a heading: "link_layer" is "link layer".
std::string heading(std::string key);

/// "node02, rank 5, mlx5_1:1", as far as these are known.
std::string whereabouts(const Finding& finding);

/// "file:line".
std::string place_of(const Evidence& evidence);

/// "1 error and 2 warnings", or that there are none.
std::string tally(const Document& document);

/// Orders node2 before node10.
bool is_naturally_before(const std::string& one, const std::string& other);

}  // namespace tutti::result
