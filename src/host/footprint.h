#pragma once

#include <algorithm>
#include <cstdint>

#include "base/sizes.h"
#include "plan/shape.h"

namespace tutti::host {

/// How many blocks the larger buffer of a collective has, on the ranks that have both.
inline std::size_t blocks_in(const Signature& signature, int ranks) {
  return plan::has_one_block(signature.collective) ? 1 : ranks;
}

/// Whether a collective's time goes to round trips rather than to its bytes. All ranks give the same answer.
inline bool is_small(const Call& call, int ranks) {
  return call.bytes() * blocks_in(call.signature, ranks) <= 16 * KiB;
}

/// Holds all the memory that one rank uses in some collectives, and perhaps more.
class Footprint {
 public:
  Footprint() = default;
  Footprint(const Call& call, int ranks) {
    const plan::Shape shape = plan::shape_of({.collective = call.signature.collective}, 1);
    input_ = Range::at(call.send, call.bytes() * (shape.send_blocks ? ranks : 1));
    factor_ = Range::at(call.factor.address, size_of(call.signature.type));
    output_ = Range::at(call.receive, call.bytes() * (shape.receive_blocks ? ranks : 1));
  }

  void add(const Footprint& other) {
    input_.add(other.input_);
    factor_.add(other.factor_);
    output_.add(other.output_);
  }

  /// Whether one writes what the other uses.
  bool collides_with(const Footprint& other) const {
    return output_.overlaps(other.output_) || feeds(other) || other.feeds(*this);
  }

 private:
  struct Range {
    static Range at(const void* start, std::size_t bytes) {
      const auto address = reinterpret_cast<std::uintptr_t>(start);
      return start != nullptr ? Range{address, address + bytes} : Range{};
    }
    void add(Range other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
    bool overlaps(Range other) const { return begin < other.end && other.begin < end; }

    std::uintptr_t begin = UINTPTR_MAX;
    std::uintptr_t end = 0;
  };

  bool feeds(const Footprint& other) const {
    return output_.overlaps(other.input_) || output_.overlaps(other.factor_);
  }

  Range input_;
  Range factor_;
  Range output_;
};

}  // namespace tutti::host
