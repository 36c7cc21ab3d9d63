// Allocation, registration and queries of memory.

#include <cstring>

#include <sys/mman.h>

#include "address_space.h"
#include "capture.h"
#include "pages.h"

namespace tutti::emulator {
namespace {

using enum Region::Kind;

struct Allocation {
  Allocation(Device* charged_to, std::size_t bytes)
      : backing(charged_to, bytes), view(backing.descriptor(), bytes) {}

  Backing backing;
  GuardedView view;
};

CUdeviceptr allocate(Region::Kind kind, std::size_t bytes) {
  Context& context = current_context();
  require(bytes > 0);
  capture::forbid_unsafe_call();
  const auto allocation = std::make_shared<Allocation>(kind == pinned ? nullptr : &context.device(), bytes);
  const CUdeviceptr address = allocation->view.address();
  // An overlap here means that the client unmapped a range without unregistering it.
  const Region region{kind, address, bytes, &context.device(), &context, allocation->backing.descriptor()};
  require(global<AddressSpace>().add(region, allocation), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  return address;
}

void release(CUdeviceptr address, Region::Kind kind, Region::Kind other_kind, CUresult refusal) {
  current_context();
  const std::optional<Region> region = global<AddressSpace>().find(address);
  require(region && region->address == address && (region->kind == kind || region->kind == other_kind),
          refusal);
  capture::forbid_unsafe_call();
  region->context->drain();
  global<AddressSpace>().remove(address);
}

bool is_mapped(CUdeviceptr address, std::size_t bytes) {
  const std::size_t in_page = address % static_cast<std::size_t>(getpagesize());
  return msync(pointer_to(address - in_page), in_page + bytes, MS_ASYNC) == 0;
}

template <typename Value>
void answer(void* destination, Value value) {
  require(destination != nullptr);
  std::memcpy(destination, &value, sizeof(Value));  // NOLINT(bugprone-sizeof-expression)
}

void describe(const std::optional<Region>& region, CUdeviceptr address, CUpointer_attribute attribute,
              void* value) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!region) return answer(value, 0U);
      return answer<unsigned>(value, region->on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return answer<int>(value, region ? region->device->ordinal : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return answer<unsigned>(value, region && region->kind == managed ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return answer<CUdeviceptr>(value, region ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return answer<unsigned long long>(value, region ? region->id : 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return answer<CUcontext>(value,
                               region && region->context != nullptr ? region->context->handle() : nullptr);
    default:
      throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  }
}

}  // namespace
}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return driver_call([&] {
    require(address != nullptr);
    *address = allocate(device, bytes);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned flags) {
  return driver_call([&] {
    require(address != nullptr && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    *address = allocate(managed, bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return driver_call([&] {
    if (address != 0) release(address, device, managed, CUDA_ERROR_INVALID_VALUE);
  });
}

CUresult cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned flags) {
  return driver_call([&] {
    constexpr unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    require(pointer != nullptr && (flags & ~known) == 0);
    *pointer = pointer_to(allocate(pinned, bytes));
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return driver_call([&] {
    if (pointer != nullptr) release(address_of(pointer), pinned, pinned, CUDA_ERROR_INVALID_VALUE);
  });
}

CUresult cuMemHostRegister(void* pointer, std::size_t bytes, unsigned flags) {
  return driver_call([&] {
    Context& context = current_context();
    require((flags & ~unsigned{CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP}) == 0);
    require(bytes > 0 && is_mapped(address_of(pointer), bytes));
    capture::forbid_unsafe_call();
    require(global<AddressSpace>().add({registered, address_of(pointer), bytes, &context.device(), &context},
                                       nullptr),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return driver_call(
      [&] { release(address_of(pointer), registered, registered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED); });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return driver_call([&] {
    current_context();
    const std::optional<Region> region = global<AddressSpace>().find(address_of(pointer));
    require(flags == 0 && region && region->on_host());
    output(address) = address_of(pointer);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* bytes, CUdeviceptr address) {
  return driver_call([&] {
    current_context();
    const std::optional<Region> region = global<AddressSpace>().find(address);
    require(region.has_value(), CUDA_ERROR_NOT_FOUND);
    output(base) = region->address;
    output(bytes) = region->bytes;
  });
}

CUresult cuMemGetHandleForAddressRange(void* handle, CUdeviceptr address, std::size_t bytes,
                                       CUmemRangeHandleType type, unsigned long long flags) {
  return driver_call([&] {
    current_context();
    require(type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD && flags == 0, CUDA_ERROR_NOT_SUPPORTED);
    const std::optional<Region> region = global<AddressSpace>().find_range(address, bytes);
    require(region && region->kind == device && (address | bytes) % getpagesize() == 0);
    // It is no DMA-BUF, so an adapter will refuse it.
    output(static_cast<int*>(handle)) = dup(region->descriptor);
  });
}

CUresult cuMemGetInfo(std::size_t* available, std::size_t* total) {
  return driver_call([&] {
    const std::size_t used = current_context().device().allocated.load(std::memory_order_relaxed);
    if (available != nullptr) *available = device_memory - used;
    if (total != nullptr) *total = device_memory;
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return driver_call([&] {
    require(count > 0 && attributes != nullptr && values != nullptr);
    const std::optional<Region> region = global<AddressSpace>().find(address);
    for (unsigned i = 0; i < count; ++i) describe(region, address, attributes[i], values[i]);
  });
}
