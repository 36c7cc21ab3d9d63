#include "cuda/holdings.h"

#include <bit>

#include "base/process_wide.h"
#include "base/text.h"

namespace tutti::cuda {

std::shared_ptr<Holdings> Holdings::of(const std::shared_ptr<bootstrap::Window>& window) {
  return process_wide<Holdings>(window.get(), [&] { return std::make_shared<Holdings>(window); });
}

const Module& Holdings::load_module(CUcontext context) {
  const std::lock_guard lock(mutex_);
  return *modules_.emplace_back(Module::of(context));
}

std::byte* Holdings::allocate(CUcontext context, std::size_t bytes) {
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, bytes), text("allocate {} MiB on the GPU", divide_up(bytes, MiB)));
  Release release(context, driver().cuMemFree, address);
  const std::lock_guard lock(mutex_);
  allocations_.push_back(std::move(release));
  return reinterpret_cast<std::byte*>(address);
}

void Holdings::keep(std::shared_ptr<void> resource) {
  const std::lock_guard lock(mutex_);
  kept_.push_back(std::move(resource));
}

std::byte* Holdings::pin(CUcontext context, std::span<std::byte> part) {
  const std::lock_guard lock(mutex_);
  if (!pinned_.contains(part.data())) {
    check(driver().cuMemHostRegister(part.data(), part.size(),
                                     CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP),
          "pin the shared window");
    pinned_.emplace(part.data(),
                    Release(context, driver().cuMemHostUnregister, static_cast<void*>(part.data())));
  }
  CUdeviceptr address = 0;
  check(driver().cuMemHostGetDevicePointer(&address, part.data(), 0), "map the shared window on the GPU");
  return reinterpret_cast<std::byte*>(address);
}

std::byte* Holdings::import(CUcontext context, const Offer& offer) {
  const std::lock_guard lock(mutex_);
  auto& [address, release] = imports_[{context, &offer}];
  if (address == 0 && offer.exported) {
    CUdeviceptr opened = 0;
    if (driver().cuIpcOpenMemHandle(&opened, std::bit_cast<CUipcMemHandle>(offer.export_handle),
                                    CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) == CUDA_SUCCESS) {
      address = opened;
      release = Release(context, driver().cuIpcCloseMemHandle, opened);
    }
  }
  return reinterpret_cast<std::byte*>(address);
}

}  // namespace tutti::cuda
