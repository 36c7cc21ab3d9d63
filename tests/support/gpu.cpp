#include "support/gpu.h"

#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "base/text.h"
#include "cuda_driver/driver.h"
#include "support/library.h"
#include "support/report.h"

namespace tutti::test::gpu {
namespace {

std::byte* pointer_of(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);
}

CUdeviceptr address_of(const std::byte* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

/// Memory of the kind that legacy IPC cannot export.
std::shared_ptr<std::byte> allocate_virtual(std::size_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  TUTTI_CU(cuCtxGetDevice(&properties.location.id));
  std::size_t granule = 0;
  TUTTI_CU(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  const std::size_t rounded = (bytes + granule - 1) / granule * granule;

  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  TUTTI_CU(cuMemCreate(&handle, rounded, &properties, 0));
  TUTTI_CU(cuMemAddressReserve(&address, rounded, 0, 0, 0));
  TUTTI_CU(cuMemMap(address, rounded, 0, handle, 0));
  TUTTI_CU(cuMemSetAccess(address, rounded, &access, 1));
  return {pointer_of(address), [address, rounded, handle](std::byte*) {
            TUTTI_CU(cuMemUnmap(address, rounded));
            TUTTI_CU(cuMemRelease(handle));
            TUTTI_CU(cuMemAddressFree(address, rounded));
          }};
}

}  // namespace

int device_count() {
  return cuda::start_and_count_devices();
}

int multiprocessors() {
  CUdevice device = 0;
  int count = 0;
  TUTTI_CU(cuDeviceGet(&device, 0));
  TUTTI_CU(cuDeviceGetAttribute(&count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
  return count;
}

bool is_emulated() {
  CUdevice device = 0;
  std::array<char, 256> name{};
  TUTTI_CU(cuDeviceGet(&device, 0));
  TUTTI_CU(cuDeviceGetName(name.data(), name.size(), device));
  return strcasestr(name.data(), "emulat") != nullptr;
}

std::size_t used_memory() {
  std::size_t available = 0;
  std::size_t total = 0;
  TUTTI_CU(cuMemGetInfo(&available, &total));
  return total - available;
}

void enter(int device) {
  // Contexts are kept for the life of the process: making one takes about a second.
  static std::mutex mutex;
  static std::map<int, CUcontext> contexts;
  const std::lock_guard lock(mutex);
  CUcontext& context = contexts[device];
  if (context == nullptr) {
    CUdevice handle = 0;
    TUTTI_CU(cuDeviceGet(&handle, device));
    TUTTI_CU(cuDevicePrimaryCtxRetain(&context, handle));
  }
  TUTTI_CU(cuCtxSetCurrent(context));
}

Stream create_stream() {
  CUstream stream = nullptr;
  TUTTI_CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return {stream, [](CUstream created) { TUTTI_CU(cuStreamDestroy(created)); }};
}

void synchronize(cudaStream_t stream) {
  TUTTI_CU(cuStreamSynchronize(stream));
}

void copy(std::byte* destination, const std::byte* source, std::size_t bytes, cudaStream_t stream) {
  TUTTI_CU(cuMemcpyAsync(address_of(destination), address_of(source), bytes, stream));
}

std::shared_ptr<std::byte> allocate(Storage storage, std::size_t bytes) {
  if (storage == Storage::virtual_device) return allocate_virtual(bytes);
  if (storage == Storage::library) {
    void* memory = nullptr;
    Library::linked().require(ncclMemAlloc(&memory, bytes), "allocate memory");
    return {static_cast<std::byte*>(memory),
            [](std::byte* allocated) { Library::linked().require(ncclMemFree(allocated), "free memory"); }};
  }
  if (storage == Storage::pinned) {
    void* memory = nullptr;
    TUTTI_CU(cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    return {static_cast<std::byte*>(memory), [](std::byte* pinned) { TUTTI_CU(cuMemFreeHost(pinned)); }};
  }
  CUdeviceptr address = 0;
  if (storage == Storage::managed) {
    TUTTI_CU(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
  } else {
    TUTTI_CU(cuMemAlloc(&address, bytes));
  }
  return {pointer_of(address), [address](std::byte*) { TUTTI_CU(cuMemFree(address)); }};
}

void require(int result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuda::driver().cuGetErrorName(static_cast<CUresult>(result), &name);
  give_up(text("{} gave {} ({})", call, name ? name : "an unknown error", result));
}

}  // namespace tutti::test::gpu
