#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "bench/layout.h"
#include "result/output.h"

namespace tutti::bench {

/// How the threads' times become one. The values are those of -a.
enum class Average : std::uint8_t { first, mean, least, most };

/// What follows each iteration. The values are those of -z.
enum class Blocking : std::uint8_t { nothing, wait_and_barrier, wait, wait_and_barrier_per_group };

/// How the buffers are made known to the library. The values are those of -R.
enum class Registration : std::uint8_t { none, buffers, windows };

/// What the user asked for. The defaults are those of nccl-tests.
struct Options {
  Benchmark benchmark = Benchmark::all_reduce;
  std::optional<int> processes;
  std::optional<std::string> master;
  std::optional<int> threads;
  std::optional<int> ranks_per_thread;
  std::optional<Memory> memory;
  std::optional<std::string> library;
  bool parallel_init = false;
  Registration registration = Registration::none;
  /// NCCL's CTA policy, or -1.
  int block_policy = -1;

  std::size_t min_bytes = 32 << 20;
  std::size_t max_bytes = 32 << 20;
  std::size_t step_bytes = 1 << 20;
  int step_factor = 1;
  std::vector<DataType> types{DataType::float32};
  std::vector<ReduceOp> ops{ReduceOp::sum};
  std::optional<int> root = 0;  ///< If none, each rank in turn.
  int unaligned_elements = 0;

  int iterations = 20;
  int warmup_iterations = 1;
  int calls_per_group = 1;
  int graph_replays = 0;
  int repeats = 1;
  int cycles = 1;  ///< 0 is for ever.
  int checks = 1;
  int timeout_seconds = 0;
  Average average = Average::mean;
  Blocking blocking = Blocking::nothing;
  bool copy_floor = false;

  result::Output output;
};

/// The size that follows `bytes` in the sweep, if any does.
std::optional<std::size_t> next_size(const Options& options, std::size_t bytes);

// These throw a UsageError that says what is accepted.
Benchmark parse_benchmark(std::string_view word);
Memory parse_device(std::string_view word);
std::size_t parse_size(std::string_view flag, std::string_view word);
std::vector<DataType> parse_types(std::string_view word);
std::vector<ReduceOp> parse_ops(std::string_view word);
std::optional<int> parse_root(std::string_view word);

// The names that nccl-tests uses.
std::string_view name_of(Benchmark benchmark);
std::string_view table_name_of(DataType type);

}  // namespace tutti::bench
