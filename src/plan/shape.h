#pragma once

#include <array>

#include "base/call.h"
#include "base/rank_set.h"

namespace tutti::plan {

/// Who gives and who gets in a collective. With the choice of reducing or copying, this tells the eight
/// collectives apart, so the host and the GPU each need one routine for all of them.
struct Shape {
  RankSet senders;
  RankSet receivers;
  /// A send buffer has a block for each receiver. Otherwise they all get its one block.
  bool send_blocks = false;
  /// A receive buffer has a block for each sender.
  bool receive_blocks = false;

  /// The other ranks that get something from `rank`, and those that give it something.
  constexpr RankSet readers_of(int rank) const {
    return senders.contains(rank) ? receivers.without(rank) : RankSet();
  }
  constexpr RankSet writers_to(int rank) const {
    return receivers.contains(rank) ? senders.without(rank) : RankSet();
  }
};

constexpr Shape shape_of(const Signature& signature, int ranks) {
  const RankSet all = RankSet::all(ranks);
  const RankSet root = RankSet::only(signature.root);
  switch (signature.collective) {
    case Collective::reduce:
      return {all, root};
    case Collective::reduce_scatter:
      return {all, all, true};
    case Collective::broadcast:
      return {root, all};
    case Collective::all_gather:
      return {all, all, false, true};
    case Collective::gather:
      return {all, root, false, true};
    case Collective::scatter:
      return {root, all, true};
    case Collective::all_to_all:
      return {all, all, true, true};
    default:
      return {all, all};
  }
}

/// Whether both buffers are one block, however many ranks there are.
constexpr bool has_one_block(Collective collective) {
  const Shape shape = shape_of({.collective = collective}, 1);
  return !shape.send_blocks && !shape.receive_blocks;
}

/// One rank's part in a call, on a communicator of any size.
struct Role {
  bool sends;
  bool receives;
  bool send_blocks;
  bool receive_blocks;
};

/// By collective, for the root and then for any other rank.
inline constexpr auto roles = [] {
  std::array<std::array<Role, 2>, collective_count> table{};
  for (int index = 0; index < collective_count; ++index) {
    const auto collective = static_cast<Collective>(index);
    const Shape shape = shape_of({.collective = collective}, 2);
    for (const int rank : {0, 1}) {
      table[index][rank] = {shape.senders.contains(rank) && collective != Collective::receive,
                            shape.receivers.contains(rank) && collective != Collective::send,
                            shape.send_blocks, shape.receive_blocks};
    }
  }
  return table;
}();

constexpr Role role_of(const Signature& signature, int rank) {
  return roles[static_cast<int>(signature.collective)][rank == signature.root ? 0 : 1];
}

}  // namespace tutti::plan
