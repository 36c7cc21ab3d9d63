#include <algorithm>

#include "cuda/orders.h"
#include "cuda/submission.h"

namespace tutti::cuda {
namespace {

/// Puts ferries on streams. Whoever serves the berth looks after all that can go wrong.
class FerryPath final : public Path {
 public:
  /// The context must be current.
  FerryPath(const Membership& membership, Gpu gpu)
      : footing_(membership, gpu),
        berth_(membership.layout.berth(membership.place)),
        pattern_{reinterpret_cast<Dock*>(footing_.holdings->pin(footing_.context, berth_.memory())),
                 reinterpret_cast<std::uint64_t*>(
                     footing_.holdings->allocate(footing_.context, sizeof(std::uint64_t)))} {
    const auto base = reinterpret_cast<CUdeviceptr>(pattern_.base);
    check(driver().cuMemsetD8Async(base, 0, sizeof *pattern_.base, footing_.order.own_stream()),
          "clear memory on the GPU");
  }

  Progress set_up() override {
    if (!ready_) {
      const Housekeeping housekeeping(footing_.context);
      const CUresult state = driver().cuStreamQuery(footing_.order.own_stream());
      if (state == CUDA_ERROR_NOT_READY) return {};
      check(state, "clear memory on the GPU");
      footing_.membership.layout.ready.post(footing_.membership.place, ready_ = true);
    }
    // Loading and allocating may wait for the process's kernels, so none may start that waits for a rank
    // here.
    const RankSet missing =
        footing_.membership.layout.ready.missing() & footing_.membership.window->local_ranks();
    return {.done = missing.empty(), .awaited = missing};
  }

  std::unique_ptr<Submission> submit(std::span<const Call> calls, bool own_stream) override {
    pattern_.order.routed_from = berth_.routed_from();
    std::vector<Launch> launches =
        plan_orders(calls, footing_.membership.rank, footing_.membership.ranks, pattern_);
    const auto ferries = std::count_if(launches.begin(), launches.end(), [](const Launch& launch) {
      return launch.kernel == Kernel::tutti_ferry;
    });
    auto submission =
        std::make_unique<StreamSubmission>(calls, std::move(launches), own_stream, footing_, nullptr);
    berth_.announce(ferries, footing_.order.is_capturing());
    return submission;
  }

  void drain() override {
    footing_.order.drain([] {});
  }

 private:
  Footing footing_;
  bool ready_ = false;
  Berth berth_;
  FerryLaunch pattern_;
};

}  // namespace

std::unique_ptr<Path> make_ferry_path(const Membership& membership, Gpu gpu) {
  const Housekeeping housekeeping(static_cast<CUcontext>(gpu.context));
  return std::make_unique<FerryPath>(membership, gpu);
}

}  // namespace tutti::cuda
