#pragma once

#include <cstddef>
#include <cstring>

namespace tutti::host {

/// How a long copy writes.
enum class Stores {
  plain,
  /// Asks for the lines well ahead, as suits those that other cores have read.
  claiming,
  /// By the processor's own instruction, which need not fetch the lines that it overwrites.
  string,
  /// Past the caches.
  streaming,
};

void copy_large(std::byte* destination, const std::byte* source, std::size_t bytes, Stores stores);

inline void copy(std::byte* destination, const std::byte* source, std::size_t bytes,
                 Stores stores = Stores::plain) {
  if (bytes >= 256) {
    copy_large(destination, source, bytes, stores);
  } else if (bytes != 0) {
    std::memcpy(destination, source, bytes);
  }
}

}  // namespace tutti::host
