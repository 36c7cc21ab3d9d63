#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text.h"
#include "result/escape.h"
#include "result/figures.h"
#include "result/phrases.h"

namespace tutti::result {
namespace {

constexpr std::size_t most_hosts_with_numbers = 24;
constexpr std::size_t most_hosts_with_tips = 64;
constexpr std::size_t most_rings = 100;
constexpr double label_height = 13;
constexpr std::size_t longest_label = 24;

constexpr std::array<std::pair<const char*, const char*>, 6> shades{{{"good", "90% of typical or more"},
                                                                     {"behind", "75 to 90%"},
                                                                     {"slow", "50 to 75%"},
                                                                     {"crawl", "under 50%"},
                                                                     {"cut", "cut short"},
                                                                     {"failed", "failed"}}};

std::size_t shade_of(const Pair& pair) {
  if (pair.state == Pair::State::good) return 0;
  if (pair.state != Pair::State::slow) return pair.state == Pair::State::failed ? 5 : 4;
  return *pair.share >= 0.75 ? 1 : *pair.share >= 0.5 ? 2 : 3;
}

std::string tip_of(const PairMatrix& matrix, const Pair& pair) {
  return text("<title>{} and {}: {}{}</title>", for_markup(matrix.hosts[pair.first]),
              for_markup(matrix.hosts[pair.second]), name_of(pair.state),
              pair.busbw ? text(", {} GB/s", rounded(*pair.busbw)) : "");
}

bool is_bad(const PairMatrix& matrix, std::size_t host) {
  return std::ranges::count(matrix.bad_hosts, matrix.hosts[host]) != 0;
}

/// One path for each shade, in which neighbours are joined: 500 hosts have a quarter of a million cells.
std::string cells(const PairMatrix& matrix, double side) {
  std::vector<std::map<std::size_t, std::size_t>> rows(matrix.hosts.size());
  for (const Pair& pair : matrix.pairs)
    rows[pair.first][pair.second] = rows[pair.second][pair.first] = shade_of(pair);
  std::array<std::string, shades.size()> paths;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (auto cell = rows[row].begin(); cell != rows[row].end();) {
      const auto [first, shade] = *cell;
      std::size_t width = 0;
      for (; cell != rows[row].end() && cell->first == first + width && cell->second == shade; ++cell)
        ++width;
      paths.at(shade) += text("M{},{}h{}v1h-{}z", first, row, width, width);
    }
  }
  std::string svg = text(
      R"svg(<g transform="scale({0})" shape-rendering="crispEdges"><rect class="none" width="{1}" height="{1}"/>)svg",
      side, rows.size());
  for (std::size_t shade = 0; shade < paths.size(); ++shade) {
    if (!paths.at(shade).empty())
      svg += text(R"(<path class="{}" d="{}"/>)", shades.at(shade).first, paths.at(shade));
  }
  return svg + "</g>";
}

/// On a large map, one bad link is too small to see.
std::string rings(const PairMatrix& matrix, double side) {
  std::string svg;
  const double radius = side / 2 + 6;
  std::vector<std::pair<double, double>> drawn;
  for (const Pair& pair : matrix.pairs) {
    if (pair.state == Pair::State::good || is_bad(matrix, pair.first) || is_bad(matrix, pair.second))
      continue;
    const double x = (static_cast<double>(pair.second) + 0.5) * side;
    const double y = (static_cast<double>(pair.first) + 0.5) * side;
    const auto touches = [&](const auto& other) {
      return std::hypot(other.first - x, other.second - y) < 2 * radius;
    };
    if (drawn.size() == most_rings || std::ranges::any_of(drawn, touches)) continue;
    drawn.emplace_back(x, y);
    svg += text(R"(<circle class="ring" cx="{:.1f}" cy="{:.1f}" r="{:.1f}">{}</circle>)", x, y, radius,
                tip_of(matrix, pair));
  }
  return svg;
}

/// A cell has room for five characters.
std::string short_figure(double busbw) {
  if (busbw < 0.01) return "&lt;0.01";
  return busbw < 1 ? text("{:.2f}", busbw) : busbw < 100 ? text("{:.3g}", busbw) : text("{:.0f}", busbw);
}

/// On a small map, each cell has a frame, a tip and its number.
std::string marks(const PairMatrix& matrix, double side) {
  std::string svg;
  for (const Pair& pair : matrix.pairs) {
    for (const auto& [row, column] :
         {std::pair(pair.first, pair.second), std::pair(pair.second, pair.first)}) {
      const double x = static_cast<double>(column) * side;
      const double y = static_cast<double>(row) * side;
      svg += text(R"(<rect class="cell" x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{2:.1f}">{3}</rect>)",
                  x, y, side, tip_of(matrix, pair));
      if (matrix.hosts.size() > most_hosts_with_numbers) continue;
      const std::size_t shade = shade_of(pair);
      const std::string figure = shade == 5   ? "fail"
                                 : shade == 4 ? "cut"
                                 : pair.busbw ? short_figure(*pair.busbw)
                                              : "";
      svg += text(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", shade >= 3 ? "on-dark" : "on-light",
                  x + side / 2, y + side / 2 + 4, figure);
    }
  }
  return svg;
}

/// As many as fit, and bad hosts before others.
std::string labels(const PairMatrix& matrix, double side) {
  std::string svg;
  std::vector<double> taken;
  for (const bool bad : {true, false}) {
    for (std::size_t host = 0; host < matrix.hosts.size(); ++host) {
      const double at = (static_cast<double>(host) + 0.5) * side + 4;
      const double room = bad || side >= label_height ? label_height - 0.01 : 2 * label_height;
      if (is_bad(matrix, host) != bad ||
          std::ranges::any_of(taken, [&](double other) { return std::abs(other - at) < room; }))
        continue;
      taken.push_back(at);
      // Names of one cluster differ at their ends.
      const std::string& name = matrix.hosts[host];
      const std::string shown =
          name.size() <= longest_label ? name : "…" + name.substr(name.size() - longest_label + 1);
      svg += text(
          R"svg(<g class="{0}"><text x="-6" y="{1:.1f}" text-anchor="end">{2}</text><text transform="rotate(-90)" x="6" y="{1:.1f}">{2}</text></g>)svg",
          bad ? "host bad" : "host", at, for_markup(shown));
    }
  }
  return svg;
}

}  // namespace

std::string heat_map_of(const PairMatrix& matrix) {
  const auto count = static_cast<double>(matrix.hosts.size());
  const double side = std::min(40.0, 900 / count);
  const std::size_t letters =
      std::min(std::ranges::max(matrix.hosts, {}, &std::string::size).size(), longest_label);
  const double margin = 7.5 * static_cast<double>(letters) + 12;
  std::string html = text(
      R"(<svg class="map" width="{0:.0f}" viewBox="-{1} -{1} {0:.0f} {0:.0f}" role="img" aria-label="Bus bandwidth of each pair of hosts">{2}{3}{4}</svg>)",
      margin + side * count + 10, margin, cells(matrix, side),
      matrix.hosts.size() > most_hosts_with_tips ? rings(matrix, side) : marks(matrix, side),
      labels(matrix, side));
  html += "\n<ul class=\"legend\">";
  for (const auto& [name, meaning] : shades) html += text(R"(<li><i class="{}"></i>{}</li>)", name, meaning);
  return html + "<li><i class=\"none\"></i>not run</li></ul>\n";
}

}  // namespace tutti::result
