#pragma once

#include <cstddef>

#include "base/sizes.h"

namespace tutti {

/// Asks for the first few lines, after which the processor finds the rest by itself.
inline void prefetch_start_of(const std::byte* data, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes && offset < 8 * cache_line; offset += cache_line)
    __builtin_prefetch(data + offset);
}

/// Also takes the lines from the cores that have copies.
inline void prefetch_to_write(const std::byte* start, std::size_t bytes = 1) {
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
#ifdef __x86_64__
    // The built-in becomes a plain prefetch here, though x86-64 processors without this one ignore it.
    asm volatile("prefetchw %0" : : "m"(start[offset]));
#else
    __builtin_prefetch(start + offset, 1);
#endif
  }
}

}  // namespace tutti
