#include "cuda/path.h"

#include "cuda/engine_submission.h"
#include "cuda/lap_reader.h"
#include "cuda/registrations.h"
#include "cuda/watch.h"

namespace tutti::cuda {
namespace {

class DriverPath final : public Path {
 public:
  /// The context must be current.
  DriverPath(const Membership& membership, Gpu gpu)
      : gpu_(gpu),
        footing_(membership, gpu),
        setup_(footing_, gpu),
        agenda_(membership.layout.agenda, membership.rank, membership.ranks),
        watch_(membership.layout.controls, membership.health, membership.ranks) {
    if (setup_.team().laps != nullptr) lap_reader_.emplace(footing_, setup_.team().laps);
  }

  Progress set_up() override {
    const Housekeeping housekeeping(footing_.context);
    const Progress progress = setup_.advance();
    if (progress.done && !setup_.is_through_host() && !registrations_) {
      registrations_.emplace(footing_, gpu_, setup_);
      shares_buffers_.store(true, std::memory_order_release);
    }
    return progress;
  }

  std::unique_ptr<Submission> submit(std::span<const Call> calls, bool own_stream) override {
    const Team& team = setup_.team();
    Means means{team, setup_.tuning()};
    if (registrations_)
      means.find = [this](const void* data, std::size_t bytes) { return registrations_->find(data, bytes); };
    if (team.uses_engines)
      return std::make_unique<EngineSubmission>(calls, std::move(means), agenda_, own_stream, footing_);
    return std::make_unique<StreamSubmission>(calls, plan_launches(calls, means), own_stream, footing_,
                                              team.controls + team.rank);
  }

  void drain() override {
    footing_.order.drain([this] { watch_.inform_kernels(); });
  }

  std::shared_ptr<void> expose(void* data, std::size_t bytes, bool is_window) override {
    return shares_buffers_.load(std::memory_order_acquire) ? registrations_->add(data, bytes, is_window)
                                                           : nullptr;
  }

  Progress describe_window(const std::shared_ptr<void>& exposure, tuttiDeviceWindow_t& window) override {
    if (!exposure) {
      throw Error(
          ErrorKind::invalid_usage,
          "the GPUs of comm cannot reach each other's memory, or win was registered before it had a GPU");
    }
    const Housekeeping housekeeping(footing_.context);
    setup_.equip(window);
    return registrations_->locate(*static_cast<const Exposure*>(exposure.get()), window);
  }

  void report_times() override {
    if (lap_reader_) lap_reader_->fetch();
  }

 private:
  Gpu gpu_;
  Footing footing_;
  Setup setup_;
  Agenda agenda_;
  /// The threads of these two call the driver, and so may wait for kernels, which the end of the watch stops.
  std::optional<Registrations> registrations_;
  std::optional<LapReader> lap_reader_;
  /// Publishes `registrations_` to the threads that register.
  std::atomic<bool> shares_buffers_{false};
  Watch watch_;
};

}  // namespace

std::unique_ptr<Path> make_path(const Membership& membership, Gpu gpu) {
  const Housekeeping housekeeping(static_cast<CUcontext>(gpu.context));
  return std::make_unique<DriverPath>(membership, gpu);
}

}  // namespace tutti::cuda
