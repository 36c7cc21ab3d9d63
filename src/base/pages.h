#pragma once

#include <cstddef>

#include "base/sizes.h"

/// Asking the kernel to back shared memory well. Where it declines, the memory is only slower.
namespace tutti {

inline constexpr std::size_t huge_page = 2 * MiB;

/// Maps a file, shared and writable, at an address where it can have huge pages. Null, with errno, on
/// failure.
std::byte* map_on_huge_boundary(int descriptor, std::size_t bytes);

/// Makes one huge page of such a mapping, which may be in use, or else maps its small pages now, so that no
/// later access pays for a fault. Each process must ask.
void map_as_huge_page(std::byte* start);

}  // namespace tutti
