#pragma once

#include <string_view>
#include <vector>

namespace tutti {

/// The words between runs of `separators`. None is empty.
inline std::vector<std::string_view> split(std::string_view line, std::string_view separators = " \t\n") {
  std::vector<std::string_view> words;
  for (std::size_t at = line.find_first_not_of(separators); at != line.npos;) {
    const std::size_t end = line.find_first_of(separators, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(separators, end);
  }
  return words;
}

}  // namespace tutti
