#include "bench/sweep.h"

#include <algorithm>
#include <numeric>

#include "base/clock.h"
#include "result/statistics.h"

namespace tutti::bench {
namespace {

double combine(const std::vector<double>& times, Average average) {
  if (average == Average::least) return *std::min_element(times.begin(), times.end());
  if (average == Average::most) return *std::max_element(times.begin(), times.end());
  return average == Average::first ? times[0] : result::mean(times);
}

/// Every combination of type, operator and root that was asked for, with no count yet.
std::vector<Case> series_of(const Options& options, int ranks) {
  std::vector<std::optional<ReduceOp>> ops(1);
  if (has_operator(options.benchmark)) ops.assign(options.ops.begin(), options.ops.end());
  std::vector<std::optional<int>> roots{has_root(options.benchmark) ? options.root : std::nullopt};
  if (has_root(options.benchmark) && !options.root) {
    roots.resize(ranks);
    std::iota(roots.begin(), roots.end(), 0);
  }
  std::vector<Case> series;
  for (const DataType type : options.types) {
    for (const auto& op : ops) {
      for (const auto& root : roots) series.push_back({options.benchmark, ranks, 0, type, op, root});
    }
  }
  return series;
}

}  // namespace

void Sweep::run() {
  const int cycles = setup_.options.cycles;
  for (std::int64_t cycle = 0; cycles == 0 || cycle < cycles; ++cycle) {
    for (const Case& series : series_of(setup_.options, setup_.ranks())) run_sizes(series);
  }
}

void Sweep::run_sizes(Case row) {
  const Options& options = setup_.options;
  const Pattern pattern(row.type, row.op, row.ranks, ++seed_);
  for (const Rank& rank : ranks_) {
    fill(rank, rank.send, setup_.buffer_bytes(), row.type, pattern);
    fill(rank, rank.receive, setup_.buffer_bytes(), row.type, pattern);
    if (rank.floor_source != nullptr) fill(rank, rank.floor_source, setup_.floor_bytes(), row.type, pattern);
  }
  for (std::optional bytes = options.min_bytes; bytes; bytes = next_size(options, *bytes)) {
    row.count = count_for(row.benchmark, *bytes, row.type, row.ranks);
    Measured measured{row, measure(row, false), measure(row, true)};
    if (options.copy_floor) measured.floor_seconds = team_.gather(thread_, time_copy_floor(row))[0];
    if (channel_ != nullptr) channel_->send_and_wait(measured);
  }
}

Half Sweep::measure(const Case& row, bool in_place) {
  const Options& options = setup_.options;
  // The table has both halves even where NCCL forbids a call in place. The second is then out of place again.
  const bool as_asked = !in_place || works_in_place(row.benchmark);
  calls_.clear();
  for (const Rank& rank : ranks_) {
    calls_.emplace_back(setup_.library, row, rank, in_place && as_asked, options.unaligned_elements);
  }

  std::vector<double> times(options.repeats);
  for (double& time : times) time = combine(team_.gather(thread_, time_calls()), options.average);
  Half half{result::mean(times)};
  if (times.size() > 1) half.deviation = result::deviation(times);
  if (options.checks == 0 || !as_asked) return half;

  Mistakes ours;
  for (int pass = 0; pass < options.checks; ++pass) ours.add(check_calls());
  half.mistakes = Mistakes{};
  for (const Mistakes& theirs : team_.gather(thread_, ours)) half.mistakes->add(theirs);
  return half;
}

double Sweep::time_calls() {
  const Options& options = setup_.options;
  const int replays = options.graph_replays;
  team_.meet(thread_);
  issue(options.warmup_iterations, options.calls_per_group);
  wait();
  if (replays > 0) {
    record_graph(options.iterations, options.calls_per_group);
    replay_graph(1);  // The first launch uploads it.
    wait();
  }
  // A rank that slept in the first barrier leaves it late, by more than a short loop takes.
  barrier();
  barrier();

  const auto start = Clock::now();
  if (replays > 0) {
    replay_graph(replays);
  } else {
    issue(options.iterations, options.calls_per_group, options.blocking);
  }
  wait();
  const double seconds = seconds_in(Clock::now() - start);

  if (replays > 0) drop_graph();
  return seconds / options.iterations / options.calls_per_group / std::max(replays, 1);
}

Mistakes Sweep::check_calls() {
  const Case& row = calls_[0].row();
  const Pattern pattern(row.type, row.op, row.ranks, ++seed_);
  for (const Call& call : calls_) prepare(call, pattern);
  // On a shared GPU, a collective that waits for this rank could hold up its copies.
  team_.meet(thread_);
  if (setup_.options.graph_replays > 0) {
    record_graph(1, 1);
    replay_graph(1);
    wait();
    drop_graph();
  } else {
    issue(1, 1);
    wait();
  }
  Mistakes mistakes;
  for (const Call& call : calls_) mistakes.add(inspect(call, pattern, !setup_.library.is_tutti()));
  return mistakes;
}

/// The other ranks are idle: all have just met, and now sleep until this one meets them again.
double Sweep::time_copy_floor(const Case& row) {
  const Rank& rank = ranks_[0];
  if (rank.number != 0) return 0;
  const auto copy = [&](int times) {
    for (; times > 0; --times) {
      rank.device->copy(rank.floor_destination, rank.floor_source, row.bytes() * row.ranks);
    }
    rank.device->wait();
  };
  copy(1);
  const auto start = Clock::now();
  copy(setup_.options.iterations);
  return seconds_in(Clock::now() - start) / setup_.options.iterations;
}

/// As in nccl-tests, each call uses the next stretch of the buffers, so that caches flatter no size.
void Sweep::issue(int iterations, int calls_per_group, Blocking blocking) {
  const Library& library = setup_.library;
  const bool grouped = calls_per_group > 1 || calls_.size() > 1;
  const int steps = calls_[0].steps();
  const std::size_t stride = calls_[0].layout().extent * size_of(calls_[0].row().type);
  const std::size_t last_shift = setup_.options.max_bytes - stride;

  std::size_t shift = 0;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const std::size_t first_shift = shift;
    for (int step = 0; step < steps; ++step) {
      shift = first_shift;
      if (grouped) library.check(library.ncclGroupStart(), "ncclGroupStart");
      for (int member = 0; member < calls_per_group; ++member) {
        for (const Call& call : calls_) call.issue(step, shift);
        shift = shift + stride > last_shift ? 0 : shift + stride;
      }
      if (grouped) library.check(library.ncclGroupEnd(), "ncclGroupEnd");
    }
    if (blocking == Blocking::nothing) continue;
    wait();
    if (blocking != Blocking::wait) barrier();
  }
}

