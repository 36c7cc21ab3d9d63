#include "bench/bench.h"

#include "cli/commands.h"
#include "launch/seat.h"

namespace tutti::cli {
namespace {

void add_size(Flags& flags, const std::string& names, std::size_t& target, const char* help) {
  flags.word(names, "SIZE", help,
             [=, &target](const std::string& given) { target = bench::parse_size(first_of(names), given); });
}

void add_rank_flags(Flags& flags, bench::Options& options) {
  constexpr int most = launch::most_ranks_on_a_node;
  flags.begin_section("Ranks");
  flags.number("--ranks", options.processes, 1, most,
               "Local processes [one a GPU, or one a core up to 8; 1 with -t or -g]");
  flags.word("--master", "HOST:PORT", "Join the job of RANK and WORLD_SIZE there; launchers need no flag",
             [&](const auto& address) { options.master = address; });
  flags.number("-t,--nthreads", options.threads, 1, most, "Threads in each process [1]");
  flags.number("-g,--ngpus", options.ranks_per_thread, 1, most,
               "Ranks on each thread; they may share GPUs [1]");
  flags.number("-p,--parallel_init", options.parallel_init, 0, 1, "1: each thread starts its own ranks [0]");
  flags.word("--device", "cpu|cuda", "Where the buffers are [cuda if there is a GPU]",
             [&](const auto& name) { options.memory = bench::parse_device(name); });
  flags.word("--lib", "PATH", "Measure another library, such as NCCL's libnccl.so.2 [Tutti]",
             [&](const auto& path) { options.library = path; });
}

void add_data_flags(Flags& flags, bench::Options& options) {
  flags.begin_section("Data");
  add_size(flags, "-b,--minbytes", options.min_bytes, "Smallest size, such as 8, 64K or 1.5G [32M]");
  add_size(flags, "-e,--maxbytes", options.max_bytes, "Largest size [32M]");
  add_size(flags, "-i,--stepbytes", options.step_bytes, "Add this to each size [1M]");
  flags.number("-f,--stepfactor", options.step_factor, 0, no_limit,
               "If above 1, multiply by this instead [1]");
  flags.word("-d,--datatype", "TYPE",
             "int8 uint8 int32 uint32 int64 uint64 half float double bfloat16 f8e4m3 f8e5m2 all [float]",
             [&](const auto& name) { options.types = bench::parse_types(name); });
  flags.word("-o,--op", "OP", "sum prod max min avg all [sum]; or a file, as for --output",
             [&](const auto& word) {
               if (result::names_result_file(word)) {
                 options.output.files.push_back(word);
               } else {
                 options.ops = bench::parse_ops(word);
               }
             });
  flags.word("-r,--root", "RANK", "The root; -1 is each in turn [0]",
             [&](const auto& word) { options.root = bench::parse_root(word); });
  flags.number("-u,--unalign", options.unaligned_elements, 0, 1 << 20,
               "Offset the buffers by N elements [0]");
}

void add_method_flags(Flags& flags, bench::Options& options) {
  constexpr int most = 1'000'000;
  flags.begin_section("Method");
  flags.number("-n,--iters", options.iterations, 1, no_limit, "Timed iterations [20]");
  flags.number("-w,--warmup_iters", options.warmup_iterations, 0, no_limit, "Untimed iterations first [1]");
  flags.number("-m,--agg_iters", options.calls_per_group, 1, most, "Calls in each iteration's group [1]");
  flags.number("-c,--check", options.checks, 0, no_limit, "Passes that check the results [1]");
  flags.number("-a,--average", options.average, 0, 3, "Time shown: 0 rank 0's, 1 mean, 2 least, 3 most [1]");
  flags.number("-z,--blocking", options.blocking, 0, 3,
               "After each iteration: 0 nothing, 2 wait, 1 or 3 wait and barrier [0]");
  flags.number("-G,--cudagraph", options.graph_replays, 0, no_limit,
               "Capture the iterations in a graph, and replay it N times [0]");
  flags.number("-N,--run_cycles", options.cycles, 0, no_limit, "Whole sweeps; 0 is until interrupted [1]");
  flags.number("-T,--timeout", options.timeout_seconds, 0, no_limit,
               "Fail if start-up or a row takes more than N seconds [none]");
  flags.number("-R,--local_register", options.registration, 0, 2,
               "Register the buffers: 1 plainly, 2 as windows [0]");
  flags.number("-x,--cta_policy", options.block_policy, 0, 2,
               "CTA policy: 2 lets copy engines work on windows [none]");
  flags.number("--repeat", options.repeats, 1, most, "Time each row N times, for a mean and a deviation [1]");
  flags.flag("--copy-floor", options.copy_floor, "Also time one plain copy of ranks x size");
}

}  // namespace

void add_bench(Parser& parser) {
  auto& options = parser.keep<bench::Options>();
  Flags flags = parser.add([&] { return bench::run(options); }, "bench",
                           "Measure and check a collective, as nccl-tests does",
                           "Examples:\n"
                           "  tutti bench all_reduce --ranks 4 -b 8 -e 128M -f 2\n"
                           "  mpirun -n 16 tutti bench all_reduce -b 8 -e 8G -f 2\n"
                           "  tutti bench all_gather -g 8 -d bfloat16 --lib libnccl.so.2 -o result.json\n\n"
                           "Exit status: 0 passed; 1 wrong results or a failure; 2 wrong usage.");
  flags.argument(
      "collective", "NAME", Flags::Times::once,
      "all_reduce all_gather reduce_scatter broadcast reduce alltoall alltoallv gather scatter sendrecv "
      "hypercube",
      [&](const auto& name) { options.benchmark = bench::parse_benchmark(name); });
  add_rank_flags(flags, options);
  add_data_flags(flags, options);
  add_method_flags(flags, options);
  flags.output("--output", options.output);
}

}  // namespace tutti::cli
