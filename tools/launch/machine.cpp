#include "launch/machine.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>

#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace tutti::launch {
namespace {

void find_processors(Machine& machine) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw_errno("start hwloc");
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology,
                                                                                 hwloc_topology_destroy);
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> allowed(hwloc_bitmap_alloc(),
                                                                              hwloc_bitmap_free);
  // hwloc looks at no devices unless asked, so this does not start CUDA.
  if (hwloc_topology_load(topology) != 0) throw_errno("read the machine's topology");
  if (hwloc_get_cpubind(topology, allowed.get(), HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_fill(allowed.get());

  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_by_depth(topology, depth, core)) != nullptr;) {
    Cpus cpus;
    for (int cpu = hwloc_bitmap_first(core->cpuset); cpu >= 0; cpu = hwloc_bitmap_next(core->cpuset, cpu)) {
      if (hwloc_bitmap_isset(allowed.get(), cpu) != 0) cpus.push_back(cpu);
    }
    if (!cpus.empty()) machine.cores.push_back(std::move(cpus));
  }

  hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
  const char* model = package != nullptr ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
  machine.processor = model != nullptr ? model : "CPU";
}

/// The tightest limit of this process's control group and those above it.
std::uint64_t control_group_limit() {
  std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
  const auto lower_to = [&](const std::string& file) {
    if (std::uint64_t bytes = 0; std::ifstream(file) >> bytes) limit = std::min(limit, bytes);
  };
  lower_to("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    std::filesystem::path folder = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path(line.substr(3))) {
      folder /= part.relative_path();
      lower_to(folder / "memory.max");
    }
  }
  return limit;
}

std::uint64_t available_memory() {
  std::ifstream figures("/proc/meminfo");
  for (std::string word; figures >> word;) {
    if (std::uint64_t kibibytes = 0; word == "MemAvailable:" && figures >> kibibytes) return kibibytes * 1024;
  }
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

/// In a container, the host name is the container's own, which says nothing of the machine.
std::string node_name() {
  if (const char* given = std::getenv("TUTTI_NODE_NAME"); given != nullptr && *given != '\0') return given;
  return std::string(host_name());
}

}  // namespace

Machine inspect_machine() {
  Machine machine;
  machine.host = node_name();
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> machine.boot_id)) machine.boot_id = machine.host;
  find_processors(machine);
  machine.available_bytes = std::min(available_memory(), control_group_limit());
  return machine;
}

Cpus cpus_of(const Machine& machine, int first, int count) {
  Cpus cpus;
  for (int core = first; core < first + count; ++core) {
    cpus.insert(cpus.end(), machine.cores[core].begin(), machine.cores[core].end());
  }
  std::sort(cpus.begin(), cpus.end());
  return cpus;
}

bool bind_this_thread(const Cpus& cpus) {
  std::vector<cpu_set_t> sets(cpus.back() / CPU_SETSIZE + 1);
  const std::size_t bytes = sets.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(cpu, bytes, sets.data());
  return sched_setaffinity(0, bytes, sets.data()) == 0;
}

std::string to_list(const Cpus& cpus) {
  std::string list;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    list += text("{}{}", first == 0 ? "" : ",", cpus[first]);
    if (last > first) list += text("-{}", cpus[last]);
  }
  return list;
}

}  // namespace tutti::launch
