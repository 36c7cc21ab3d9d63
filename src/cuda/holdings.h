#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "bootstrap/window.h"
#include "cuda/context.h"
#include "cuda/layout.h"
#include "cuda/module.h"

namespace tutti::cuda {

/// What the kernels of one communicator use in this process. Its ranks here point into each other's memory,
/// so they hold it together, until the last has gone. Each function needs its context to be current.
class Holdings {
 public:
  static std::shared_ptr<Holdings> of(const std::shared_ptr<bootstrap::Window>& window);
  explicit Holdings(std::shared_ptr<bootstrap::Window> window) : window_(std::move(window)) {}

  const Module& load_module(CUcontext context);
  std::byte* allocate(CUcontext context, std::size_t bytes);

  /// Drops `resource` only when no kernel can be using it. This one needs no context.
  void keep(std::shared_ptr<void> resource);

  /// Lets GPUs reach a part of the window, and returns the address at which this one does.
  std::byte* pin(CUcontext context, std::span<std::byte> part);

  /// Maps an area from another process. Null if the driver cannot.
  std::byte* import(CUcontext context, const Offer& offer);

 private:
  std::shared_ptr<bootstrap::Window> window_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Module>> modules_;
  std::map<std::byte*, Release> pinned_;
  std::map<std::pair<CUcontext, const Offer*>, std::pair<CUdeviceptr, Release>> imports_;
  std::vector<std::shared_ptr<void>> kept_;
  /// Freed first: that waits for the GPU, which may still be replaying a graph that uses the rest.
  std::vector<Release> allocations_;
};

}  // namespace tutti::cuda
