#pragma once

#include <optional>
#include <span>

#include "validate/survey/sample.h"

namespace tutti::validate {

/// From mild to grave. A sample has only its gravest.
enum class Fault : std::uint8_t { none, jittery, laggy, slow, stalled, lossy, failed, unreachable, wrong };

/// Whether it is a matter of degree, which noise can bring about.
inline bool is_gradual(Fault fault) {
  return fault > Fault::none && fault <= Fault::slow;
}

struct LinkLimits {
  std::optional<double> bandwidth;
  std::optional<double> latency_us;
  std::optional<double> p99_us;
  std::optional<double> jitter_us;
  double loss = 0.001;

  bool operator==(const LinkLimits&) const = default;
};

struct Criteria {
  LinkLimits limits;
  /// Empty if speed says nothing of the hardware, so that pairs are not compared with each other.
  std::optional<double> tolerance = 0.1;
  /// A pair lags if it takes three times as long as is typical, and this much more.
  double latency_margin_us = 500;
};

/// What a sample is held against: the typical pair, and those of the limits that the typical pair keeps. The
/// others are a fault of the whole rail.
class Yardstick {
 public:
  Yardstick(std::span<const Sample* const> samples, const Criteria& criteria);

  /// Of each figure the better quartile, since one bad node of four spoils half of the pairs. Its state is
  /// the best of any sample.
  const Sample& typical() const { return typical_; }

  /// Then the figures are those of the processors, which vary with where the kernel runs each end.
  bool is_processor_bound() const { return typical_.busy > 0.6; }

  Fault fault_of(const Sample& sample) const { return fault_of(sample, 1); }

  /// Well away from every fault.
  bool clears(const Sample& sample) const { return fault_of(sample, 0.5) == Fault::none; }

  /// Allows for whatever has also held back a good pair that ran at the same time.
  Yardstick beside(const Sample& control) const;

  /// Of the limits alone.
  Fault breach_of_limits(const Sample& sample) const { return breach_of(criteria_.limits, sample); }
  static Fault breach_of(const LinkLimits& limits, const Sample& sample);

 private:
  Fault fault_of(const Sample& sample, double leniency) const;

  Sample typical_;
  Criteria criteria_;
  /// The share of the typical bandwidth that a pair may lose. 1 if pairs are not compared.
  double tolerance_ = 1;
};

}  // namespace tutti::validate
