#include "cuda/direct.h"

#include <array>

#include "base/sizes.h"
#include "cuda/context.h"

namespace tutti::cuda {

bool is_memory_of(Gpu gpu, const void* pointer) {
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  int type = 0;
  int is_managed = 0;
  int ordinal = -1;
  std::array<void*, attributes.size()> values{&type, &is_managed, &ordinal};
  return driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(),
                                         reinterpret_cast<CUdeviceptr>(pointer)) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE && is_managed == 0 && ordinal == gpu.ordinal;
}

Descriptor export_pages(Gpu gpu, std::span<std::byte> bytes) {
  const Housekeeping housekeeping(static_cast<CUcontext>(gpu.context));
  const auto address = reinterpret_cast<CUdeviceptr>(bytes.data());
  const CUdeviceptr first = round_down(address, getpagesize());
  const CUdeviceptr end = round_up(address + bytes.size(), getpagesize());
  int descriptor = -1;
  check(driver().cuMemGetHandleForAddressRange(&descriptor, first, end - first,
                                               CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0),
        "make a DMA-BUF of memory on the GPU");
  return Descriptor(descriptor);
}

void copy_and_wait(Gpu gpu, void* destination, const void* source, std::size_t bytes) {
  auto* context = static_cast<CUcontext>(gpu.context);
  const Housekeeping housekeeping(context);
  const OwnStream stream(context);
  constexpr std::string_view action = "copy between the host and the GPU";
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(destination),
                               reinterpret_cast<CUdeviceptr>(source), bytes, stream.get()),
        action);
  check(driver().cuStreamSynchronize(stream.get()), action);
}

}  // namespace tutti::cuda
