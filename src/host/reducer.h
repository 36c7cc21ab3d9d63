#pragma once

#include <array>

#include "base/prefetch.h"
#include "host/cut.h"
#include "host/scaling.h"

namespace tutti::host {

/// The stage of an operation that combines, step by step and in rank order, this rank's own piece with those
/// that all others have posted.
class Reducer {
 public:
  Reducer(Node& node, const Cut& cut, const Call& call)
      : node_(node), cut_(cut), call_(call), pending_(node.others()) {}

  /// Whether all the pieces of the current step have come.
  bool ready(Progress& progress) {
    for (const int writer : pending_) {
      const shm::Slot* slot = node_.find(cut_.bus, writer, cut_.first_step + step_, call_.signature);
      if (slot == nullptr) continue;
      sources_[writer] = cut_.place(cut_.bus.rings[writer].data_of(*slot), step_, writer, node_.rank());
      // Its first lines can come while the others are awaited.
      prefetch_start_of(sources_[writer], length());
      pending_ = pending_.without(writer);
    }
    progress.awaited |= pending_;
    return pending_.empty();
  }

  /// Does the current step, once it is ready. The arguments are those of reduce::Job.
  void reduce(std::byte* destination, std::byte* second_destination, bool streaming, Progress& progress) {
    if (const std::size_t bytes = length(); bytes != 0) {
      sources_[node_.rank()] = own_piece(bytes);
      node_.kernel_for(call_.signature)({.sources = std::span(sources_).first(node_.ranks()),
                                         .destination = destination,
                                         .second_destination = second_destination,
                                         .count = bytes >> std::countr_zero(size_of(call_.signature.type)),
                                         .streaming = streaming});
    }
    pending_ = node_.others();
    cut_.release(++step_);
    progress.moved = true;
  }

  /// Gives up all steps, on a rank that gets no result.
  void skip() {
    step_ = cut_.steps;
    cut_.release(step_);
  }

  std::uint64_t step() const { return step_; }
  /// The size of the current step's result.
  std::size_t length() const { return cut_.length(step_, block()); }
  bool done() const { return step_ == cut_.steps; }

 private:
  int block() const { return cut_.personal ? node_.rank() : 0; }

  const std::byte* own_piece(std::size_t bytes) const {
    const std::byte* piece = call_.send + cut_.offset(step_, block());
    if (!call_.is_scaled()) return piece;
    copy_scaled(call_, node_.scaled_piece(), piece, bytes);
    return node_.scaled_piece();
  }

  Node& node_;
  const Cut& cut_;
  const Call& call_;
  std::uint64_t step_ = 0;
  RankSet pending_;
  std::array<const std::byte*, max_node_ranks> sources_;
};

}  // namespace tutti::host
