#include "doctor/gpu_matrix.h"

#include <algorithm>

#include "base/text.h"
#include "input/words.h"

namespace tutti::doctor {

bool GpuMatrix::has(std::string_view name) const {
  return std::ranges::count(rows_, name, &Row::name) != 0;
}

void GpuMatrix::add_row(std::string_view name, std::string_view cells, std::string_view rest,
                        Evidence source) {
  Row& row = rows_.emplace_back(Row{.name = std::string(name), .source = std::move(source)});
  for (const std::string_view cell : input::split(cells)) row.cells.emplace_back(cell);
  if (const input::Words words = input::split(rest); words.size() > 1)
    row.numa = input::to_number<int>(words[1]);
}

void GpuMatrix::rename(std::string_view name, std::string_view to) {
  if (const auto row = std::ranges::find(rows_, name, &Row::name); row != rows_.end()) row->name = to;
}

void GpuMatrix::move_into(Node& node, std::size_t most_gpus) {
  const auto is_gpu = [](const Row& row) { return row.name.starts_with("GPU"); };
  for (const Row& row : rows_) {
    if (!is_gpu(row) || node.gpus.size() >= most_gpus) continue;
    Gpu gpu{.name = row.name, .vendor = nvidia, .source = row.source};
    Affinity affinity{.gpu = row.name, .numa = row.numa, .source = row.source};
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string& cell = row.cells[column];
      if (cell == "OK" || cell.ends_with("NS")) {
        if (!node.gpus_without_peer_access) node.gpus_without_peer_access = {{}, row.source};
        if (cell != "OK" && column < rows_.size() && &row < &rows_[column])
          node.gpus_without_peer_access->value.push_back(text("{}-{}", row.name, rows_[column].name));
      } else if (cell.starts_with("NV")) {
        gpu.link_paths = gpu.link_paths.value_or(0) + input::to_number<int>(cell.substr(2)).value_or(0);
      } else if (column < rows_.size() && !is_gpu(rows_[column])) {
        affinity.consider(rows_[column].name, cell == "SOC" ? "SYS" : cell);
      }
    }
    node.gpus.push_back(std::move(gpu));
    if (!affinity.adapters.empty() || affinity.numa) node.affinities.push_back(std::move(affinity));
  }
  rows_.clear();
}

}  // namespace tutti::doctor
