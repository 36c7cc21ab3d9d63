#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "result/escape.h"
#include "result/figures.h"
#include "result/overview.h"
#include "result/phrases.h"

namespace tutti::result {
namespace {

constexpr std::size_t most_curves = 6;
constexpr std::size_t slowest_shown = 3;

// The frame of the plot, in a picture of 520 by 300.
constexpr double left = 58;
constexpr double right = 496;
constexpr double top = 10;
constexpr double bottom = 272;

struct Point {
  double busbw = 0;
  double time_us = 0;
  /// The standard deviation, as a share. It is cut off where the bar would leave a logarithmic axis.
  double scatter = 0;
};

struct Curve {
  std::string label;
  std::map<std::uint64_t, Point> points;
};

struct Chart {
  std::vector<Curve> curves;
  /// Empty, or the worst and the best of many runs.
  std::vector<Curve> band;
};

/// Maps values to places, with a tick at each multiple of `step`. A logarithmic one counts in exponents.
struct Axis {
  double base = 0;
  double low = 0;
  double high = 1;
  double step = 1;

  double scaled(double value) const { return base == 0 ? value : std::log(value) / std::log(base); }
  double share(double value) const { return (scaled(value) - low) / (high - low); }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int index = 0; low + index * step <= high + step / 100; ++index) {
      values.push_back(base == 0 ? low + index * step : std::pow(base, low + index * step));
    }
    return values;
  }
};

Axis linear_axis(double most) {
  most = std::max(most, 0.01);
  const double unit = std::pow(10, std::floor(std::log10(most)));
  const double step = most > 5 * unit ? 2 * unit : most > 2 * unit ? unit : unit / 2;
  return {0, 0, std::ceil(most / step) * step, step};
}

Axis logarithmic_axis(double base, double least, double most) {
  Axis axis{base};
  axis.low = std::floor(axis.scaled(least) + 1e-9);
  axis.high = std::max(std::ceil(axis.scaled(most) - 1e-9), axis.low + 1);
  axis.step = std::ceil((axis.high - axis.low) / 7);
  return axis;
}

std::string time_in_words(double us) {
  return us >= 1e6 ? text("{:g} s", us / 1e6) : us >= 1e3 ? text("{:g} ms", us / 1e3) : text("{:g} µs", us);
}

/// Of rows with one size, the fastest is drawn.
void add_point(Curve& curve, std::uint64_t bytes, const Point& point) {
  if (bytes == 0 || point.time_us <= 0) return;
  Point& kept = curve.points.try_emplace(bytes, point).first->second;
  if (point.time_us < kept.time_us) kept = point;
}

Point point_of(const Measurement& measured) {
  const double scatter = measured.time_us > 0 ? measured.time_stddev_us.value_or(0) / measured.time_us : 0;
  return {measured.busbw, measured.time_us, std::clamp(scatter, 0.0, 0.75)};
}

/// Many curves become their median and their range, beside the slowest few.
Chart chart_of(std::vector<Curve> curves) {
  if (curves.size() <= most_curves) return {std::move(curves)};
  std::map<std::uint64_t, std::vector<Point>> by_size;
  for (const Curve& curve : curves) {
    for (const auto& [bytes, point] : curve.points) by_size[bytes].push_back(point);
  }
  Chart chart{{{text("median of {} runs, and their range", curves.size())}}, {{}, {}}};
  for (auto& [bytes, points] : by_size) {
    std::ranges::sort(points, [](const Point& one, const Point& other) {
      return std::pair(one.busbw, -one.time_us) < std::pair(other.busbw, -other.time_us);
    });
    chart.curves[0].points[bytes] = points[points.size() / 2];
    chart.band[0].points[bytes] = points.front();
    chart.band[1].points[bytes] = points.back();
  }
  std::ranges::partial_sort(curves, curves.begin() + slowest_shown, {}, [&](const Curve& curve) {
    const auto& [bytes, point] = *curve.points.rbegin();
    return chart.curves[0].points[bytes].time_us / point.time_us;
  });
  chart.curves.insert(chart.curves.end(), curves.begin(), curves.begin() + slowest_shown);
  return chart;
}

