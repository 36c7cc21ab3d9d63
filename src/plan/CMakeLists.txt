tutti_module(plan UNITY
  SOURCES algorithm.cpp census.cpp cost.cpp node.cpp node_map.cpp node_program.cpp plan.cpp preferences.cpp
          selector.cpp writer.cpp
  USES tutti_base)
# Every recipe gives its functions the same names.
target_sources(tutti_plan PRIVATE
  algorithms/bruck.cpp algorithms/chain.cpp algorithms/direct.cpp algorithms/double_tree.cpp
  algorithms/halving_doubling.cpp algorithms/pairwise.cpp algorithms/recursive_doubling.cpp algorithms/ring.cpp)

add_subdirectory(check)
