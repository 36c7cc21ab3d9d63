#pragma once

#include <array>
#include <span>

#include "base/keyed_hash.h"
#include "base/text.h"
#include "cuda/layout.h"

/// What ranks tell each other about their registered buffers. It goes over Unix sockets, which can carry a
/// descriptor.
namespace tutti::cuda {

struct Notice {
  enum class Kind : std::uint32_t {
    /// The buffer has been deregistered, and no call uses it any more.
    withdrawn,
    /// It is of no use to any peer, or only to those in the same context.
    unfit,
    unshareable,
    by_handle,
    /// The descriptor comes with the notice.
    by_descriptor,
  };

  /// The receiver's, which only the ranks can know.
  Token password;
  Kind kind;
  std::int32_t rank;
  std::uint64_t serial;
  /// Counts the sender's windows from 1, and is 0 for other buffers.
  std::uint64_t window;
  /// At the sender's addresses.
  std::byte* data;
  std::uint64_t bytes;
  std::byte* allocation;
  std::uint64_t allocation_bytes;
  std::array<char, 64> handle;
};

/// The answer to each notice that is not a withdrawal.
struct Receipt {
  std::uint64_t serial;
  /// Of the buffer, for the rank that answers. Null if it cannot reach it.
  std::byte* address;
};

inline std::string socket_name_of(const Offer& offer) {
  return text("tutti-buffers-{:x}", offer.socket_number);
}

}  // namespace tutti::cuda
