#include "bench/setup.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/text.h"
#include "bench/device.h"
#include "launch/drop_in.h"
#include "result/usage_error.h"

namespace tutti::bench {
namespace {

void check_options(const Options& options) {
  if (options.min_bytes > options.max_bytes) {
    throw UsageError(text("the smallest size (-b {}) is above the largest (-e {}); each is 32M unless given",
                          options.min_bytes, options.max_bytes));
  }
  if (options.min_bytes < options.max_bytes && options.step_factor <= 1 && options.step_bytes == 0) {
    throw UsageError("-i 0 would never reach the largest size; give a step above 0, or -f 2");
  }
  if (options.graph_replays > 0 && options.blocking != Blocking::nothing) {
    throw UsageError("-G and -z exclude each other, as a graph cannot wait for the host");
  }
}

void check_library(const Setup& setup) {
  const Library& library = setup.library;
  const auto require = [&](bool is_needed, bool is_there, const char* flag, const char* function) {
    if (is_needed && !is_there)
      throw UsageError(text("{} needs {}, which {} lacks", flag, function, library.path));
  };
  const Registration registration = setup.options.registration;
  require(registration != Registration::none, library.ncclMemAlloc != nullptr, "-R", "ncclMemAlloc");
  require(registration == Registration::buffers, library.ncclCommRegister != nullptr, "-R 1",
          "ncclCommRegister");
  require(registration == Registration::windows, library.ncclCommWindowRegister != nullptr, "-R 2",
          "ncclCommWindowRegister");
  require(setup.options.block_policy >= 0, library.ncclCommInitRankConfig != nullptr, "-x",
          "ncclCommInitRankConfig");
}

void choose_memory(Setup& setup) {
  const Options& options = setup.options;
  GpuCount gpus;
  if (options.memory != Memory::host) gpus = count_gpus(setup.library.vendor);
  if (options.memory == Memory::cuda && gpus.count == 0) {
    throw UsageError(text("--device cuda cannot be used: {}", gpus.why_none));
  }
  setup.gpus = gpus.count;
  setup.memory = gpus.count > 0 ? Memory::cuda : Memory::host;
  if (setup.memory == Memory::cuda) return;

  if (!setup.library.is_tutti()) {
    throw UsageError(text("{} is not Tutti, and only Tutti works on host memory (--device cpu){}",
                          setup.library.path, options.memory ? "" : "; " + gpus.why_none));
  }
  if (options.graph_replays > 0) throw UsageError("-G replays CUDA graphs, so it needs --device cuda");
}

int default_processes(const Setup& setup) {
  // With these flags the command line is that of nccl-tests, which runs one process.
  if (setup.options.threads || setup.options.ranks_per_thread) return 1;
  int count = setup.memory == Memory::cuda ? std::min(setup.gpus, launch::most_ranks_on_a_node)
                                           : std::min(static_cast<int>(setup.machine.cores.size()), 8);
  // One rank communicates with nobody, but only Tutti lets two share a GPU.
  if (setup.library.is_tutti()) count = std::max(count, 2);
  if (setup.options.benchmark != Benchmark::hypercube) return count;
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(count)));
}

void check_ranks(const Setup& setup) {
  const Options& options = setup.options;
  const int ranks = setup.ranks();
  if (!setup.launched && ranks > launch::most_ranks_on_a_node) {
    throw UsageError(
        text("{} processes x {} threads (-t) x {} ranks (-g) is more than the {} ranks a node can hold",
             setup.seats[0].size, setup.threads, setup.ranks_per_thread, launch::most_ranks_on_a_node));
  }
  if (options.root && *options.root >= ranks) {
    throw UsageError(text("the root (-r {}) is out of range: ranks are 0 to {}", *options.root, ranks - 1));
  }
  if (options.benchmark == Benchmark::hypercube && !std::has_single_bit(static_cast<unsigned>(ranks))) {
    throw UsageError(text("hypercube needs a power of two of ranks, not {}", ranks));
  }
}

/// A rank has two streams. If streams share a hardware queue, one rank's kernel can be stuck behind another's
/// that waits for it.
void ask_for_gpu_queues(const Setup& setup) {
  const int sharers = (setup.ranks_per_process() + setup.gpus - 1) / setup.gpus;
  if (sharers == 1) return;
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(std::clamp(2 * sharers, 8, 32)).c_str(), 0);
}

}  // namespace

Setup make_setup(const Options& options) {
  check_options(options);
  const auto inherited = launch::inherited_seat(options.master);
  if (!inherited || inherited->rank == 0) result::check_writable(options.output);
  if (inherited && options.processes.value_or(inherited->size) != inherited->size) {
    throw UsageError(
        text("--ranks {} disagrees with the {} processes that the launcher started; leave it out",
             *options.processes, inherited->size));
  }
  // At the limit, Tutti can then say which rank is late.
  if (options.timeout_seconds > 0)
    setenv("TUTTI_TIMEOUT", std::to_string(options.timeout_seconds).c_str(), 0);

  Setup setup{options, Library(options.library ? *options.library : launch::drop_in_path()),
              launch::inspect_machine()};
  check_library(setup);
  choose_memory(setup);
  setup.threads = options.threads.value_or(1);
  setup.ranks_per_thread = options.ranks_per_thread.value_or(1);
  setup.seats = inherited ? std::vector{*inherited}
                          : launch::make_local_seats(options.processes.value_or(default_processes(setup)));
  setup.launched = inherited.has_value();
  check_ranks(setup);
  if (setup.memory == Memory::cuda && setup.library.vendor == Vendor::nvidia) ask_for_gpu_queues(setup);
  return setup;
}

void check_fits(const Setup& setup, int ranks, bool with_floor, std::uint64_t available,
                const std::string& place) {
  const std::uint64_t needed = 2 * (setup.buffer_bytes() * ranks + (with_floor ? setup.floor_bytes() : 0));
  if (needed <= available) return;
  throw UsageError(
      text("at -e {} the buffers of {} ranks need {} MiB of {} on {}, and {} MiB is available; lower -e",
           setup.options.max_bytes, ranks, needed >> 20, place, setup.machine.host, available >> 20));
}

}  // namespace tutti::bench
