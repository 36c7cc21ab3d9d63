#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace tutti::observe {

/// How long the UTF-8 character is that `words` begin with. 0 if it is not one.
inline std::size_t character_length(std::string_view words) {
  const auto byte = [&](std::size_t at) {
    return at < words.size() ? static_cast<unsigned char>(words[at]) : 0;
  };
  const int first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  // These leave out overlong forms, surrogates and what lies beyond Unicode.
  if (byte(1) < (first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80)) return 0;
  if (byte(1) > (first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf)) return 0;
  const std::size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (std::size_t at = 2; at < length; ++at) {
    if (byte(at) >> 6 != 2) return 0;
  }
  return length;
}

/// A string of JSON that is also the value of a Prometheus label. What either cannot hold becomes U+FFFD.
/// Every line repeats it, so it is cut after 256 bytes.
inline std::string quoted(std::string_view words) {
  std::string result = "\"";
  while (!words.empty() && result.size() <= 256) {
    const std::size_t length = character_length(words);
    const char first = words.front();
    if (first == '"' || first == '\\' || first == '\n') {
      result += {'\\', first == '\n' ? 'n' : first};
    } else {
      result += length == 0 || (length == 1 && (first < ' ' || first == '\x7f')) ? "\xef\xbf\xbd"
                                                                                 : words.substr(0, length);
    }
    words.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result + '"';
}

}  // namespace tutti::observe
