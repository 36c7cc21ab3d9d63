#include "plan_command/table.h"

#include "base/text.h"
#include "result/phrases.h"

namespace tutti::plan_command {

std::string to_table(const result::Forecast& forecast) {
  std::string table =
      text("# Predicted, not measured: {} on {} with {} each\n", forecast.collective,
           result::counted(forecast.nodes, "node"), result::counted(forecast.ranks / forecast.nodes, "rank"));
  table += text("# Between nodes {:g} us and {:g} GB/s; inside a node {:g} us and {:g} GB/s\n#\n",
                forecast.network_latency_us, forecast.network_bandwidth, forecast.node_latency_us,
                forecast.node_bandwidth);
  table += text("# {:>12}  {:18}  {:>12}  {:>7}  {:>7}  {}\n", "size", "algorithm", "time", "algbw", "busbw",
                "alternatives");
  table += text("# {:>12}  {:18}  {:>12}  {:>7}  {:>7}  {}\n", "(B)", "", "(us)", "(GB/s)", "(GB/s)",
                "(times as long)");
  bool any_excluded = false;
  for (const result::ForecastRow& row : forecast.rows) {
    const result::Estimate& chosen = row.chosen;
    table += text("{:14}  {:18}  {:12.1f}  {:7.3f}  {:7.3f}", row.bytes, chosen.algorithm, chosen.time_us,
                  chosen.algbw, chosen.busbw);
    for (const result::Estimate& other : row.alternatives) {
      table +=
          text("  {}{} {:.2f}", other.algorithm, other.allowed ? "" : "*", other.time_us / chosen.time_us);
      any_excluded |= !other.allowed;
    }
    table += "\n";
  }
  return any_excluded ? table + "#\n# * Ruled out by NCCL_ALGO or TUTTI_DETERMINISTIC\n" : table;
}

}  // namespace tutti::plan_command
