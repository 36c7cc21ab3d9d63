#pragma once

#include <deque>
#include <exception>

#include "host/network/plan_run.h"

namespace tutti::host {

/// Runs the plans of several small calls side by side, with their messages in bundles. The calls must share
/// no memory. The first is never held up by the others, so what the checker has proved of each plan still
/// holds.
class Convoy {
 public:
  void clear();
  /// `model` is an idle run of the call's plan.
  void add(const PlanRun& model, const Call& call);

  /// Once all are added, it needs this much memory, at the start of a cache line.
  std::size_t memory_needed() const;
  void work_in(std::byte* memory);

  /// Tells of the first call that it has not yet told to be done. A later one's failure waits for its turn.
  Progress advance();

 private:
  struct Member {
    PlanRun run;
    std::size_t scratch_bytes = 0;
    Progress latest;
  };

  /// True if anything moved.
  bool make_pass();

  /// Those from `size_` on are kept for the next convoy, which is likely to have the same plans.
  std::deque<Member> members_;
  std::size_t size_ = 0;
  std::size_t first_ = 0;
  Bundles bundles_;

  /// The members before this one have not failed.
  std::size_t sound_ = 0;
  std::exception_ptr failure_;
};

}  // namespace tutti::host
