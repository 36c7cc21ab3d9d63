#pragma once

#include <functional>
#include <string>
#include <vector>

#include "validate/probes/bodies.h"

namespace tutti::validate {

/// Does some work, and returns how much.
using Work = std::function<double()>;

/// The amount a second, in each slice of the effort.
std::vector<double> rates_of(const Effort& effort, const Work& work);

/// Runs `body` on so many threads, and adds their rates up. Rethrows the first exception.
std::vector<double> rates_together(int threads, const std::function<std::vector<double>(int thread)>& body);

/// `unit` is the amount that counts as 1.
Figure figure_of(std::string name, std::string part, const std::vector<double>& rates, double unit);

/// Sets the sample's latencies.
void note_latencies(const std::vector<double>& microseconds, Sample& sample);

}  // namespace tutti::validate
