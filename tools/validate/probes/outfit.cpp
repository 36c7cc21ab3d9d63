#include <dlfcn.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/device.h"
#include "bench/library.h"
#include "launch/drop_in.h"
#include "result/usage_error.h"
#include "validate/probes/nearness.h"
#include "validate/probes/probes.h"
#include "verbs/fabric.h"

namespace tutti::validate {
namespace {

using bench::Library;
using bench::Vendor;

std::optional<Library> installed(const char* name) {
  try {
    return Library(name);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

/// On a node with GPUs it is what training will use, if that is installed.
std::pair<Library, bench::GpuCount> choose_library(const Options& options) {
  const bool may_use_gpus = options.memory != Memory::host;
  if (options.library || !may_use_gpus) {
    const Library library(options.library ? *options.library : launch::drop_in_path());
    return {library, may_use_gpus ? bench::count_gpus(library.vendor) : bench::GpuCount{}};
  }
  const bench::GpuCount nvidia = bench::count_gpus(Vendor::nvidia);
  if (const std::optional<Library> library = installed(nvidia.count > 0 ? "libnccl.so.2" : "librccl.so.1")) {
    const bench::GpuCount gpus = nvidia.count > 0 ? nvidia : bench::count_gpus(Vendor::amd);
    if (gpus.count > 0) return {*library, gpus};
  }
  return {Library(launch::drop_in_path()), nvidia};
}

void describe(const Library& library, Outfit& outfit) {
  outfit.is_tutti = library.is_tutti();
  outfit.library = library.is_tutti()
                       ? "Tutti " + *library.tutti_version
                       : (library.vendor == Vendor::amd ? "RCCL " : "NCCL ") + library.nccl_version;
  Dl_info found{};
  const bool is_known = dladdr(reinterpret_cast<void*>(library.ncclGetVersion), &found) != 0;
  outfit.library_path = is_known ? found.dli_fname : library.path;
}

void add_rdma_ports(Outfit& outfit) {
  const Settings settings = read_settings();
  if (settings.rdma.disabled) {
    outfit.why_no_rdma = "NCCL_IB_DISABLE is set";
    return;
  }
  try {
    const verbs::Fabric fabric(verbs::options_of(settings.rdma));
    for (int port = 0; port < fabric.ports(); ++port) {
      const std::string name = fabric.name(port);
      const bool is_hardware = access((adapter_folder(name) + "/vendor").c_str(), F_OK) == 0;
      outfit.ports.push_back({name, is_hardware ? fabric.bytes_per_second(port) * 8e-9 : 0});
    }
  } catch (const Error& error) {
    outfit.why_no_rdma = error.what();
  }
}

}  // namespace

Outfit outfit(const Assignment& assignment, const Options& options) {
  const auto [library, gpus] = choose_library(options);
  if (gpus.count == 0 && options.memory == Memory::cuda)
    throw UsageError(text("--device cuda cannot be used: {}", gpus.why_none));
  if (gpus.count == 0 && !library.is_tutti()) {
    throw UsageError(text("{} is not Tutti, and only Tutti works on host memory{}", library.path,
                          options.memory ? "" : "; " + gpus.why_none));
  }
  assignment.remember({{"library", library.path}, {"gpus", gpus.count}, {"vendor", library.vendor}});

  const launch::Machine machine = launch::inspect_machine();
  Outfit outfit{.gpus = gpus.count, .device = machine.processor, .free_bytes = machine.available_bytes};
  describe(library, outfit);
  for (int ordinal = 0; ordinal < gpus.count; ++ordinal) {
    assignment.report();
    const std::unique_ptr<bench::Gpu> gpu = bench::open_gpu(library.vendor, ordinal);
    if (ordinal == 0) std::tie(outfit.device, outfit.free_bytes) = std::pair(gpu->name(), gpu->free_bytes());
    outfit.free_bytes = std::min<std::uint64_t>(outfit.free_bytes, gpu->free_bytes());
  }
  add_rdma_ports(outfit);
  return outfit;
}

}  // namespace tutti::validate
