#pragma once

#include <map>
#include <span>
#include <string>

#include "observe/record.h"
#include "plugin/subject.h"

namespace tutti::observe {

/// One rank's totals, by collective and by the power of two that the size rounds up to.
class Metrics {
 public:
  explicit Metrics(const plugin::Subject& subject);

  void add(const Record& record);
  void add_lost(std::uint64_t records) { lost_ += records; }
  std::uint64_t lost() const { return lost_; }

  /// In Prometheus' text format.
  static std::string exposition_of(std::span<const Metrics* const> all);

 private:
  struct Totals {
    double operations = 0;
    double payload = 0;
    double traffic = 0;
    double seconds = 0;
  };

  int ranks_;
  std::string labels_;
  std::map<std::pair<Collective, std::uint64_t>, Totals> totals_;
  std::uint64_t lost_ = 0;
};

}  // namespace tutti::observe
