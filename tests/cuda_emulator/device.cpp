#include "device.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include <pthread.h>

namespace tutti::emulator {
namespace {

enum class Phase { fresh, started, forked };

/// Publishes nothing: the state behind it guards its own construction.
std::atomic<Phase> phase = Phase::fresh;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : std::atoi(value);
}

int attribute_of(const Device& device, CUdevice_attribute attribute) {
  const auto& machine = global<Machine>();
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return machine.multiprocessors;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      // As much for each multiprocessor as an H100 has.
      return machine.multiprocessors * 388 * 1024;
    case CU_DEVICE_ATTRIBUTE_MPS_ENABLED:
      return machine.mps ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return max_threads_per_block;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return 9;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
      return device.slot + 1;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
      return 0;
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
      return 1;
    default:
      throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  }
}

void print_into(char* buffer, int length, const char* pattern, int number) {
  require(buffer != nullptr && length > 0);
  std::snprintf(buffer, static_cast<std::size_t>(length), pattern, number);
}

}  // namespace

Machine::Machine()
    : multiprocessors(setting("CUDA_EMULATOR_SMS", 16)),
      peer_access(setting("CUDA_EMULATOR_PEER_ACCESS", 1) != 0),
      mps(setting("CUDA_EMULATOR_MPS", 0) != 0),
      launches_block(setting("CUDA_LAUNCH_BLOCKING", 0) != 0) {
  const int slots = setting("CUDA_EMULATOR_DEVICES", 1);
  const auto add = [&](int slot) { devices.emplace_back(static_cast<CUdevice>(devices.size()), slot); };
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream list(visible);
    for (int slot = 0; list >> slot && slot >= 0 && slot < slots; list.ignore()) add(slot);
  } else {
    for (int slot = 0; slot < slots; ++slot) add(slot);
  }
  pthread_atfork(nullptr, nullptr, [] { phase.store(Phase::forked, std::memory_order_relaxed); });
}

bool initialized() {
  return phase.load(std::memory_order_relaxed) == Phase::started;
}

Device& find_device(CUdevice ordinal) {
  auto& devices = global<Machine>().devices;
  require(ordinal >= 0 && ordinal < std::ssize(devices), CUDA_ERROR_INVALID_DEVICE);
  return devices[static_cast<std::size_t>(ordinal)];
}

}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (phase.load(std::memory_order_relaxed) == Phase::forked) return CUDA_ERROR_NOT_INITIALIZED;
  if (global<Machine>().devices.empty()) return CUDA_ERROR_NO_DEVICE;
  phase.store(Phase::started, std::memory_order_relaxed);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call([&] { output(count) = static_cast<int>(global<Machine>().devices.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call([&] { output(device) = find_device(ordinal).ordinal; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver_call([&] { output(value) = attribute_of(find_device(device), attribute); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return driver_call([&] { print_into(name, length, "Emulated GPU %d", find_device(device).slot); });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return driver_call([&] {
    print_into(id, length, "0000:%02X:00.0",
               attribute_of(find_device(device), CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return driver_call(
      [&] { print_into(output(uuid).bytes, sizeof uuid->bytes, "emulated-%06d", find_device(device).slot); });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return driver_call([&] {
    output(can) = &find_device(device) != &find_device(peer) && global<Machine>().peer_access ? 1 : 0;
  });
}
