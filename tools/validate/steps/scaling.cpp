// One all-reduce on 2, 4, 8, ... nodes.

#include "base/sizes.h"
#include "base/text.h"
#include "result/phrases.h"
#include "validate/steps/jobs.h"
#include "validate/steps/steps.h"
#include "validate/steps/sweeps.h"
#include "validate/steps/troubles.h"
#include "validate/verdict/playbook.h"

namespace tutti::validate {

Summary measure_scaling(Inquiry& inquiry) {
  if (inquiry.is_library_broken) return skipped(library_is_broken);
  if (inquiry.usable().size() < 3) return skipped("it takes three good nodes");
  // A ring's bus bandwidth is that of its slowest link, however many nodes it has.
  Sweep sweep{.algorithm = can_choose_algorithm(inquiry, 2) ? Sweep::Algorithm::ring : Sweep::Algorithm::any,
              .sizes = sizes_between(MiB, inquiry.effort.largest_bytes, 4)};
  result::Table table{
      "scaling", "All-reduce on more and more nodes", {"nodes", "size", "busbw_gb_s", "scatter_percent"}};
  std::vector<Scaled> points;
  for (std::size_t most = 2; most < 2 * inquiry.usable().size(); most *= 2) {
    inquiry.progress.advance(result::counted(std::min(most, inquiry.usable().size()), "node"));
    std::vector<result::Row> rows;
    std::size_t count = 0;
    const auto read = [&](const Nodes& nodes, const Answers& answers) {
      rows = rows_of(sweep.benchmark, answers);
      count = nodes.size();
      note_wrong_values(inquiry, seers_of_wrong_values(nodes, answers), "all_reduce");
    };
    if (!run_on_usable(inquiry, "sweep", {{"sweep", sweep}}, most, "all_reduce", read)) break;
    // The first job finds the largest size that is over in good time.
    const result::Row& row = rows.at(rows.size() - 1);
    sweep.sizes = {row.bytes / 4, sweep.needed_bytes = row.bytes};
    if (!points.empty() && count <= points.back().nodes) break;
    points.push_back({count, row.main().busbw, busbw_without_latency(rows)});
    table.rows.push_back({static_cast<std::int64_t>(count), result::size_in_words(row.bytes),
                          row.main().busbw, 100 * scatter_of(row)});
    inquiry.show(table);
    inquiry.checkpoint();
  }
  if (points.empty()) return skipped(library_is_broken);
  if (std::optional<result::Finding> finding = judge_scaling(points))
    note_speed(inquiry, std::move(*finding));
  return {text("{} to {} nodes", points.front().nodes, points.back().nodes)};
}

}  // namespace tutti::validate
