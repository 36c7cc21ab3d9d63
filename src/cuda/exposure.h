#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>

#include "base/rank_set.h"

namespace tutti::cuda {

/// A registered buffer.
struct Exposure {
  std::byte* data;
  std::size_t bytes;
  std::uint64_t serial;
  /// Counts the rank's windows from 1, and is 0 for other buffers.
  std::uint64_t window;
  /// Where each rank has it.
  std::array<std::byte*, max_node_ranks> addresses{};

  std::byte* address_for(int rank, const std::byte* inside) const {
    return addresses[rank] + (inside - data);
  }
};

/// Gives the buffer that holds a range, if all ranks can reach it. It stays within their reach while the
/// result is held.
using FindExposure = std::function<std::shared_ptr<const Exposure>(const void* data, std::size_t bytes)>;

}  // namespace tutti::cuda
