#include "plan_command/forecast.h"

#include <algorithm>

#include "base/sizes.h"
#include "bench/options.h"
#include "plan/selector.h"
#include "plan/shape.h"

namespace tutti::plan_command {
namespace {

plan::NodeMap even_map(int nodes, int ranks_per_node) {
  std::vector<int> labels;
  for (int node = 0; node < nodes; ++node) labels.insert(labels.end(), ranks_per_node, node);
  return plan::NodeMap(labels);
}

}  // namespace

result::Forecast make_forecast(const Options& options, const plan::Preferences& preferences) {
  const Collective collective = collective_of(options.benchmark);
  const plan::NodeMap map = even_map(nodes_of(options), options.ranks_per_node);
  const plan::Census census(map);
  const plan::Fabric fabric{options.latency_us / 1e6, plan::payload_rate(options.link_gigabits * 1e9),
                            options.node_latency_us / 1e6, options.node_gigabytes * 1e9};
  const plan::Selector selector(map, preferences, fabric);
  result::Forecast forecast{std::string(bench::name_of(options.benchmark)),
                            map.nodes(),
                            map.ranks(),
                            options.latency_us,
                            fabric.network_bandwidth / 1e9,
                            options.node_latency_us,
                            options.node_gigabytes};

  // As in nccl-tests, a size is that of the larger buffer.
  const std::size_t blocks = plan::has_one_block(collective) ? 1 : map.ranks();
  for (const std::size_t size : sizes_of(options)) {
    const std::size_t block_bytes = divide_up(size, blocks);
    result::ForecastRow row{block_bytes * blocks};
    if (!forecast.rows.empty() && forecast.rows.back().bytes == row.bytes) continue;
    const auto estimate = [&](std::string_view name, double seconds, bool allowed) {
      const double algbw = row.bytes == 0 ? 0 : static_cast<double>(row.bytes) / seconds / 1e9;
      return result::Estimate{std::string(name), seconds * 1e6, algbw,
                              algbw * bench::bus_factor(options.benchmark, map.ranks()), allowed};
    };

    const plan::Choice choice = selector.choose(collective, block_bytes);
    row.chosen =
        estimate(map.nodes() == 1 ? "shared_memory" : name_of(choice.algorithm), choice.seconds, true);
    for (const plan::Algorithm other : plan::all_algorithms) {
      if (map.nodes() == 1 || other == choice.algorithm || !implements(other, collective)) continue;
      const double seconds =
          predict(outline_of(other, collective, census), collective, block_bytes, census, fabric);
      row.alternatives.push_back(estimate(name_of(other), seconds, preferences.allows(other, collective)));
    }
    std::stable_sort(row.alternatives.begin(), row.alternatives.end(),
                     [](const auto& left, const auto& right) { return left.time_us < right.time_us; });
    forecast.rows.push_back(std::move(row));
  }
  return forecast;
}

}  // namespace tutti::plan_command
