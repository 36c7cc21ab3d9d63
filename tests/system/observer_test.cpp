// Tuner and profiler plugins, and the inspector. tests/tools/test_plugins.py and test_inspector.py have the
// rest.

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <tutti/tutti.h>

#include "base/sizes.h"
#include "base/text.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"
#if TUTTI_WITH_CUDA
#include "support/graph.h"
#endif

namespace tutti::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

/// The tests' plugins lie beside this program.
std::string plugins_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

/// Gives each test a folder.
class Scratched : public RankTest {
 protected:
  Scratched() {
    if (mkdtemp(folder_.data()) == nullptr) ADD_FAILURE() << "no scratch folder";
  }
  ~Scratched() override { std::filesystem::remove_all(folder_); }

  /// Those that have `words`, in the files that end in `ending`.
  Lines lines_with(std::string_view words, std::string_view ending = ".jsonl") const {
    Lines found;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      if (!entry.path().native().ends_with(ending)) continue;
      std::ifstream file(entry.path());
      for (std::string line; std::getline(file, line);) {
        if (line.find(words) != std::string::npos) found.push_back(line);
      }
    }
    return found;
  }

  /// The sum of a metric's series.
  double total_of(std::string_view metric) const {
    double total = 0;
    for (const std::string& line : lines_with(text("{}{{", metric), ".prom"))
      total += std::stod(line.substr(line.rfind(' ')));
    return total;
  }

  void inspect(Crew& crew) const { crew.set_environment("TUTTI_INSPECT", folder_.c_str()); }

  std::string folder_ = testing::TempDir() + "tutti-observed-XXXXXX";
};

#define TUTTI_SCRATCHED_SUITE(Suite, ...) \
  using Suite = Scratched;                \
  TUTTI_ARRANGE(Suite, __VA_ARGS__)

void load_plugins(Crew& crew, int version, const char* advice) {
  const std::string path = text("{}/libtest-plugin-v{}.so", plugins_folder(), version);
  crew.set_environment("NCCL_TUNER_PLUGIN", version >= 2 ? path.c_str() : "none");
  crew.set_environment("NCCL_PROFILER_PLUGIN", path.c_str());
  crew.set_environment("TUTTI_TEST_ADVICE", advice);
}

// ---- Plugins ----

TUTTI_SCRATCHED_SUITE(Plugins, any_memory, own_thread);

TEST_P(Plugins, EachVersionIsToldOfEachCall) {
  run(2, [&](Crew& crew) {
    for (int version = 1; version <= 5; ++version) {
      load_plugins(crew, version, "mixed");
      crew.set_environment("TUTTI_TEST_PLUGIN_LOG", text("{}/log.{}", folder_, version).c_str());
      check_each(crew, Communicator(crew),
                 {{.count = 1000, .values = Values::exact},
                  {.operation = Operation::broadcast, .type = DataType::int64, .count = 7, .root = 1},
                  {.operation = Operation::all_gather, .type = DataType::float16, .count = 50},
                  {.operation = Operation::send_receive, .type = DataType::int32, .count = 9, .root = 1}});
    }
  });
  EXPECT_THAT(lines_with("call 0 ", ".1"),
              ElementsAre("call 0 4 1000 7 0 ", "call 0 0 7 4 1 ", "call 0 2 50 6 0 ", "call 0 6 9 2 1 ",
                          "call 0 7 9 2 1 "));
  for (int version = 2; version <= 5; ++version) {
    SCOPED_TRACE(version);
    const std::string log = text(".{}", version);
    EXPECT_THAT(lines_with("call 1 ", log),
                ElementsAre("call 1 AllReduce 1000 ncclFloat32 0 ", "call 1 Broadcast 7 ncclInt64 1 ",
                            "call 1 AllGather 50 ncclFloat16 0 ", "call 1 Send 9 ncclInt32 0 ",
                            "call 1 Recv 9 ncclInt32 0 "));
    EXPECT_EQ(lines_with("group 1 ", log).size(), 4);
    EXPECT_EQ(lines_with(version >= 4 ? "kernel timed" : "kernel", log).size(), version >= 3 ? 10 : 0);
    EXPECT_THAT(lines_with("asked", log),
                testing::UnorderedElementsAre("asked 4 4000 ", "asked 0 56 ", "asked 2 200 ", "asked 4 4000 ",
                                              "asked 0 56 ", "asked 2 200 "));
    EXPECT_EQ(lines_with("closed", log).size(), 4);
  }
}

TUTTI_RANK_SUITE(AdvisedHost, {Memory::host}, {Start::processes});

/// A rank that only gives to a reduce in one shot waits for nobody. In two it must reduce a slice.
TEST_P(AdvisedHost, ATreeOnOneNodeIsOneShot) {
  Job one_node = job(2);
  one_node.hosts = 1;
  launch(one_node, [](Crew& crew) {
    load_plugins(crew, 5, "tree");
    const Communicator comm(crew);
    const Cases large = {{.operation = Operation::reduce, .count = 128 * KiB / sizeof(float)}};
    Checker checker(crew, large);
    checker.prepare(large);
    if (crew.rank() == 0) crew.barrier();
    checker.issue(comm);
    if (crew.rank() != 0) crew.barrier();
    checker.verify();
  });
}

