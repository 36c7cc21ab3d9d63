#include "cuda/lap_reader.h"

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

namespace tutti::cuda {

LapReader::LapReader(const Footing& footing, const Lap* laps)
    : context_(footing.context), timekeeper_(*footing.membership.timekeeper), laps_(laps), stream_(context_) {
  void* copies = nullptr;
  check(driver().cuMemHostAlloc(&copies, batch * sizeof(Lap), 0), "allocate pinned memory");
  footing.holdings->keep(std::make_shared<Release>(context_, driver().cuMemFreeHost, copies));
  copies_ = static_cast<Lap*>(copies);
  thread_ = start_thread("tutti-laps", [this] {
    for (bool ending = false; !ending; fetch()) {
      std::unique_lock lock(mutex_);
      ending = wake_.wait_for(lock, std::chrono::milliseconds(20), [this] { return ending_; });
    }
  });
}

LapReader::~LapReader() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void LapReader::fetch() noexcept {
  try {
    const std::unique_lock lock = lock_unless_stuck(mutex_);
    const Housekeeping housekeeping(context_);
    for (std::uint64_t turn = 0; lock && turn < Lap::capacity / batch && fetch_batch();) ++turn;
  } catch (const std::exception& error) {
    log(LogLevel::warn, text("the times of some calls are lost: {}", error.what()));
  }
}

bool LapReader::fetch_batch() {
  const std::uint64_t start = fetched_ % Lap::capacity;
  const std::uint64_t count = std::min(batch, Lap::capacity - start);
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(copies_),
                               reinterpret_cast<CUdeviceptr>(laps_ + start), count * sizeof(Lap),
                               stream_.get()),
        "copy from the GPU");
  // Waiting in the driver would spin.
  CUresult state = CUDA_ERROR_NOT_READY;
  while ((state = driver().cuStreamQuery(stream_.get())) == CUDA_ERROR_NOT_READY)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  check(state, "copy from the GPU");

  std::vector<Timing> timings;
  std::uint64_t lost = 0;
  for (const Lap& lap : std::span(copies_, count)) {
    if (lap.check != lap.checksum() || lap.serial <= fetched_) break;
    // The ring has gone round since the last look.
    lost += lap.serial - 1 - std::exchange(fetched_, lap.serial);
    timings.push_back(
        {signature_of(lap.mark), lap.number, lap.began, lap.ended, static_cast<int>(lap.blocks)});
  }
  if (!timings.empty()) timekeeper_.take(timings, lost);
  return timings.size() == count;
}

}  // namespace tutti::cuda
