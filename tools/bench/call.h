#pragma once

#include "bench/layout.h"
#include "bench/library.h"
#include "bench/rank.h"

namespace tutti::bench {

/// One rank's call for one half of a row, with all that can be worked out before the clock starts.
class Call {
 public:
  Call(const Library& library, const Case& row, const Rank& rank, bool in_place, int unaligned_elements);

  /// A step uses the result of the one before, so each needs a group of its own.
  int steps() const;

  /// Calls the library, on buffers `shift` bytes after input() and output().
  void issue(int step, std::size_t shift) const;

  const Case& row() const { return row_; }
  const Rank& rank() const { return rank_; }
  const Layout& layout() const { return layout_; }
  std::byte* input() const { return input_; }
  std::byte* output() const { return output_; }

 private:
  void send(const std::byte* from, std::size_t count, int peer) const;
  void receive(std::byte* to, std::size_t count, int peer) const;
  void exchange_blocks(const std::byte* input, std::byte* output) const;
  void exchange_in_hypercube(int step, const std::byte* input, std::byte* output) const;
  void issue_as_group(int step, const std::byte* input, std::byte* output) const;

  const Library& library_;
  const Rank& rank_;
  Case row_;
  Layout layout_;
  Shares sent_;
  Shares received_;
  ncclDataType_t type_;
  cudaStream_t stream_;
  std::byte* input_;
  std::byte* output_;
};

/// Waits for the calls that the rank has queued, and throws if one has failed.
void await_calls(const Library& library, const Rank& rank);

}  // namespace tutti::bench
