#pragma once

#include <thread>

#include "cuda/exports.h"
#include "cuda/imports.h"
#include "cuda/setup.h"

namespace tutti::cuda {

/// The registered buffers of a communicator whose GPUs reach each other. Registering needs nothing of the
/// peers' programs: each rank has a thread that maps what the others announce. Mapping does not wait for
/// kernels.
class Registrations {
 public:
  /// `setup` is done.
  Registrations(const Footing& footing, Gpu gpu, Setup& setup);
  Registrations(const Registrations&) = delete;
  ~Registrations();

  std::shared_ptr<Exposure> add(void* data, std::size_t bytes, bool is_window);
  std::shared_ptr<const Exposure> find(const void* data, std::size_t bytes) const {
    return exports_.find(data, bytes);
  }

  /// Fills in the buffers of `window`, once every rank has registered the window that goes with `own`.
  Progress locate(const Exposure& own, tuttiDeviceWindow_t& window);

 private:
  void serve();

  const Footing& footing_;
  std::shared_ptr<const Wakeup> wakeup_ = std::make_shared<Wakeup>();
  Imports imports_;
  Exports exports_;
  /// It publishes nothing.
  std::atomic<bool> ending_{false};
  std::thread thread_;
};

}  // namespace tutti::cuda
