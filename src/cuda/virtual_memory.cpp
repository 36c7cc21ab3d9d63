#include "cuda/virtual_memory.h"

namespace tutti::cuda {
namespace {

constexpr CUmemAllocationHandleType by_descriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

bool has(Gpu gpu, CUdevice_attribute attribute) {
  int value = 0;
  return driver().cuDeviceGetAttribute(&value, attribute, gpu.ordinal) == CUDA_SUCCESS && value != 0;
}

CUresult grant(CUdeviceptr address, std::size_t bytes, int ordinal) {
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  return driver().cuMemSetAccess(address, bytes, &access, 1);
}

/// Takes `handle` over.
std::shared_ptr<void> map(Gpu gpu, CUmemGenericAllocationHandle handle, std::size_t bytes) {
  auto* context = static_cast<CUcontext>(gpu.context);
  const Release release(context, driver().cuMemRelease, handle);
  CUdeviceptr address = 0;
  check(driver().cuMemAddressReserve(&address, bytes, 0, 0, 0), "reserve addresses on the GPU");
  std::shared_ptr<void> memory(reinterpret_cast<void*>(address), [context, address, bytes](void*) {
    const Housekeeping housekeeping(context);
    find_driver()->cuMemUnmap(address, bytes);
    find_driver()->cuMemAddressFree(address, bytes);
  });
  check(driver().cuMemMap(address, bytes, 0, handle, 0), "map memory on the GPU");
  check(grant(address, bytes, gpu.ordinal), "let the GPU reach memory");
  return memory;
}

}  // namespace

std::shared_ptr<void> allocate_shareable(Gpu gpu, std::size_t bytes) {
  if (!has(gpu, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) || bytes > PTRDIFF_MAX)
    return nullptr;
  CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .requestedHandleTypes = by_descriptor,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu.ordinal}};
  properties.allocFlags.gpuDirectRDMACapable =
      has(gpu, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;
  std::size_t granule = 0;
  check(driver().cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED),
        "query the GPU");
  const std::size_t rounded = round_up(bytes, granule);
  CUmemGenericAllocationHandle handle = 0;
  if (driver().cuMemCreate(&handle, rounded, &properties, 0) != CUDA_SUCCESS) return nullptr;
  const std::shared_ptr<void> memory = map(gpu, handle, rounded);

  for (int other = 0, count = count_gpus(); other < count; ++other) {
    int possible = 0;
    driver().cuDeviceCanAccessPeer(&possible, other, gpu.ordinal);
    if (possible != 0) grant(reinterpret_cast<CUdeviceptr>(memory.get()), rounded, other);
  }
  return {memory.get(), [memory, context = static_cast<CUcontext>(gpu.context)](void*) {
            const Housekeeping housekeeping(context);
            // Synchronising the context would spoil a capture that is under way. Freeing waits as well, and
            // does not.
            CUdeviceptr scrap = 0;
            if (find_driver()->cuMemAlloc(&scrap, 1) == CUDA_SUCCESS) find_driver()->cuMemFree(scrap);
          }};
}

Descriptor export_shareable(void* address) {
  CUmemGenericAllocationHandle handle = 0;
  if (driver().cuMemRetainAllocationHandle(&handle, address) != CUDA_SUCCESS) return {};
  int number = -1;
  const bool exported =
      driver().cuMemExportToShareableHandle(&number, handle, by_descriptor, 0) == CUDA_SUCCESS;
  driver().cuMemRelease(handle);
  return exported ? Descriptor(number) : Descriptor();
}

std::shared_ptr<void> import_shareable(Gpu gpu, const Descriptor& descriptor, std::size_t bytes) {
  CUmemGenericAllocationHandle handle = 0;
  check(driver().cuMemImportFromShareableHandle(
            &handle, reinterpret_cast<void*>(std::intptr_t{descriptor.get()}), by_descriptor),
        "import memory");
  return map(gpu, handle, bytes);
}

}  // namespace tutti::cuda
