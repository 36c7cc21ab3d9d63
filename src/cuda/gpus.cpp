// What callers ask of CUDA apart from any communicator.

#include "base/text.h"
#include "cuda/context.h"
#include "cuda/path.h"
#include "cuda/sequence.h"
#include "cuda/virtual_memory.h"

namespace tutti::cuda {

Memory kind_of(const void* pointer) {
  return attribute_of(pointer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0) != 0 ? Memory::cuda : Memory::host;
}

std::optional<Gpu> current_gpu() {
  const Driver* found = find_driver();
  CUcontext context = nullptr;
  if (found == nullptr || found->cuCtxGetCurrent(&context) != CUDA_SUCCESS || context == nullptr)
    return std::nullopt;
  CUdevice device = 0;
  check(found->cuCtxGetDevice(&device), "find the current GPU");
  return Gpu{context, device};
}

Gpu gpu_for(const void* pointer) {
  const std::optional<Gpu> current = current_gpu();
  const bool on_device = attribute_of(pointer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0) == CU_MEMORYTYPE_DEVICE;
  const int ordinal = on_device ? attribute_of(pointer, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 0) : 0;
  return current && (!on_device || current->ordinal == ordinal) ? *current : primary_gpu(ordinal);
}

int count_gpus() {
  return start_and_count_devices();
}

Gpu primary_gpu(int ordinal) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(driver().cuDeviceGet(&device, ordinal), "find a GPU");
  // Like the CUDA runtime, this keeps the context for the life of the process: the caller's memory is in it.
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "start a GPU's context");
  return {context, ordinal};
}

std::shared_ptr<void> enter(Gpu gpu) {
  return std::make_shared<Housekeeping>(static_cast<CUcontext>(gpu.context));
}

std::shared_ptr<void> allocate_on(Gpu gpu, std::size_t bytes) {
  auto* context = static_cast<CUcontext>(gpu.context);
  const Housekeeping housekeeping(context);
  if (std::shared_ptr<void> memory = allocate_shareable(gpu, bytes)) return memory;
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, bytes), text("allocate {} bytes on GPU {}", bytes, gpu.ordinal));
  return {std::make_shared<Release>(context, driver().cuMemFree, address), reinterpret_cast<void*>(address)};
}

std::function<bool()> mark_progress(Gpu gpu, void* stream) {
  auto* context = static_cast<CUcontext>(gpu.context);
  const InContext in_context(context);
  const auto event = std::make_shared<const Event>(context);
  event->record(static_cast<CUstream>(stream));
  return [context, event] {
    const Housekeeping housekeeping(context);
    const CUresult state = event->state();
    if (state != CUDA_ERROR_NOT_READY) check(state, "finish the work on stream");
    return state == CUDA_SUCCESS;
  };
}

}  // namespace tutti::cuda
