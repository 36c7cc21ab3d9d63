#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/network/executor.h"
#include "host/operation.h"

namespace tutti::host {

/// One rank's collectives that were called together. It cuts them into *runs* of small calls that share no
/// memory, and a run costs one exchange: the later calls send what they can while the first is still waiting.
///
/// The calls still end, and fail, one at a time and in order. Peers are sent just what lone calls would send
/// them, so each rank may group its calls as it likes.
class Fusion {
 public:
  /// It does those of `calls` that it takes(). Each must last until it is done, and no other collective of
  /// the rank may come between two of them.
  Fusion(Node& node, std::span<const Call> calls) : Fusion(&node, nullptr, node.ranks(), calls) {}
  Fusion(Executor& executor, std::span<const Call> calls)
      : Fusion(nullptr, &executor, executor.mesh().map().ranks(), calls) {}

  static bool takes(const Call& call) {
    return !is_on_cuda(call) && !is_point_to_point(call.signature.collective);
  }

  /// Tells of the first call that is not yet done.
  Progress advance();

 private:
  /// A ring holds no more posts.
  static constexpr std::size_t longest_run = shm::Ring::slot_count;

  Fusion(Node* node, Executor* executor, int ranks, std::span<const Call> calls);

  /// How many of `calls`, from the first, make a run.
  std::size_t length_of_run(std::span<const Call* const> calls) const;
  void begin_run();
  Progress advance_on_node();

  /// One of these two is null.
  Node* node_;
  Executor* executor_;
  int ranks_;
  std::vector<const Call*> calls_;
  std::size_t next_run_ = 0;

  /// These count calls of the present run.
  std::size_t length_ = 0;
  std::size_t posted_ = 0;
  std::size_t done_ = 0;

  std::unique_ptr<std::optional<Operation>[]> operations_;
  /// Across nodes: the first for a run of one call, and else the second.
  PlanRun* lone_run_ = nullptr;
  Convoy* convoy_ = nullptr;
};

/// One call of a Fusion. The same rules hold as for an Operation.
class FusedOperation {
 public:
  FusedOperation(Fusion& fusion, const Call& /*call*/) : fusion_(fusion) {}

  Progress advance() { return fusion_.advance(); }

 private:
  Fusion& fusion_;
};

}  // namespace tutti::host
