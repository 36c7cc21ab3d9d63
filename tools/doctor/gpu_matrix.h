#pragma once

#include <string_view>

#include "doctor/facts.h"

namespace tutti::doctor {

/// A matrix of `nvidia-smi topo`. The columns are in the order of the rows, so their titles are not needed.
class GpuMatrix {
 public:
  std::size_t size() const { return rows_.size(); }
  bool has(std::string_view name) const;

  /// `rest` is what follows the cells: the cores, and then the NUMA node.
  void add_row(std::string_view name, std::string_view cells, std::string_view rest, Evidence source);
  /// As its legend does, which gives the names of the adapters.
  void rename(std::string_view name, std::string_view to);

  /// Adds what it tells of the GPUs, while the node has fewer than `most_gpus`, and is then empty.
  void move_into(Node& node, std::size_t most_gpus);

 private:
  struct Row {
    std::string name;
    std::vector<std::string> cells;
    std::optional<int> numa;
    Evidence source;
  };

  std::vector<Row> rows_;
};

}  // namespace tutti::doctor
