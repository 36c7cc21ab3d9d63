#include "base/pages.h"

#include <cerrno>
#include <cstdint>

#include <sys/mman.h>
#include <unistd.h>

namespace tutti {
namespace {

/// MADV_POPULATE_WRITE and MADV_COLLAPSE, which older headers lack.
constexpr int populate_write = 23;
constexpr int collapse = 25;

}  // namespace

std::byte* map_on_huge_boundary(int descriptor, std::size_t bytes) {
  const std::size_t room = round_up(bytes, page_alignment) + huge_page;
  void* reserved = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED) return nullptr;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(reserved) % huge_page;
  std::byte* start = static_cast<std::byte*>(reserved) + before;
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
    const int cause = errno;
    munmap(reserved, room);
    errno = cause;
    return nullptr;
  }
  const std::size_t used = round_up(bytes, sysconf(_SC_PAGESIZE));
  if (before != 0) munmap(reserved, before);
  munmap(start + used, room - before - used);
  return start;
}

void map_as_huge_page(std::byte* start) {
  // The kernel passes over a stretch that has no page yet.
  madvise(start, 1, populate_write);
  if (madvise(start, huge_page, collapse) != 0) madvise(start, huge_page, populate_write);
}

}  // namespace tutti
