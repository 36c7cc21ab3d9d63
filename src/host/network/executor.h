#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "host/network/convoy.h"
#include "plan/selector.h"

namespace tutti::host {

/// Does one rank's collectives across nodes, on memory that the host can reach. Once it has
/// seen a kind of call, the next of that kind allocates nothing.
class Executor {
 public:
  Executor(transport::Mesh& mesh, const plan::Selector& selector, bool deterministic,
           reduce::InstructionSet instruction_set);

  transport::Mesh& mesh() const { return mesh_; }

  /// The run lasts until the next start. Its messages bear `header`: the call's own signature, or that of a
  /// larger one of which it is a segment.
  PlanRun& start(const Call& call, const Signature& header);

  /// The same for small calls that share no memory.
  Convoy& start_together(std::span<const Call* const> calls);

 private:
  using Kind = std::tuple<Collective, plan::Algorithm, int, bool, Conversion>;

  PlanRun& run_for(const Call& call);
  std::byte* scratch(std::size_t bytes);
  void register_scratch_for(const Call& call);
  Conversion conversion_for(const Signature& signature) const;
  bool is_in_place(const Call& call) const;

  transport::Mesh& mesh_;
  const plan::Selector& selector_;
  bool deterministic_;
  reduce::InstructionSet instruction_set_;
  std::map<Kind, PlanRun> runs_;
  std::size_t kept_steps_ = 0;
  Convoy convoy_;
  std::vector<std::byte> scratch_;
  /// Empty until it has been tried.
  std::optional<std::shared_ptr<void>> scratch_registration_;
};

}  // namespace tutti::host
