#pragma once

#include <algorithm>

#include "base/progress.h"
#include "base/sizes.h"
#include "host/copy.h"

namespace tutti::host {

/// A copy within one rank, a piece at a time: a stage of a collective, or a send to oneself.
class LocalCopy {
 public:
  LocalCopy(std::byte* destination, const std::byte* source, std::size_t bytes, std::size_t piece,
            Stores stores)
      : destination_(destination),
        source_(source),
        bytes_(destination == source ? 0 : bytes),
        piece_(piece),
        stores_(stores) {}

  /// Copies nothing from the offset `limit` on.
  void advance(Progress& progress, std::size_t limit) {
    const std::size_t bytes = clip(copied_, piece_, std::min(limit, bytes_));
    if (bytes == 0) return;
    copy(destination_ + copied_, source_ + copied_, bytes, stores_);
    copied_ += bytes;
    progress.moved = true;
  }

  Progress advance() {
    Progress progress;
    advance(progress, bytes_);
    progress.done = done();
    return progress;
  }

  bool done() const { return copied_ == bytes_; }

 private:
  std::byte* destination_;
  const std::byte* source_;
  std::size_t bytes_;
  std::size_t piece_;
  Stores stores_;
  std::size_t copied_ = 0;
};

}  // namespace tutti::host
