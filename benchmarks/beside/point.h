#pragma once

#include <cstdlib>
#include <memory>

#include "library.h"

namespace beside {

/// Ordinary heap memory that starts on a page.
class Buffer {
 public:
  explicit Buffer(std::size_t count);
  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };

  std::unique_ptr<float, Free> data_;
};

/// How many elements the larger buffer of a call has.
std::size_t elements_of(Collective collective, int count, World world);

double largest_of_all_ranks(double value);

/// One collective at one size.
class Point {
 public:
  Point(World world, const Call& call) : world_(world), call_(call) {}

  /// Whether a call gives this rank the right result.
  bool is_done_right_by(Library& library);

  /// The slowest rank's mean time for one call. With `fresh`, the input is written again before each, as by a
  /// program that computes it.
  double seconds_per_call(Library& library, int calls, bool fresh);

 private:
  void write_input();
  bool holds(int block, std::size_t first_index, int ranks, int offset) const;

  World world_;
  Call call_;
};

}  // namespace beside
