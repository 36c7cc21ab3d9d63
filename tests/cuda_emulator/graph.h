#pragma once

#include <cstddef>
#include <vector>

#include "context.h"
#include "queue.h"
#include "registry.h"

namespace tutti::emulator {

/// What a capture recorded. Each stream that took part is a lane; the one that began the capture is lane 0.
struct Graph {
  struct Step {
    enum class Kind { task, record, wait, at_launch };

    Kind kind;
    std::size_t lane;
    Task task;
    /// For a wait, the index of the record that it waits for.
    std::size_t record = 0;
    /// Runs when the graph is launched, on the queue of its lane.
    std::function<void(Queue&)> action = nullptr;
  };

  /// The context of each lane.
  std::vector<Context*> lanes;
  std::vector<Step> steps;
  std::vector<std::shared_ptr<void>> user_objects;
};

using Graphs = Registry<CUgraph, Graph>;

}  // namespace tutti::emulator
