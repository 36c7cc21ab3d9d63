#pragma once

#include <array>

#include "host/cut.h"

namespace tutti::host {

/// The stage of an operation that copies other ranks' posts into a buffer. Each writer chooses for itself
/// between posting pieces and posting a reference.
class Inflow {
 public:
  /// With `block_for_each`, `destination` has a block for each writer.
  Inflow(Node& node, const Cut& cut, const Signature& signature, std::byte* destination, bool block_for_each,
         RankSet writers, Stores stores)
      : node_(node),
        cut_(cut),
        signature_(signature),
        destination_(destination),
        block_for_each_(block_for_each),
        stores_(stores),
        writers_(writers),
        pending_(writers) {}

  /// Takes no step from `limit` on.
  void advance(Progress& progress, std::uint64_t limit);
  void advance(Progress& progress) { advance(progress, cut_.steps); }

  bool done() const { return taken_ == cut_.steps; }

 private:
  bool take_piece(int writer);
  void read_references(std::uint64_t end);

  Node& node_;
  const Cut& cut_;
  const Signature& signature_;
  std::byte* destination_;
  bool block_for_each_;
  Stores stores_;

  /// The writers that post pieces, and those of them whose piece of the current step is still to come.
  RankSet writers_;
  RankSet pending_;
  std::uint64_t taken_ = 0;

  /// The writers that posted a reference, their addresses, and how many steps' worth has been read from them.
  RankSet referenced_;
  std::uint64_t read_ = 0;
  std::array<std::uint64_t, max_node_ranks> addresses_;
};

}  // namespace tutti::host
