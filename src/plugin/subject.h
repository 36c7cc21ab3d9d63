#pragma once

#include <cstdint>
#include <string>

namespace tutti::plugin {

/// One rank of a communicator, as plugins and the inspector know it.
struct Subject {
  /// The same on all ranks.
  std::uint64_t id;
  std::string name;
  int rank;
  int ranks;
  int nodes;
  int fewest_on_a_node;
  int most_on_a_node;
};

}  // namespace tutti::plugin
