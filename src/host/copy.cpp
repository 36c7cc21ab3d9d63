#include "host/copy.h"

#include <algorithm>
#include <cstdint>

#include "base/prefetch.h"
#include "base/sizes.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace tutti::host {
namespace {

#if defined(__x86_64__)

template <Stores How>
[[gnu::target("avx2")]] void copy_lines(std::byte* destination, const std::byte* source, std::size_t bytes) {
  // As many lines as a core can have on their way.
  constexpr std::size_t ahead = 16 * cache_line;
  if constexpr (How == Stores::claiming) prefetch_to_write(destination, std::min(bytes, ahead));
  for (std::size_t offset = 0; offset != bytes; offset += cache_line) {
    auto* to = reinterpret_cast<__m256i*>(destination + offset);
    const auto* from = reinterpret_cast<const __m256i*>(source + offset);
    if (How == Stores::claiming && offset + ahead < bytes) prefetch_to_write(destination + offset + ahead);
    if constexpr (How == Stores::streaming) {
      _mm256_stream_si256(to, _mm256_loadu_si256(from));
      _mm256_stream_si256(to + 1, _mm256_loadu_si256(from + 1));
    } else {
      _mm256_store_si256(to, _mm256_loadu_si256(from));
      _mm256_store_si256(to + 1, _mm256_loadu_si256(from + 1));
    }
  }
  if constexpr (How == Stores::streaming) _mm_sfence();
}

void string_move(std::byte* destination, const std::byte* source, std::size_t bytes) {
  // The sanitizers do not see what assembly touches.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  asm volatile("rep movsb" : "+D"(destination), "+S"(source), "+c"(bytes) : : "memory");
#else
  std::memcpy(destination, source, bytes);
#endif
}

#endif

}  // namespace

void copy_large(std::byte* destination, const std::byte* source, std::size_t bytes,
                [[maybe_unused]] Stores stores) {
#if defined(__x86_64__)
  if (stores == Stores::string) return string_move(destination, source, bytes);
  if (__builtin_cpu_supports("avx2")) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(destination) % cache_line;
    const std::size_t body = round_down(bytes - head, cache_line);
    if (head != 0) std::memcpy(destination, source, cache_line);
    const auto lines = stores == Stores::streaming  ? copy_lines<Stores::streaming>
                       : stores == Stores::claiming ? copy_lines<Stores::claiming>
                                                    : copy_lines<Stores::plain>;
    lines(destination + head, source + head, body);
    const std::size_t last = bytes - cache_line;
    if (head + body != bytes) std::memcpy(destination + last, source + last, cache_line);
    return;
  }
#endif
  std::memcpy(destination, source, bytes);
}

}  // namespace tutti::host
