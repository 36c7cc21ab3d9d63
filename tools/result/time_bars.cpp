#include <algorithm>

#include "base/text.h"
#include "result/figures.h"
#include "result/trace_views.h"

namespace tutti::result {
namespace {

constexpr double bar_width = 900;
constexpr double margin = 80;
constexpr double row_height = 20;
constexpr double tallest = 640;
constexpr std::size_t most_bars = 1024;
/// The classes of the page's style sheet, for each of `uses_of_time`.
constexpr std::array paints{"c0", "c2", "c1", "c3", "c5"};

}  // namespace

std::string time_bars_of(const std::vector<Trace>& traces) {
  std::vector<const Trace*> ranks = ranks_of(traces);
  std::erase_if(ranks, [](const Trace* trace) { return !trace->times; });
  if (ranks.empty()) return "";
  const bool is_cut = ranks.size() > most_bars;
  if (is_cut) ranks.resize(most_bars);
  const double pitch = std::min(row_height, tallest / static_cast<double>(ranks.size()));
  std::string svg;
  double bar_top = 0;
  double labelled_to = 0;
  for (const Trace* trace : ranks) {
    const std::string label = trace->rank ? text("rank {}", *trace->rank) : "no rank";
    if (bar_top >= labelled_to) {
      svg += text(R"(<text x="-8" y="{:.1f}">{}</text>)", bar_top + std::max(pitch / 2 + 3, 9.0), label);
      labelled_to = bar_top + 14;
    }
    const auto shares = shares_of(*trace);
    double bar_left = 0;
    for (std::size_t use = 0; use < shares.size(); bar_left += shares[use++] * bar_width) {
      svg += text(R"(<rect class="{}" x="{:.1f}" y="{:.2f}" width="{:.1f}" height="{:.2f}">)", paints[use],
                  bar_left, bar_top, shares[use] * bar_width, pitch > 4 ? pitch - 2 : pitch);
      svg += text("<title>{}: {} {:.1f}%</title></rect>", label, uses_of_time[use], shares[use] * 100);
    }
    bar_top += pitch;
  }
  std::string html = text(
      R"(<svg class="bars" viewBox="-{} 0 {} {:.0f}" role="img" aria-label="Each rank's time, by its use">{}</svg>)",
      margin, margin + bar_width, bar_top + 10, svg);
  html += "\n<ul class=\"legend\">";
  for (std::size_t use = 0; use < paints.size(); ++use)
    html += text(R"(<li><i class="{}"></i>{}</li>)", paints[use], uses_of_time[use]);
  return html + "</ul>\n" + (is_cut ? "<p>The JSON document has the rest.</p>\n" : "");
}

}  // namespace tutti::result
