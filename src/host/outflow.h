#pragma once

#include "host/cut.h"

namespace tutti::host {

/// The stage of an operation that posts its send buffer.
class Outflow {
 public:
  /// With `by_reference`, only the address is posted, and the stage lasts until `readers` have copied from
  /// it.
  Outflow(Node& node, const Cut& cut, const Call& call, RankSet readers, bool by_reference = false)
      : node_(node),
        cut_(cut),
        call_(call),
        readers_(readers),
        by_reference_(by_reference),
        posted_(readers.empty() ? cut.steps : 0) {}

  void advance(Progress& progress) {
    if (posted_ < cut_.steps) {
      by_reference_ ? post_reference(progress) : post_pieces(progress);
    } else if (by_reference_) {
      await_readers(progress);
    }
  }

  /// Only posts. True once all is posted.
  bool post(Progress& progress) {
    if (posted_ < cut_.steps) advance(progress);
    return posted_ == cut_.steps;
  }

  /// How many steps have been posted.
  std::uint64_t posted() const { return posted_; }
  bool done() const { return posted_ == cut_.steps && !by_reference_; }

 private:
  void stage(std::byte* place, std::uint64_t step, int block) const;
  void post_pieces(Progress& progress);
  void post_reference(Progress& progress);
  void await_readers(Progress& progress);

  Node& node_;
  const Cut& cut_;
  const Call& call_;
  RankSet readers_;
  bool by_reference_;
  std::uint64_t posted_;
};

}  // namespace tutti::host
