// Kernels of the program's own that communicate through tutti/device.cuh.

#include <algorithm>

#include "support/device_kernels.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/graph.h"
#include "support/matrix.h"
#include "support/streams.h"

extern "C" const unsigned char tutti_test_kernel_image[];

namespace tutti::test {
namespace {

/// One rank's window, and the kernel that passes letters through it. Making and destroying it are collective.
class Rounds {
 public:
  static constexpr int blocks = 3;

  Rounds(Crew& crew, const Communicator& comm, Storage storage)
      : crew_(crew),
        region_(storage, blocks * RoundParameters::room + 4096 * std::size_t(crew.rank())),
        tallies_(gpu::allocate(Storage::pinned, std::size_t{2} * blocks * sizeof(std::uint64_t))),
        registration_(comm.get(), region_, Registering::windows) {
    parameters_.finished = reinterpret_cast<std::uint64_t*>(tallies_.get());
    parameters_.wrong = parameters_.finished + blocks;
    std::fill_n(parameters_.finished, 2 * blocks, 0);
    TUTTI_CU(cuModuleLoadData(&module_, tutti_test_kernel_image));
    TUTTI_CU(cuModuleGetFunction(&function_, module_, "pass_round"));
    TUTTI_CU(cuFuncGetAttribute(&threads_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function_));
    TUTTI_OK(tuttiWinGetDeviceWindow(comm.get(), registration_.window(), &parameters_.window));
    // A stream's first launch may wait behind the kernels of other ranks in this context.
    launch(0, 0);
    gpu::synchronize(stream());
    crew.barrier();
  }
  Rounds(const Rounds&) = delete;
  ~Rounds() {
    crew_.barrier();
    TUTTI_CU(cuModuleUnload(module_));
  }

  const tuttiDeviceWindow_t& window() const { return parameters_.window; }
  CUstream stream() const { return crew_.ranks().front().stream.get(); }

  void launch(int rounds, std::size_t bytes) {
    parameters_.rounds = rounds;
    parameters_.bytes = bytes;
    void* argument = &parameters_;
    TUTTI_CU(cuLaunchKernel(function_, blocks, 1, 1, std::min(threads_, 128), 1, 1, 0, stream(), &argument,
                            nullptr));
  }

  void expect_finished(std::uint64_t rounds) const {
    gpu::synchronize(stream());
    for (int block = 0; block < blocks; ++block) {
      EXPECT_EQ(parameters_.finished[block], rounds);
      EXPECT_EQ(parameters_.wrong[block], 0);
    }
  }

 private:
  Crew& crew_;
  Region region_;
  std::shared_ptr<std::byte> tallies_;
  Registration registration_;
  RoundParameters parameters_{};
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  int threads_ = 0;
};

TUTTI_RANK_SUITE(DeviceApi, {Memory::cuda}, own_thread);
TUTTI_RANK_SUITE(DeviceApiBlame, {Memory::cuda}, {Start::processes});

TEST_P(DeviceApi, PutsSignalsAndBarriersKeepTheirOrder) {
  for (const int ranks : {1, 3}) {
    run(ranks, [](Crew& crew) {
      const Communicator comm(crew);
      const Cases cases = {{.count = 1009}};
      Checker checker(crew, cases);
      Rounds rounds(crew, comm, crew.rank() == 1 ? Storage::device : Storage::library);
      EXPECT_EQ(rounds.window().rank, crew.rank());
      EXPECT_EQ(rounds.window().ranks, crew.size());
      EXPECT_EQ(rounds.window().bytes,
                Region(Storage::pageable, Rounds::blocks * RoundParameters::room).size());

      for (const std::size_t bytes : {2048, 1004, 7}) rounds.launch(3, bytes);
      rounds.expect_finished(9);
      checker.check(comm, cases);
      crew.barrier();
      const Graph graph(rounds.stream(), [&] { rounds.launch(1, 512); });
      crew.barrier();
      for (int replay = 0; replay < 3; ++replay) graph.launch();
      rounds.expect_finished(12);
      crew.barrier();
    });
  }
}

TEST_P(DeviceApi, NoPeerTakesWhatFollowsAStoppedKernelForAResult) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = {{.count = 5}};
    Checker checker(crew, cases);
    Rounds rounds(crew, comm, Storage::library);
    checker.prepare(cases);
    gpu::synchronize(rounds.stream());
    crew.barrier();
    if (crew.rank() == 0) {
      rounds.launch(2, 16);
      rounds.launch(2, 16);
      checker.issue(comm);
      EXPECT_EQ(cuda::driver().cuStreamQuery(rounds.stream()), CUDA_ERROR_NOT_READY);
      TUTTI_OK(ncclCommRevoke(comm.get(), 0));
      rounds.expect_finished(0);
    }
    crew.barrier();
    if (crew.rank() == 1) {
      EXPECT_TRUE(blames(outcome(crew, checker, comm), 0));
    }
  });
}

TEST_P(DeviceApi, AbortFreesACommunicatorWhoseKernelWaits) {
  run(2, [](Crew& crew) {
    Communicator comm(crew);
    Rounds rounds(crew, comm, Storage::library);
    if (crew.rank() != 0) return;
    rounds.launch(2, 16);
    comm.abort();
    rounds.expect_finished(0);
  });
}

TEST_P(DeviceApiBlame, ALatePeerAndOneThatHasLeftAreNamed) {
  run(2, [](Crew& crew) {
    for (const bool leaves : {true, false}) {
      if (!leaves) limit_waits(crew, "2");
      Communicator comm(crew);
      Rounds rounds(crew, comm, Storage::library);
      if (crew.rank() == 1) {
        if (leaves) comm.destroy();
        continue;
      }
      rounds.launch(1, 16);
      rounds.expect_finished(0);
      EXPECT_TRUE(blames(async_error_of(comm.get()), 1));
    }
  });
}

TEST_P(DeviceApi, WindowsThatKernelsCannotReachAreRefused) {
  run(2, [](Crew& crew) {
    tuttiDeviceWindow_t window{};
    {
      const Communicator comm(crew);
      const Region region(crew.rank() == 1 ? Storage::pinned : Storage::device, 100);
      const Registration registration(comm.get(), region, Registering::windows);
      EXPECT_TRUE(fails_with(tuttiWinGetDeviceWindow(comm.get(), registration.window(), &window),
                             ncclInvalidUsage, {"window #1 of rank 1", "ncclMemAlloc"}));
      crew.barrier();
      EXPECT_TRUE(fails_with(tuttiWinGetDeviceWindow(comm.get(), nullptr, &window), ncclInvalidArgument,
                             {"win has been deregistered, or was not registered"}));
      crew.barrier();
      EXPECT_TRUE(fails_with(tuttiWinGetDeviceWindow(comm.get(), registration.window(), nullptr),
                             ncclInvalidArgument, {"window is NULL"}));
      check_each(crew, comm, {{.count = 5}});
    }
    crew.set_environment("NCCL_P2P_DISABLE", "1");
    const Communicator comm(crew);
    const Region region(Storage::device, 100);
    const Registration registration(comm.get(), region, Registering::windows);
    EXPECT_TRUE(fails_with(tuttiWinGetDeviceWindow(comm.get(), registration.window(), &window),
                           ncclInvalidUsage, {"cannot reach each other"}));
  });
}

}  // namespace
}  // namespace tutti::test