TUTTI_RANK_SUITE(Advised, any_memory, {Start::processes});

TEST_P(Advised, RanksThatAreAdvisedDifferentlyGetNoWrongResult) {
  run(3, [](Crew& crew) {
    for (const auto& [usual, odd, count] : {std::tuple("tree", "ring", 300),
                                            {"ring", "tree", 300'000},
                                            {"ring", "none", 300},
                                            {"1", "3", 300'000}}) {
      load_plugins(crew, 5, crew.rank() == 2 ? odd : usual);
      const Communicator comm(crew);
      const Cases cases = {{.count = static_cast<std::size_t>(count), .values = Values::exact}};
      Checker checker(crew, cases);
      checker.prepare(cases);
      const ncclResult_t result = outcome(crew, checker, comm);
      if (result == ncclSuccess) {
        checker.verify();
      } else {
        EXPECT_TRUE(fails_with(result, ncclInvalidUsage, {"rank 2", "tuner plugin"})) << usual << ", " << odd;
      }
      // Channels mean nothing to the host, and a shape always does.
      if (on_host()) {
        EXPECT_EQ(result == ncclSuccess, std::string_view(usual) == "1");
      }
      crew.barrier();
    }
  });
}

#if TUTTI_WITH_CUDA
TUTTI_RANK_SUITE(AdvisedCuda, {Memory::cuda}, {Start::processes});

/// Every kernel finds a peer that differs from it, so only a count of the sides tells which is the odd one.
TEST_P(AdvisedCuda, TheRankThatIsAdvisedDifferentlyIsNamedFirst) {
  Job one_node = job(4);
  one_node.hosts = 1;
  launch(one_node, [](Crew& crew) {
    for (const auto& [culprit, usual, odd, count, words] :
         {std::tuple(1, "tree", "ring", 300, "took a ring on 1 channel; the other 3 ranks took a tree on 1"),
          {3, "ring", "none", 300, "took a tree on 1 channel; the other 3 ranks took a ring on 1"},
          {2, "1", "2", 300, "took a tree on 2 channels; the other 3 ranks took a tree on 1"}}) {
      load_plugins(crew, 5, crew.rank() == culprit ? odd : usual);
      const Communicator comm(crew);
      const Cases cases = {{.count = static_cast<std::size_t>(count), .values = Values::exact}};
      Checker checker(crew, cases);
      checker.prepare(cases);
      EXPECT_TRUE(fails_with(outcome(crew, checker, comm), ncclInvalidUsage, {words, "tuner plugin"}));
      EXPECT_THAT(last_cause(), testing::StartsWith(text("rank {} (", culprit)));
      crew.barrier();
    }
  });
}
#endif

// ---- The inspector ----

TUTTI_SCRATCHED_SUITE(Inspected, any_memory, own_thread);

TEST_P(Inspected, EachCallOfAGroupHasALine) {
  run(2, [&](Crew& crew) {
    inspect(crew);
    const Communicator comm(crew);
    Cases cases(20, {.count = 8, .values = Values::exact});
    cases.push_back({.operation = Operation::reduce_scatter, .count = 5000, .values = Values::exact});
    cases.push_back({.operation = Operation::send_receive, .count = 3, .root = 1});
    check_in_one_group(crew, comm, cases);
  });
  for (int number = 1; number <= 20; ++number)
    EXPECT_EQ(lines_with(text(R"("coll":"AllReduce","coll_sn":{},"coll_msg_size_bytes":32,)", number)).size(),
              2);
  EXPECT_EQ(lines_with(R"("coll":"ReduceScatter","coll_sn":21,"coll_msg_size_bytes":20000,)").size(), 2);
  EXPECT_THAT(lines_with(R"("p2p":"Recv","p2p_sn":1,"p2p_peer":1,"p2p_msg_size_bytes":12,)"),
              ElementsAre(HasSubstr(R"("rank":0,"n_ranks":2,)")));
  const char* timer = on_host() ? "collective_cpu" : usual_hosts() > 1 ? "kernel_cpu" : "kernel_gpu";
  EXPECT_EQ(lines_with(timer).size(), 46);
  EXPECT_EQ(lines_with("").size(), 46);
  EXPECT_EQ(total_of("tutti_operations_total"), 46);
  EXPECT_EQ(total_of("tutti_operation_bytes_total"), 2 * (20 * 32 + 40000 + 2 * 12));
}

TUTTI_SCRATCHED_SUITE(InspectedProcesses, any_memory, {Start::processes});

TEST_P(InspectedProcesses, NothingIsLostAtAnExitWithoutADestroy) {
  run(2, [&](Crew& crew) {
    inspect(crew);
    const Communicator comm(crew);
    const Cases cases(3, {.count = 8, .values = Values::exact});
    Checker checker(crew, cases);
    checker.check(comm, cases);
    crew.barrier();
    crew.exit();
  });
  EXPECT_EQ(lines_with("AllReduce").size(), 6);
  EXPECT_EQ(total_of("tutti_operations_total"), 6);
}

TUTTI_SCRATCHED_SUITE(InspectedHost, {Memory::host}, {Start::processes});

TEST_P(InspectedHost, TheCppApiIsSeenAndANameStaysText) {
  run(2, [&](Crew& crew) {
    inspect(crew);
    const auto id =
        crew.share(std::bit_cast<ncclUniqueId>(crew.rank() == 0 ? UniqueId::generate() : UniqueId()));
    tutti::Communicator world(std::bit_cast<UniqueId>(id), crew.rank(), 2,
                              {.name = "../\"a\\\n\x1b\xff\xc3\xa9{}"});
    std::vector<int> values(10, 1);
    std::vector<int> copy(10);
    world.run(op::all_reduce(values, values));
    world.start(op::all_reduce(values, values)).wait();
    world.run({op::send(values, crew.rank()), op::receive(copy, crew.rank())});
    world.run(crew.rank() == 0 ? op::send(values, 1) : op::receive(copy, any_source));
    EXPECT_EQ(copy, std::vector(10, 4));
  });
  const std::string name = "\"../\\\"a\\\\\\n\xef\xbf\xbd\xef\xbf\xbd\xc3\xa9{}\",";
  EXPECT_EQ(lines_with("\"comm_name\":" + name).size(), 10);
  EXPECT_EQ(lines_with("AllReduce").size(), 4);
  EXPECT_EQ(lines_with("Send").size(), 3);
  EXPECT_EQ(lines_with(R"("p2p":"Recv","p2p_sn":1,"p2p_peer":0,)").size(), 2);
  EXPECT_EQ(lines_with("comm_name=" + name, ".prom").size(), 2 * (3 * 4 + 1));
}

void make_calls(const Communicator& comm, int calls) {
  float value = 1;
  for (int call = 0; call < calls; ++call)
    TUTTI_OK(ncclAllReduce(&value, &value, 1, ncclFloat, ncclSum, comm.get(), nullptr));
}

TEST_P(InspectedHost, AFullFolderLosesRecordsAndSaysSo) {
  constexpr int calls = 2000;
  run(1, [&](Crew& crew) {
    inspect(crew);
    Communicator comm(crew);
    const auto limit_files = [](rlim_t bytes) {
      const rlimit limit{bytes, RLIM_INFINITY};
      ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    };
    // The limit is less than a line, and the warnings go to a pipe.
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const int errors = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    limit_files(300);
    make_calls(comm, calls);
    std::string said;
    while (said.find("has lost") == std::string::npos) {
      char letter = 0;
      ASSERT_EQ(read(ends[0], &letter, 1), 1);
      said += letter;
    }
    limit_files(RLIM_INFINITY);
    make_calls(comm, 1);
    comm.destroy();
    dup2(errors, STDERR_FILENO);
    EXPECT_THAT(said, AllOf(HasSubstr("the inspector cannot write " + folder_), HasSubstr("File too large")));
  });
  const Lines lines = lines_with("");
  EXPECT_THAT(lines, testing::Each(AllOf(testing::StartsWith("{\"header\""), testing::EndsWith("}}"))));
  EXPECT_EQ(total_of("tutti_operations_total"), calls + 1);
  EXPECT_EQ(total_of("tutti_records_lost_total") + lines.size(), calls + 1);
  EXPECT_THAT(lines.at(0), HasSubstr(text("\"records_lost\":{}}}", calls + 1 - lines.size())));
}

/// One rank's calls come many times faster than lines can be written.
TEST_P(InspectedHost, EachRecordOfAFloodIsWrittenOrCounted) {
  constexpr int calls = 200'000;
  run(1, [&](Crew& crew) {
    inspect(crew);
    output_of([&] { make_calls(Communicator(crew), calls); });
  });
  const double written = total_of("tutti_operations_total");
  EXPECT_EQ(written + total_of("tutti_records_lost_total"), calls);
  EXPECT_EQ(lines_with("").size(), written);
}

#if TUTTI_WITH_CUDA
TUTTI_SCRATCHED_SUITE(InspectedGraphs, {Memory::cuda}, own_thread);

TEST_P(InspectedGraphs, EachReplayIsSeen) {
  run(2, [&](Crew& crew) {
    inspect(crew);
    load_plugins(crew, 5, "ring");
    crew.set_environment("TUTTI_TEST_PLUGIN_LOG", (folder_ + "/log").c_str());
    const Communicator comm(crew);
    const Cases cases = {{.count = 100, .values = Values::exact}};
    Checker checker(crew, cases);
    checker.prepare(cases);
    const Graph graph(crew.ranks().front().stream.get(), [&] { checker.issue(comm); });
    crew.barrier();
    for (int replay = 0; replay < 3; ++replay) graph.launch();
    checker.verify();
    crew.barrier();
  });
  EXPECT_EQ(lines_with("AllReduce").size(), 6);
  EXPECT_EQ(lines_with("AllReduce", "log").size(), 6);
  EXPECT_EQ(lines_with("kernel timed", "log").size(), 6);
}
#endif

}  // namespace
}  // namespace tutti::test
