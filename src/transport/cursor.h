#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include <sys/uio.h>

namespace tutti::transport {

/// Walks through the pieces that a link is given.
class Cursor {
 public:
  explicit Cursor(std::span<const iovec> pieces) : next_(pieces.data()) {
    for (const iovec& piece : pieces) left_ += piece.iov_len;
  }

  std::size_t left() const { return left_; }

  void gather(std::byte* to, std::size_t bytes) {
    walk(bytes,
         [&](std::byte* part, std::size_t done, std::size_t size) { std::memcpy(to + done, part, size); });
  }

  void scatter(const std::byte* from, std::size_t bytes) {
    walk(bytes,
         [&](std::byte* part, std::size_t done, std::size_t size) { std::memcpy(part, from + done, size); });
  }

 private:
  void walk(std::size_t bytes, auto copy) {
    left_ -= bytes;
    for (std::size_t done = 0; done < bytes;) {
      while (piece_.iov_len == 0) piece_ = *next_++;
      auto* part = static_cast<std::byte*>(piece_.iov_base);
      const std::size_t size = std::min(piece_.iov_len, bytes - done);
      copy(part, done, size);
      piece_ = {part + size, piece_.iov_len - size};
      done += size;
    }
  }

  const iovec* next_;
  iovec piece_{};
  std::size_t left_ = 0;
};

}  // namespace tutti::transport
