#include "host/inflow.h"

#include <algorithm>
#include <bit>

#include "host/copy.h"

namespace tutti::host {
namespace {

/// One read from another process: long enough to hide the system call, and short enough for a prompt abort.
constexpr std::size_t read_bytes = 1 * MiB;

}  // namespace

void Inflow::advance(Progress& progress, std::uint64_t limit) {
  if (taken_ >= limit) return;
  for (const int writer : pending_) {
    if (!take_piece(writer)) continue;
    pending_ = pending_.without(writer);
    progress.moved = true;
  }
  if (!pending_.empty()) {
    progress.awaited |= pending_;
    return;
  }

  std::uint64_t end = taken_ + 1;
  if (referenced_.empty()) {
    if (writers_.empty()) end = limit;
  } else {
    // References are read many steps at a time, and behind the pieces, so that they never hold those up.
    const std::uint64_t stride = read_bytes / cut_.piece;
    if (writers_.empty()) end = std::min(limit, read_ + stride);
    if (end == read_ + stride || end == cut_.steps) read_references(end);
  }
  taken_ = end;
  pending_ = writers_;
  cut_.release(taken_);
  progress.moved = true;
}

bool Inflow::take_piece(int writer) {
  const shm::Slot* slot = node_.find(cut_.bus, writer, cut_.first_step + taken_, signature_);
  if (slot == nullptr) return false;
  if (slot->placement() == shm::Placement::reference) {
    addresses_[writer] = slot->location;
    referenced_.add(writer);
    writers_ = writers_.without(writer);
    return true;
  }
  const int block = block_for_each_ ? writer : 0;
  const std::byte* piece = cut_.place(cut_.bus.rings[writer].data_of(*slot), taken_, writer, node_.rank());
  copy(destination_ + cut_.offset(taken_, block), piece, cut_.length(taken_, block), stores_);
  return true;
}

void Inflow::read_references(std::uint64_t end) {
  const int rank = node_.rank();
  const std::size_t bytes = clip(read_ * cut_.piece, (end - read_) * cut_.piece, cut_.block);
  // Each rank starts with its neighbour, so that they do not all pin the same pages at once.
  for (const int distance : RankSet(std::rotr(referenced_.bits(), rank))) {
    const int writer = (rank + distance) % max_node_ranks;
    node_.read_from(writer, destination_ + cut_.offset(read_, block_for_each_ ? writer : 0),
                    addresses_[writer] + cut_.offset(read_, cut_.personal ? rank : 0), bytes);
  }
  read_ = end;
}

}  // namespace tutti::host