void Sweep::record_graph(int iterations, int calls_per_group) {
  team_.meet(thread_);
  for (const Rank& rank : ranks_) rank.gpu->begin_graph();
  issue(iterations, calls_per_group);
  for (const Rank& rank : ranks_) rank.gpu->end_graph();
  team_.meet(thread_);
  for (const Rank& rank : ranks_) rank.gpu->prepare_graph();
  team_.meet(thread_);
}

void Sweep::replay_graph(int times) {
  for (; times > 0; --times) {
    for (const Rank& rank : ranks_) rank.gpu->replay_graph();
  }
}

void Sweep::drop_graph() {
  team_.meet(thread_);
  for (const Rank& rank : ranks_) rank.gpu->drop_graph();
  team_.meet(thread_);
}

void Sweep::wait() {
  for (const Rank& rank : ranks_) await_calls(setup_.library, rank);
}

/// Goes through the library, which releases the ranks far closer together than Team can.
void Sweep::barrier() {
  const Library& library = setup_.library;
  const bool grouped = ranks_.size() > 1;
  if (grouped) library.check(library.ncclGroupStart(), "ncclGroupStart");
  for (const Rank& rank : ranks_) {
    library.check(library.ncclAllReduce(rank.barrier_word, rank.barrier_word, 1, ncclInt32, ncclMax,
                                        rank.comm, rank.device->stream()),
                  "ncclAllReduce");
  }
  if (grouped) library.check(library.ncclGroupEnd(), "ncclGroupEnd");
  wait();
}

}  // namespace tutti::bench
