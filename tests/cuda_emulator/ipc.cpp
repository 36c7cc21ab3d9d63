// Device memory shared between processes. The importer opens the exporter's file through /proc.

#include <cstring>
#include <string>

#include <fcntl.h>
#include <sys/stat.h>

#include "address_space.h"
#include "capture.h"
#include "pages.h"

namespace tutti::emulator {
namespace {

struct Export {
  std::int64_t pid;
  std::int64_t descriptor;
  /// Tells the allocation from a later one that has the same descriptor.
  std::uint64_t inode;
  std::uint64_t bytes;
  std::int64_t device_slot;
};
static_assert(sizeof(Export) <= sizeof(CUipcMemHandle));

/// Opening a handle again in one context gives the same address, which must then be closed as often.
struct Imports {
  struct Import {
    const Context* context;
    std::uint64_t inode;
    int opens;
  };

  std::mutex mutex;
  std::map<CUdeviceptr, Import> by_address;
};

std::uint64_t inode_of(int descriptor) {
  struct stat status {};
  require(fstat(descriptor, &status) == 0, CUDA_ERROR_INVALID_HANDLE);
  return status.st_ino;
}

/// The device that holds the memory, or the importer's own if this process cannot see that one.
Device& device_to_report(const Export& exported, const Context& context) {
  for (Device& device : global<Machine>().devices) {
    if (device.slot == exported.device_slot) return device;
  }
  return context.device();
}

CUdeviceptr open_export(const Export& exported, Context& context) {
  auto& imports = global<Imports>();
  const std::lock_guard lock(imports.mutex);
  for (auto& [address, import] : imports.by_address) {
    if (import.context == &context && import.inode == exported.inode) {
      ++import.opens;
      return address;
    }
  }

  const std::string path =
      "/proc/" + std::to_string(exported.pid) + "/fd/" + std::to_string(exported.descriptor);
  struct stat status {};
  require(stat(path.c_str(), &status) == 0 && status.st_ino == exported.inode, CUDA_ERROR_INVALID_HANDLE);
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  require(inode_of(file.get()) == exported.inode, CUDA_ERROR_INVALID_HANDLE);

  const auto view = std::make_shared<GuardedView>(file.get(), exported.bytes);
  const Region region{Region::Kind::imported, view->address(), exported.bytes,
                      &device_to_report(exported, context), &context};
  require(global<AddressSpace>().add(region, view), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  imports.by_address[region.address] = {&context, exported.inode, 1};
  return region.address;
}

/// True if that was the last open.
bool close_import(CUdeviceptr address, const Context& context) {
  auto& imports = global<Imports>();
  const std::lock_guard lock(imports.mutex);
  const auto found = imports.by_address.find(address);
  require(found != imports.by_address.end());
  require(found->second.context == &context, CUDA_ERROR_INVALID_CONTEXT);
  if (--found->second.opens > 0) return false;
  imports.by_address.erase(found);
  return true;
}

}  // namespace
}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return driver_call([&] {
    current_context();
    const std::optional<Region> region = global<AddressSpace>().find(address);
    require(region && region->kind == Region::Kind::device);
    const Export exported{getpid(), region->descriptor, inode_of(region->descriptor), region->bytes,
                          region->device->slot};
    output(handle) = {};
    std::memcpy(handle->reserved, &exported, sizeof exported);
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return driver_call([&] {
    Context& context = current_context();
    require(address != nullptr && flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    Export exported{};
    std::memcpy(&exported, handle.reserved, sizeof exported);
    require(exported.pid != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    require(exported.device_slot == context.device().slot || global<Machine>().peer_access,
            CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    capture::forbid_unsafe_call();
    *address = open_export(exported, context);
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return driver_call([&] {
    Context& context = current_context();
    capture::forbid_unsafe_call();
    const bool was_last = close_import(address, context);
    context.drain();
    if (was_last) global<AddressSpace>().remove(address);
  });
}
