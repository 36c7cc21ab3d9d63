#pragma once

#include <map>

#include "validate/inquiry.h"

namespace tutti::validate {

/// The speeds of the nodes' parts, each beside those of its peers.
class Standings {
 public:
  /// A part that is too slow.
  struct Laggard {
    int node = 0;
    Figure figure;
    /// What it is held to: the typical part's speed, or else the user's least.
    double expected = 0;
    bool is_below_threshold = false;
  };

  /// The parts that are compared with each other, by node and name.
  struct Peers {
    std::map<std::pair<int, std::string>, Figure> parts;
    std::optional<double> control;

    double median_of(double Figure::*member) const;
    /// The slowest control stands. A node that one has acquitted is not measured again, so a later and faster
    /// one must not convict it.
    void add_control(double value) { control = std::min(value, control.value_or(value)); }
    /// What a good part reaches.
    double expected() const;
  };

  explicit Standings(const Inquiry& inquiry) : inquiry_(inquiry) {}

  /// Of two measurements of a part the better stands, since noise only slows.
  void add(int node, const Figure& figure);

  /// Lowers what is expected to what a good node has reached in a later try.
  void add_control(int node, const Figure& figure);

  std::vector<Laggard> laggards() const;

  /// Notes the laggards, and figures that are too low on all nodes.
  void judge(Inquiry& inquiry) const;

  void add_rows(result::Table& summary, result::Table& detail) const;

 private:
  /// The figure's name, the device, and the part where only like parts are peers.
  using Kind = std::tuple<std::string, std::string, std::string>;

  Kind kind_of(int node, const Figure& figure) const;
  double tolerance_for(const std::string& name, const Peers& peers) const;
  std::optional<double> threshold_for(const std::string& name) const;
  /// Whatever the part.
  std::map<std::pair<std::string, std::string>, Peers> by_figure() const;

  const Inquiry& inquiry_;
  std::map<Kind, Peers> kinds_;
};

/// Such as "GEMM" and "TFLOP/s", for "gemm_tflops".
std::pair<std::string, std::string> words_for(const std::string& figure);

/// One finding for all that lags on a node.
result::Finding finding_for(const std::vector<Standings::Laggard>& laggards);

}  // namespace tutti::validate
