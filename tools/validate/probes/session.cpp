#include "validate/probes/session.h"

#include <cstring>

#include "bench/check.h"

namespace tutti::validate {

Session::Session(const Assignment& assignment, std::size_t bytes)
    : assignment_(assignment), library_(assignment.memo.at("library")) {
  setenv("TUTTI_TIMEOUT", std::to_string(library_patience * assignment.order.patience_seconds).c_str(), 1);
  rank_.number = assignment.rank();
  if (const int gpus = assignment.memo.at("gpus"); gpus > 0) {
    ordinal_ = assignment.index % gpus;
    std::unique_ptr<bench::Gpu> gpu = bench::open_gpu(library_.vendor, ordinal_);
    rank_.gpu = gpu.get();
    rank_.device = std::move(gpu);
  } else {
    rank_.device = bench::open_host();
  }
  const bench::Pattern pattern(DataType::float32, ReduceOp::sum, assignment.order.ranks, seed_);
  rank_.barrier_word = rank_.device->allocate(sizeof(std::int32_t));
  for (std::byte** buffer : {&rank_.send, &rank_.receive}) {
    *buffer = rank_.device->allocate(bytes);
    bench::fill(rank_, *buffer, bytes, DataType::float32, pattern);
  }
  const net::Message id = assignment.share([&] {
    ncclUniqueId made{};
    library_.check(library_.ncclGetUniqueId(&made), "ncclGetUniqueId");
    return net::Writer().put(made).message();
  });
  assignment.report();
  library_.check(library_.ncclCommInitRank(&rank_.comm, assignment.order.ranks,
                                           net::Reader(id).get<ncclUniqueId>(), rank_.number),
                 "ncclCommInitRank");
  assignment.report();
}

bench::Call Session::call_for(bench::Benchmark benchmark, std::size_t bytes) const {
  const int ranks = assignment_.order.ranks;
  bench::Case row{benchmark, ranks, bench::count_for(benchmark, bytes, DataType::float32, ranks)};
  if (bench::has_operator(benchmark)) row.op = ReduceOp::sum;
  return {library_, row, rank_, false, 0};
}

double Session::seconds_alone(const bench::Call& call, int iterations) {
  const Clock::time_point start = Clock::now();
  for (int iteration = 0; iteration < iterations; ++iteration) call.issue(0, 0);
  bench::await_calls(library_, rank_);
  return seconds_in(Clock::now() - start) / iterations;
}

double Session::seconds_of(const bench::Call& call, int iterations) {
  assignment_.report();
  longest(0);
  return longest(seconds_alone(call, iterations) * iterations) / iterations;
}

double Session::longest(double seconds) {
  bench::Device& device = *rank_.device;
  auto microseconds = static_cast<std::int32_t>(std::min(seconds * 1e6, 2e9));
  std::memcpy(device.staging(), &microseconds, sizeof microseconds);
  device.copy(rank_.barrier_word, device.staging(), sizeof microseconds);
  library_.check(library_.ncclAllReduce(rank_.barrier_word, rank_.barrier_word, 1, ncclInt32, ncclMax,
                                        rank_.comm, device.stream()),
                 "ncclAllReduce");
  device.copy(device.staging(), rank_.barrier_word, sizeof microseconds);
  bench::await_calls(library_, rank_);
  std::memcpy(&microseconds, device.staging(), sizeof microseconds);
  return std::max(microseconds, 1) / 1e6;
}

std::uint64_t Session::check(const bench::Call& call) {
  const bench::Pattern pattern(call.row().type, call.row().op, call.row().ranks, ++seed_);
  bench::prepare(call, pattern);
  assignment_.report();
  seconds_alone(call);
  assignment_.report();
  return bench::inspect(call, pattern, !library_.is_tutti()).count;
}

void Session::close() {
  longest(0);
  library_.check(library_.ncclCommDestroy(rank_.comm), "ncclCommDestroy");
}

}  // namespace tutti::validate
