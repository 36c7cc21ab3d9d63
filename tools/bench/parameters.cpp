#include "bench/parameters.h"

#include "base/text.h"
#include "result/usage_error.h"

namespace tutti::bench {
namespace {

std::string to_text(const result::Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  if (const auto* words = std::get_if<std::string>(&value)) return *words;
  return "none";
}

}  // namespace

result::Properties parameters_of(const Setup& setup) {
  const Options& options = setup.options;
  const auto number = [](auto value) { return result::Value(static_cast<std::int64_t>(value)); };
  const auto words = [](std::string_view value) { return result::Value(std::string(value)); };
  const result::Value op = words(options.ops.size() > 1 ? "all" : tutti::name_of(options.ops[0]));
  return {{"collective", words(name_of(options.benchmark))},
          {"device", words(setup.memory == Memory::cuda ? "cuda" : "cpu")},
          {"library", setup.library.path},
          {"processes", number(setup.seats[0].size)},
          {"nthreads", number(setup.threads)},
          {"ngpus", number(setup.ranks_per_thread)},
          {"minbytes", number(options.min_bytes)},
          {"maxbytes", number(options.max_bytes)},
          {"stepbytes", number(options.step_bytes)},
          {"stepfactor", number(options.step_factor)},
          {"datatype", words(options.types.size() > 1 ? "all" : table_name_of(options.types[0]))},
          {"op", has_operator(options.benchmark) ? op : result::Value()},
          {"root", has_root(options.benchmark) ? number(options.root.value_or(-1)) : result::Value()},
          {"iters", number(options.iterations)},
          {"warmup_iters", number(options.warmup_iterations)},
          {"agg_iters", number(options.calls_per_group)},
          {"cudagraph", number(options.graph_replays)},
          {"run_cycles", number(options.cycles)},
          {"repeat", number(options.repeats)},
          {"check", number(options.checks)},
          {"average", number(options.average)},
          {"blocking", number(options.blocking)},
          {"unalign", number(options.unaligned_elements)},
          {"timeout", number(options.timeout_seconds)},
          {"parallel_init", options.parallel_init},
          {"local_register", number(options.registration)},
          {"cta_policy", options.block_policy < 0 ? result::Value() : number(options.block_policy)},
          {"copy_floor", options.copy_floor}};
}

void check_agreement(const Setup& setup, int process, launch::Job& job) {
  result::Properties parameters = parameters_of(setup);
  // Hosts may keep the library in different places, and the limit changes nothing that is sent.
  std::erase_if(parameters,
                [](const auto& entry) { return entry.first == "library" || entry.first == "timeout"; });
  net::Writer ours;
  for (const auto& [name, value] : parameters) ours.put_text(to_text(value));
  const net::Message of_first = job.broadcast(ours.message());
  net::Reader reader(of_first);
  for (const auto& [name, value] : parameters) {
    const std::string expected = reader.get_text();
    if (to_text(value) == expected) continue;
    throw UsageError(text("process {} ({}) has {} {}, and process 0 has {}; all must measure the same",
                          process, setup.machine.host, name, to_text(value), expected));
  }
}

}  // namespace tutti::bench
