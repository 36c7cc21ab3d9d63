#include "validate/steps/standings.h"

#include "base/text.h"
#include "result/phrases.h"
#include "validate/statistics.h"

namespace tutti::validate {
namespace {

using result::rounded;

/// Nodes on one machine have the same processors and memory, and differ by what else runs there.
constexpr double tolerance_on_one_machine = 0.5;

}  // namespace

std::pair<std::string, std::string> words_for(const std::string& figure) {
  static const std::map<std::string, std::string> names{{"memory_gb_s", "reading memory"},
                                                        {"host_to_device_gb_s", "copying to the GPU"},
                                                        {"device_to_host_gb_s", "copying from the GPU"},
                                                        {"gpu_memory_gb_s", "copying in GPU memory"},
                                                        {"gpu_to_gpu_gb_s", "copying between GPUs"},
                                                        {"gemm_tflops", "GEMM"},
                                                        {"all_reduce_gb_s", "all-reduce within the node"}};
  return {names.at(figure), figure == "gemm_tflops" ? "TFLOP/s" : "GB/s"};
}

double Standings::Peers::median_of(double Figure::*member) const {
  std::vector<double> values;
  values.reserve(parts.size());
  for (const auto& [place, figure] : parts) values.push_back(figure.*member);
  return median(std::move(values));
}

double Standings::Peers::expected() const {
  const double typical = median_of(&Figure::value);
  return std::min(typical, control.value_or(typical));
}

/// All GPUs of a model compute alike, but their ways to the host and to each other depend on their places.
Standings::Kind Standings::kind_of(int node, const Figure& figure) const {
  const bool is_own = figure.name == "gemm_tflops" || figure.name == "gpu_memory_gb_s";
  return {figure.name, inquiry_.outfits.at(node).device, is_own ? "" : figure.part};
}

void Standings::add(int node, const Figure& figure) {
  Figure& kept = kinds_[kind_of(node, figure)].parts[{node, figure.part}];
  if (figure.value >= kept.value) kept = figure;
}

void Standings::add_control(int node, const Figure& figure) {
  kinds_[kind_of(node, figure)].add_control(figure.value);
}

double Standings::tolerance_for(const std::string& name, const Peers& peers) const {
  const bool is_the_hosts = name == "memory_gb_s" || inquiry_.outfit().gpus == 0;
  const double allowed = tolerance_with(inquiry_.standards.tolerance, peers.median_of(&Figure::scatter));
  return is_the_hosts && inquiry_.shares_machines() ? std::max(allowed, tolerance_on_one_machine) : allowed;
}

std::optional<double> Standings::threshold_for(const std::string& name) const {
  const auto found = inquiry_.standards.least_figures.find(name);
  return found == inquiry_.standards.least_figures.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Standings::Laggard> Standings::laggards() const {
  std::vector<Laggard> found;
  const auto figures = by_figure();
  for (const auto& [kind, peers] : kinds_) {
    const auto& [name, device, part] = kind;
    const double typical = peers.median_of(&Figure::value);
    const double least = (1 - tolerance_for(name, peers)) * peers.expected();
    std::optional<double> threshold = threshold_for(name);
    if (figures.at({name, device}).median_of(&Figure::value) < threshold) threshold.reset();
    for (const auto& [place, figure] : peers.parts) {
      if (!inquiry_.cluster.is_alive(place.first)) continue;
      if (figure.value < least) {
        found.push_back({place.first, figure, typical});
      } else if (figure.value < threshold) {
        found.push_back({place.first, figure, *threshold, true});
      }
    }
  }
  return found;
}

std::map<std::pair<std::string, std::string>, Standings::Peers> Standings::by_figure() const {
  std::map<std::pair<std::string, std::string>, Peers> figures;
  for (const auto& [kind, peers] : kinds_)
    figures[{std::get<0>(kind), std::get<1>(kind)}].parts.insert(peers.parts.begin(), peers.parts.end());
  return figures;
}

result::Finding finding_for(const std::vector<Standings::Laggard>& laggards) {
  std::vector<std::string> phrases;
  std::set<std::string> parts;
  for (const auto& [node, figure, expected, is_below_threshold] : laggards) {
    const auto [name, unit] = words_for(figure.name);
    if (!figure.part.empty()) parts.insert(figure.part);
    phrases.push_back(text("{}{} reaches {} {}, {:.0f}% below {} {}", name,
                           figure.part.empty() ? "" : text(" ({})", figure.part), rounded(figure.value), unit,
                           (1 - figure.value / expected) * 100,
                           is_below_threshold ? "the required" : "its peers'", rounded(expected)));
  }
  const bool lags_peers = !std::ranges::all_of(laggards, &Standings::Laggard::is_below_threshold);
  result::Finding finding{
      .id = lags_peers ? "slow-node" : "below-threshold",
      .message = result::listed(phrases, 4),
      .remedy =
          "Check its cooling, power limits, BIOS settings, memory modules and PCIe links, "
          "and that nothing else runs on it."};
  if (!parts.empty()) finding.subject = result::listed(parts, 3);
  return finding;
}

void Standings::judge(Inquiry& inquiry) const {
  std::map<int, std::vector<Laggard>> by_node;
  for (const Laggard& laggard : laggards()) by_node[laggard.node].push_back(laggard);
  for (const auto& [node, its] : by_node) inquiry.blame(node, finding_for(its));

  for (const auto& [key, peers] : by_figure()) {
    const auto [name, unit] = words_for(key.first);
    const double typical = peers.median_of(&Figure::value);
    if (const std::optional<double> threshold = threshold_for(key.first); typical < threshold) {
      inquiry.note({.id = "below-threshold",
                    .subject = key.first,
                    .message = text("on a typical node, {} reaches {} {}, and {} is required", name,
                                    rounded(typical), unit, rounded(*threshold)),
                    .remedy =
                        "Check what the nodes have in common: BIOS settings, power limits, driver, and the "
                        "cores that the launcher allows (mpirun --bind-to none)."});
    }
    if (!inquiry.baseline || !inquiry.compares(key.first, inquiry.baseline->figures.contains(key))) continue;
    if (auto finding =
            regression(*inquiry.baseline, text("{} on a typical node, in {},", name, unit), typical,
                       inquiry.baseline->figures.at(key), tolerance_for(key.first, peers))) {
      finding->subject = key.first;
      inquiry.note(std::move(*finding));
    }
  }
}

void Standings::add_rows(result::Table& summary, result::Table& detail) const {
  for (const auto& [key, peers] : by_figure()) {
    const auto& [place, worst] =
        *std::ranges::min_element(peers.parts, {}, [](const auto& each) { return each.second.value; });
    const std::string& host = inquiry_.node(place.first).name;
    summary.rows.push_back({key.first, peers.median_of(&Figure::value), worst.value,
                            worst.part.empty() ? host : text("{} {}", host, worst.part),
                            100 * peers.median_of(&Figure::scatter), key.second});
    for (const auto& [where, figure] : peers.parts) {
      detail.rows.push_back({inquiry_.node(where.first).name, figure.name, result::unless_empty(figure.part),
                             figure.value, 100 * figure.scatter});
    }
  }
}

}  // namespace tutti::validate
