// Memory that the client creates, maps and makes accessible in separate steps.

#include <algorithm>
#include <bit>

#include <fcntl.h>
#include <sys/mman.h>

#include "address_space.h"
#include "pages.h"
#include "registry.h"

namespace tutti::emulator {
namespace {

constexpr std::size_t granule = std::size_t{2} << 20;

/// What a handle, or a mapping, refers to.
struct Physical {
  std::shared_ptr<Backing> backing;
  bool exportable;
};
using Handles = Registry<CUmemGenericAllocationHandle, Physical>;

CUmemGenericAllocationHandle handle_for(const Physical& physical) {
  return Handles::add(std::make_shared<Physical>(physical));
}

struct Reservations {
  struct Range {
    std::size_t bytes;
    std::unique_ptr<Reservation> pages;
  };

  std::mutex mutex;
  std::map<CUdeviceptr, Range> ranges;

  bool cover(CUdeviceptr address, std::size_t bytes) const {
    const auto after = ranges.upper_bound(address);
    return after != ranges.begin() &&
           address + bytes <= std::prev(after)->first + std::prev(after)->second.bytes;
  }
};

void require_granules(std::size_t bytes) {
  require(bytes > 0 && bytes % granule == 0);
}

Device& device_at(const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  return find_device(location.id);
}

Device& device_for(const CUmemAllocationProp* properties) {
  require(properties != nullptr && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
  return device_at(properties->location);
}

/// Refuses a range that does not consist of whole mappings.
std::vector<Region> mappings_in(CUdeviceptr address, std::size_t bytes) {
  require_granules(bytes);
  std::vector<Region> mappings;
  for (CUdeviceptr next = address; next != address + bytes; next += mappings.back().bytes) {
    const std::optional<Region> region = global<AddressSpace>().find(next);
    require(region && region->kind == Region::Kind::virtual_memory && region->address == next &&
            region->bytes <= address + bytes - next);
    mappings.push_back(*region);
  }
  return mappings;
}

}  // namespace
}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags) {
  return driver_call([&] {
    device_for(properties);
    output(bytes) = granule;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return driver_call([&] {
    require(handle != nullptr && flags == 0);
    require_granules(bytes);
    *handle = handle_for({std::make_shared<Backing>(&device_for(properties), bytes),
                          properties->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR});
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return driver_call([&] {
    const std::optional<Region> region = global<AddressSpace>().find(address_of(address));
    require(region && region->kind == Region::Kind::virtual_memory);
    output(handle) =
        handle_for(*std::static_pointer_cast<Physical>(global<AddressSpace>().resources_at(region->address)));
  });
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return driver_call([&] {
    const Physical physical = Handles::value_of(handle);
    require(physical.exportable && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && flags == 0);
    output(static_cast<int*>(descriptor)) = fcntl(physical.backing->descriptor(), F_DUPFD_CLOEXEC, 0);
  });
}

/// The memory counts as being on the importer's device.
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                        CUmemAllocationHandleType type) {
  return driver_call([&] {
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    tutti::Descriptor file(fcntl(static_cast<int>(address_of(descriptor)), F_DUPFD_CLOEXEC, 0));
    output(handle) =
        handle_for({std::make_shared<Backing>(current_context().device(), std::move(file)), false});
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return driver_call([&] { Handles::remove(handle); });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t alignment, CUdeviceptr,
                             unsigned long long flags) {
  return driver_call([&] {
    require(address != nullptr && flags == 0 && (alignment == 0 || std::has_single_bit(alignment)));
    require_granules(bytes);
    alignment = std::max(alignment, granule);
    auto pages = std::make_unique<Reservation>(bytes + 2 * alignment);
    *address = pages->address() / alignment * alignment + alignment;
    auto& reservations = global<Reservations>();
    const std::lock_guard lock(reservations.mutex);
    reservations.ranges[*address] = {bytes, std::move(pages)};
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, std::size_t bytes) {
  return driver_call([&] {
    auto& reservations = global<Reservations>();
    const std::lock_guard lock(reservations.mutex);
    const auto found = reservations.ranges.find(address);
    require(found != reservations.ranges.end() && found->second.bytes == bytes);
    require(!global<AddressSpace>().overlaps(address, bytes));
    reservations.ranges.erase(found);
  });
}

CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return driver_call([&] {
    const auto physical = Handles::find(handle);
    const auto& backing = physical->backing;
    require(offset == 0 && flags == 0 && address % granule == 0 && bytes == backing->bytes());
    auto& reservations = global<Reservations>();
    const std::lock_guard lock(reservations.mutex);
    require(reservations.cover(address, bytes));
    require(global<AddressSpace>().add({Region::Kind::virtual_memory, address, bytes, backing->device()},
                                       physical));
    map_over(address, bytes, backing->descriptor(), PROT_NONE);
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, std::size_t bytes, const CUmemAccessDesc* grants,
                        std::size_t count) {
  return driver_call([&] {
    require(grants != nullptr && count > 0);
    const std::vector<Region> mappings = mappings_in(address, bytes);
    int protection = PROT_NONE;
    for (std::size_t i = 0; i < count; ++i) {
      for (const Region& mapping : mappings) {
        require(&device_at(grants[i].location) == mapping.device || global<Machine>().peer_access,
                CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
      }
      if (grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) protection |= PROT_READ;
      if (grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) protection |= PROT_WRITE;
    }
    require(mprotect(pointer_to(address), bytes, protection) == 0, CUDA_ERROR_OPERATING_SYSTEM);
  });
}

/// Unlike cuMemFree, this does not wait for queued work.
CUresult cuMemUnmap(CUdeviceptr address, std::size_t bytes) {
  return driver_call([&] {
    for (const Region& mapping : mappings_in(address, bytes)) global<AddressSpace>().remove(mapping.address);
    map_over(address, bytes, -1, PROT_NONE);
  });
}