std::string figure(const Chart& chart, double Point::*quantity) {
  const bool is_time = quantity == &Point::time_us;
  std::vector<double> sizes;
  std::vector<double> values;
  for (const std::vector<Curve>* curves : {&chart.curves, &chart.band}) {
    for (const Curve& curve : *curves) {
      for (const auto& [bytes, point] : curve.points) {
        sizes.push_back(static_cast<double>(bytes));
        values.insert(values.end(),
                      {point.*quantity * (1 - point.scatter), point.*quantity * (1 + point.scatter)});
      }
    }
  }
  const Axis across = logarithmic_axis(2, std::ranges::min(sizes), std::ranges::max(sizes));
  const Axis up = is_time ? logarithmic_axis(10, std::ranges::min(values), std::ranges::max(values))
                          : linear_axis(std::ranges::max(values));
  const auto x = [&](auto bytes) { return left + across.share(static_cast<double>(bytes)) * (right - left); };
  const auto y = [&](double value) { return bottom - up.share(value) * (bottom - top); };
  const auto path = [&](auto first, const auto& last) {
    std::string points;
    for (; first != last; ++first)
      points += text("{:.1f},{:.1f} ", x(first->first), y(first->second.*quantity));
    return points;
  };

  const char* title = is_time ? "Time of one call" : "Bus bandwidth, GB/s";
  std::string svg =
      text(R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 520 300" role="img" aria-label="{0}">)",
           title);
  for (const double tick : up.ticks()) {
    svg +=
        text(R"(<path class="grid" d="M{},{:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
             left, y(tick), right, left - 6, y(tick) + 4, is_time ? time_in_words(tick) : text("{:g}", tick));
  }
  for (const double tick : across.ticks()) {
    svg += text(
        R"(<path class="grid" d="M{0:.1f},{1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
        x(tick), top, bottom, bottom + 18, size_in_words(tick));
  }
  if (!chart.band.empty()) {
    svg += text(R"(<polygon class="band" points="{}{}"/>)",
                path(chart.band[0].points.begin(), chart.band[0].points.end()),
                path(chart.band[1].points.rbegin(), chart.band[1].points.rend()));
  }
  for (std::size_t index = chart.curves.size(); index-- > 0;) {
    const Curve& curve = chart.curves[index];
    svg += text(R"(<g class="curve c{}"><polyline points="{}"/>)", index,
                path(curve.points.begin(), curve.points.end()));
    for (const auto& [bytes, point] : curve.points) {
      if (curve.points.size() > 64) break;
      if (point.scatter > 0) {
        svg += text(R"(<path class="spread" d="M{:.1f},{:.1f}V{:.1f}"/>)", x(bytes),
                    y(point.*quantity * (1 - point.scatter)), y(point.*quantity * (1 + point.scatter)));
      }
      svg += text(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{}: {} GB/s, {} µs</title></circle>)",
                  x(bytes), y(point.*quantity), size_in_words(bytes), rounded(point.busbw),
                  rounded(point.time_us));
    }
    svg += "</g>";
  }
  return svg + "</svg></figure>\n";
}

}  // namespace

std::string plots_of(const Document& document) {
  std::map<std::string, std::vector<Curve>> by_collective;
  for (const Run& run : document.runs) {
    Curve curve{document.pairs && run.file && run.hosts.size() == 2
                    ? text("{} and {}", run.hosts[0], run.hosts[1])
                    : label_of(run)};
    for (const Row& row : run.rows) add_point(curve, row.bytes, point_of(row.main()));
    if (curve.points.size() > 1) by_collective[run.collective].push_back(std::move(curve));
  }
  if (document.forecast) {
    Curve curve{"predicted"};
    for (const ForecastRow& row : document.forecast->rows)
      add_point(curve, row.bytes, {row.chosen.busbw, row.chosen.time_us});
    if (curve.points.size() > 1) by_collective[document.forecast->collective].push_back(std::move(curve));
  }
  std::string html;
  for (auto& [collective, curves] : by_collective) {
    const Chart chart = chart_of(std::move(curves));
    html += text("<h3>{}</h3>\n<div class=\"plots\">{}{}</div>\n<ul class=\"legend\">",
                 collective.empty() ? "Collective not named" : for_markup(collective),
                 figure(chart, &Point::busbw), figure(chart, &Point::time_us));
    for (std::size_t index = 0; index < chart.curves.size(); ++index) {
      html += text(R"(<li><i class="c{}"></i>{}</li>)", index, for_markup(chart.curves[index].label));
    }
    html += "</ul>\n";
  }
  return html;
}

}  // namespace tutti::result
