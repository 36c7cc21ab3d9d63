// The speeds of one node's parts.

#include <atomic>
#include <cstring>
#include <latch>

#include "base/sizes.h"
#include "base/text.h"
#include "bench/library.h"
#include "bench/pattern.h"
#include "input/words.h"
#include "validate/probes/gemm.h"
#include "validate/probes/nearness.h"
#include "validate/probes/probes.h"
#include "validate/probes/timing.h"

namespace tutti::validate {
namespace {

constexpr double giga = 1e9;

/// Only reading comes near the nominal bandwidth: a store first fetches its line.
Figure read_memory(const launch::Machine& machine, const Effort& effort) {
  constexpr std::size_t stretch = MiB;
  const std::size_t cores = machine.cores.size();
  // Far more than any core's share of the caches.
  const std::size_t wanted = std::max(256 * MiB / cores, 32 * MiB);
  const std::size_t stretches =
      std::max<std::size_t>(std::min(wanted, machine.available_bytes / 8 / cores) / stretch, 1);
  std::latch ready(static_cast<std::ptrdiff_t>(cores));
  std::atomic<bool> is_wrong = false;  // Read only once the threads have been joined.
  const std::vector<double> rates = rates_together(static_cast<int>(cores), [&](int core) {
    launch::bind_this_thread(machine.cores[core]);
    const std::vector<char> memory(stretches * stretch, 1);
    ready.arrive_and_wait();
    return rates_of(effort, [&, next = std::size_t{0}]() mutable {
      // The C library has the widest loads that the processor offers.
      if (std::memchr(&memory[next++ % stretches * stretch], 0, stretch) != nullptr) is_wrong = true;
      return stretch;
    });
  });
  Figure figure = figure_of("memory_gb_s", "", rates, giga);
  figure.is_wrong = is_wrong;
  return figure;
}

/// One GPU, with two buffers of its own and two on the host.
struct Station {
  std::string name;
  std::unique_ptr<bench::Gpu> gpu;
  std::byte* sent = nullptr;
  std::byte* returned = nullptr;
  std::byte* first = nullptr;
  std::byte* second = nullptr;
};

class GpuProbe {
 public:
  explicit GpuProbe(const Assignment& assignment)
      : assignment_(assignment), effort_(effort_of(assignment)), bytes_(round_down(effort_.probe_bytes, 8)) {}

  std::vector<Figure> run() {
    std::vector<Station> stations;
    for (int ordinal = 0; ordinal < assignment_.memo.at("gpus"); ++ordinal)
      measure_alone(stations.emplace_back(open(ordinal)));
    // There are many pairs, and a link's speed shows at once.
    effort_.slice_seconds /= 4;
    for (const Station& from : stations) {
      for (const Station& to : stations) {
        if (&from == &to) continue;
        from.gpu->reach(*to.gpu);
        time_copy("gpu_to_gpu_gb_s", text("{} to {}", from.name, to.name), from, to.second, from.first);
        check(to, to.second, from);
      }
    }
    return std::move(figures_);
  }

 private:
  Station open(int ordinal) const {
    Station station{text("GPU{}", ordinal), bench::open_gpu(assignment_.memo.at("vendor"), ordinal)};
    bench::Gpu& gpu = *station.gpu;
    bind_near("/sys/bus/pci/devices/" + input::lower_case(gpu.bus_id()), assignment_.order.cpus);
    station.sent = gpu.allocate_pinned(bytes_);
    station.returned = gpu.allocate_pinned(bytes_);
    station.first = gpu.allocate(bytes_);
    station.second = gpu.allocate(bytes_);
    bench::Pattern(DataType::uint64, std::nullopt, 1, ordinal).write(0, 0, bytes_ / 8, station.sent);
    return station;
  }

  void measure_alone(const Station& station) {
    time_copy("host_to_device_gb_s", station.name, station, station.first, station.sent);
    time_copy("device_to_host_gb_s", station.name, station, station.returned, station.first);
    check(station, station.first, station);
    // Each byte is read and written.
    time_copy("gpu_memory_gb_s", station.name, station, station.second, station.first).value *= 2;
    check(station, station.second, station);
    figures_.push_back(GpuGemm(*station.gpu, effort_.gemm_order).measure(station.name, effort_));
  }

  Figure& time_copy(const char* name, std::string part, const Station& on, std::byte* to,
                    const std::byte* from) {
    constexpr int queued = 4;
    assignment_.report();
    const std::vector<double> rates = rates_of(effort_, [&] {
      for (int count = 0; count < queued; ++count) on.gpu->copy(to, from, bytes_);
      on.gpu->wait();
      return queued * static_cast<double>(bytes_);
    });
    return figures_.emplace_back(figure_of(name, std::move(part), rates, giga));
  }

  /// Marks the last figure unless `buffer`, of `owner`, holds what was sent to `origin`.
  void check(const Station& owner, const std::byte* buffer, const Station& origin) {
    owner.gpu->copy(owner.returned, buffer, bytes_);
    owner.gpu->wait();
    figures_.back().is_wrong = std::memcmp(owner.returned, origin.sent, bytes_) != 0;
  }

  const Assignment& assignment_;
  Effort effort_;
  std::size_t bytes_;
  std::vector<Figure> figures_;
};

}  // namespace

std::vector<Figure> processor(const Assignment& assignment) {
  const Effort effort = effort_of(assignment);
  const launch::Machine machine = launch::inspect_machine();
  std::vector figures{read_memory(machine, effort)};
  if (assignment.memo.at("gpus") == 0)
    figures.push_back(multiply_on_processor(static_cast<int>(machine.cores.size()), effort));
  return figures;
}

std::vector<Figure> gpus(const Assignment& assignment) {
  // RCCL brings the HIP runtime that is to be used.
  const bench::Library library(assignment.memo.at("library"));
  return GpuProbe(assignment).run();
}

}  // namespace tutti::validate
