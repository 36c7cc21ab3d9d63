#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "plan/algorithm.h"
#include "plan/blocks.h"
#include "plan/check/checker.h"

namespace tutti::plan {

inline NodeMap map_of_sizes(const std::vector<int>& sizes) {
  std::vector<int> labels;
  for (int node = 0; node < std::ssize(sizes); ++node) labels.insert(labels.end(), sizes[node], node);
  return NodeMap(labels);
}

inline NodeMap even_map(int nodes, int ranks_per_node) {
  return map_of_sizes(std::vector<int>(nodes, ranks_per_node));
}

/// The same nodes, with the ranks dealt to them at random.
inline NodeMap interleaved(const NodeMap& map, std::mt19937& random) {
  std::vector<int> labels(map.ranks());
  for (int rank = 0; rank < map.ranks(); ++rank) labels[rank] = map.node_of(rank);
  std::shuffle(labels.begin(), labels.end(), random);
  return NodeMap(labels);
}

struct Method {
  Algorithm algorithm;
  Collective collective;
};

inline std::vector<Method> all_methods() {
  std::vector<Method> methods;
  for (int index = 0; index < planned_collectives; ++index) {
    const auto collective = static_cast<Collective>(index);
    for (const Algorithm algorithm : all_algorithms) {
      if (implements(algorithm, collective)) methods.push_back({algorithm, collective});
    }
  }
  return methods;
}

inline std::string name_of(const Method& method) {
  return std::string(name_of(method.collective)) + "_" + std::string(name_of(method.algorithm));
}

inline Traffic prove(const Method& method, const NodeMap& map, int root = 0) {
  return check(map, {method.collective, root, is_deterministic(method.algorithm, method.collective)},
               [&](const Request& request) { return make_plan(method.algorithm, map, request); });
}

}  // namespace tutti::plan
