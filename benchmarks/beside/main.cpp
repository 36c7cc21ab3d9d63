// compare.py starts this, and reads one line of JSON for each point.

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <mpi.h>

#include "point.h"

namespace beside {
namespace {

constexpr std::array<std::string_view, 5> collective_names{"all_reduce", "all_gather", "reduce_scatter",
                                                           "broadcast", "all_to_all"};

struct Method {
  int trials = 0;
  double trial_seconds = 0;
};

struct Case {
  Collective collective;
  int count;
  bool fresh;
};

/// The peer, and then Tutti.
using Pair = std::array<std::unique_ptr<Library>, 2>;
using Times = std::array<double, 2>;

std::unique_ptr<Library> open_peer(const std::string& name, World world) {
  if (name == "mpi") return open_mpi();
  if (name == "floor") return open_floor(world);
  if (name.starts_with("gloo:")) return open_gloo(world, name.substr(name.find(':') + 1));
  throw std::runtime_error("no peer is called " + name);
}

std::vector<Case> read_cases(std::span<char*> words) {
  std::vector<Case> cases;
  for (; !words.empty(); words = words.subspan(3)) {
    const auto* found = std::ranges::find(collective_names, words[0]);
    if (found == collective_names.end())
      throw std::runtime_error(std::string("no collective is called ") + words[0]);
    cases.push_back({static_cast<Collective>(found - collective_names.begin()), std::stoi(words[1]),
                     std::string_view(words[2]) == "fresh"});
  }
  return cases;
}

/// How many calls fill a trial of the slower library. Both make as many. Finding out warms them up.
int calls_per_trial(Point& point, const Pair& pair, const Method& method, bool fresh) {
  // MPI's root may run ahead of a broadcast without limit, so a longer trial would time MPI's backlog.
  constexpr int most = 20000;
  for (int calls = 1;; calls *= 4) {
    double seconds = 0;
    for (const auto& library : pair) {
      const double start = MPI_Wtime();
      point.seconds_per_call(*library, calls, fresh);
      seconds = std::max(seconds, largest_of_all_ranks(MPI_Wtime() - start));
    }
    if (seconds * 4 >= method.trial_seconds || calls >= most)
      return static_cast<int>(std::clamp<double>(calls * method.trial_seconds / seconds, 1, most));
  }
}

/// Gives the trial with the median ratio. A machine's speed can double from one moment to the next, so two
/// separate medians might be of different machines.
Times measure(Point& point, const Pair& pair, const Method& method, bool fresh) {
  if (pair[0]->communicates() && !point.is_done_right_by(*pair[0]))
    throw std::runtime_error("the peer gave a wrong result");
  // Like that check, this keeps what only a first call costs out of the estimate.
  point.seconds_per_call(*pair[1], 1, fresh);
  const int calls = calls_per_trial(point, pair, method, fresh);
  std::vector<Times> trials(method.trials);
  for (int trial = 0; trial < method.trials; ++trial) {
    for (int turn = 0; turn < 2; ++turn) {
      const int library = (trial + turn) % 2;
      trials[trial][library] = point.seconds_per_call(*pair[library], calls, fresh);
    }
  }
  if (!point.is_done_right_by(*pair[1])) throw std::runtime_error("Tutti gave a wrong result");
  std::ranges::sort(trials, {}, [](const Times& times) { return times[0] / times[1]; });
  return trials[(trials.size() - 1) / 2];
}

void compare(const std::string& peer, const Method& method, const std::vector<Case>& cases) {
  World world;
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  const Pair pair{open_peer(peer, world), open_tutti(world)};
  std::size_t elements = 0;
  for (const Case& each : cases)
    elements = std::max(elements, elements_of(each.collective, each.count, world));
  const Buffer input(elements);
  const Buffer output(elements);

  for (const auto [collective, count, fresh] : cases) {
    Point point(world, {collective, count, input.data(), output.data()});
    const auto [theirs, ours] = measure(point, pair, method, fresh);
    if (world.rank != 0) continue;
    std::printf("{\"ranks\": %d, \"peer_us\": %.6g, \"tutti_us\": %.6g}\n", world.size, theirs * 1e6,
                ours * 1e6);
    std::fflush(stdout);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace beside

int main(int count, char** arguments) {
  if (count < 7 || count % 3 != 1) {
    std::fprintf(stderr,
                 "usage: %s mpi|floor|gloo:INTERFACE TRIALS SECONDS (COLLECTIVE COUNT fresh|reused)...\n",
                 arguments[0]);
    return 2;
  }
  MPI_Init(&count, &arguments);
  try {
    beside::compare(arguments[1], {std::max(1, std::stoi(arguments[2])), std::stod(arguments[3])},
                    beside::read_cases({arguments + 4, arguments + count}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", arguments[0], error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
