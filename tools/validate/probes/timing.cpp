#include "validate/probes/timing.h"

#include <future>

#include "validate/statistics.h"

namespace tutti::validate {

/// A slice ends with a piece of work, not in the middle of one, so large pieces add no scatter.
std::vector<double> rates_of(const Effort& effort, const Work& work) {
  std::vector<double> rates;
  Clock::time_point start = Clock::now();
  for (int slice = 0; slice <= effort.repeats; ++slice) {
    double amount = 0;
    Clock::time_point now;
    do {
      amount += work();
      now = Clock::now();
    } while (seconds_in(now - start) < effort.slice_seconds);
    if (slice > 0) rates.push_back(amount / seconds_in(now - start));
    start = now;
  }
  return rates;
}

std::vector<double> rates_together(int threads, const std::function<std::vector<double>(int thread)>& body) {
  std::vector<std::future<std::vector<double>>> results;
  results.reserve(threads);
  for (int thread = 0; thread < threads; ++thread)
    results.push_back(std::async(std::launch::async, body, thread));
  std::vector<double> sums;
  for (auto& result : results) {
    const std::vector<double> rates = result.get();
    sums.resize(rates.size());
    std::ranges::transform(sums, rates, sums.begin(), std::plus());
  }
  return sums;
}

Figure figure_of(std::string name, std::string part, const std::vector<double>& rates, double unit) {
  return {std::move(name), std::move(part), median(rates) / unit, scatter(rates)};
}

void note_latencies(const std::vector<double>& microseconds, Sample& sample) {
  sample.latency_us = median(microseconds);
  sample.p90_us = quantile(microseconds, 0.9);
  sample.p99_us = quantile(microseconds, 0.99);
}

}  // namespace tutti::validate
