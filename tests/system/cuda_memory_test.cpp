// The kinds of memory that CUDA knows, their mixture with host memory, and when CUDA starts.

#include <array>
#include <cstdlib>
#include <optional>
#include <string>

#include "base/sizes.h"
#include "cuda_driver/driver.h"
#include "support/checker.h"
#include "support/fixture.h"
#include "support/gpu.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

void check_on(Crew& crew, const Communicator& comm, Storage storage, const Cases& cases) {
  Checker(crew, cases, Checker::Pace::all_at_once, storage).check(comm, cases);
}

class CudaMemory : public RankTest {
 protected:
  /// The ranks begin without CUDA.
  static void run_before_cuda(int ranks, const std::function<void(Crew&)>& body) {
    launch({.ranks = ranks, .start = GetParam().start}, body);
  }
};
TUTTI_ARRANGE(CudaMemory, {Memory::cuda}, own_thread);

TEST_P(CudaMemory, EveryKindWorks) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    const std::array storages = {Storage::virtual_device, Storage::managed, Storage::pinned};
    const Cases cases = each_operation(crew.size(), 40 * KiB);
    for (const Storage storage : storages) {
      SCOPED_TRACE(testing::Message() << "storage " << static_cast<int>(storage));
      check_on(crew, comm, storage, cases);
    }
    SCOPED_TRACE("a different kind on each rank");
    check_on(crew, comm, storages.at(crew.rank()), cases);
  });
}

TEST_P(CudaMemory, HostAndDeviceCallsShareACommunicator) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = each_operation(crew.size(), 2 * KiB);
    Checker on_device(crew, cases);
    Checker on_host(crew, cases, Checker::Pace::all_at_once, Storage::pageable);
    for (const bool grouped : {false, true}) {
      on_device.prepare(with_new_data(cases, grouped ? 1 : 2));
      on_host.prepare(with_new_data(cases, grouped ? 3 : 4));
      if (grouped) TUTTI_OK(ncclGroupStart());
      for (std::size_t index = 0; index < cases.size(); ++index) {
        on_device.issue(comm, index);
        on_host.issue(comm, index);
      }
      if (grouped) TUTTI_OK(ncclGroupEnd());
      on_host.verify();
      on_device.verify();
    }
  });
}

TEST_P(CudaMemory, CudaMayStartAfterTheCommunicator) {
  run_before_cuda(2, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = each_operation(crew.size(), 2 * KiB);
    check_each(crew, comm, cases);
    CUcontext context = nullptr;
    EXPECT_EQ(cuda::driver().cuCtxGetCurrent(&context), CUDA_ERROR_NOT_INITIALIZED)
        << "calls on host memory have started CUDA";
    crew.barrier();

    crew.start_cuda();
    check_each(crew, comm, cases);
    check_on(crew, comm, Storage::pageable, cases);
  });
}

/// Whoever runs the tests knows the machine, and may say in TUTTI_TEST_PATH which words the log must have.
TEST_P(CudaMemory, TheLogNamesThePath) {
  const char* const expected = std::getenv("TUTTI_TEST_PATH");
  run(2, [expected](Crew& crew) {
    crew.set_environment("NCCL_DEBUG", "INFO");
    std::optional<Communicator> comm;
    const auto join = [&] {
      comm.emplace(crew);
      crew.barrier();
    };
    if (!crew.leads_process()) return join();
    const std::string log = output_of(join);
    const auto has = [&](const char* words) { return log.find(words) != std::string::npos; };
    EXPECT_NE(has("waiting in kernels"), has("waiting in streams")) << log;
    EXPECT_TRUE(has("device memory") || has("host memory")) << log;
    EXPECT_TRUE(expected == nullptr || has(expected)) << log;
  });
}

}  // namespace
}  // namespace tutti::test
