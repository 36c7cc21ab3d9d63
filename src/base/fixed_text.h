#pragma once

#include <array>
#include <cstring>
#include <string>
#include <string_view>

namespace tutti {

/// Text that can be put in shared memory, or copied as bytes. What does not fit is cut off.
template <std::size_t Size>
class FixedText {
 public:
  FixedText() = default;
  explicit FixedText(std::string_view words) { words.copy(letters_.data(), Size - 1); }

  /// Another process may have written the letters, and left no end.
  std::string get() const { return {letters_.data(), strnlen(letters_.data(), Size - 1)}; }

 private:
  std::array<char, Size> letters_{};
};

}  // namespace tutti
