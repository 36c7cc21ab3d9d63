// Allocating and registering buffers.

#include <sys/mman.h>

#include "base/text.h"
#include "nccl/boundary.h"
#include "nccl/handle.h"

using namespace tutti;
using namespace tutti::nccl;

namespace {

class Allocations {
 public:
  /// Never destroyed: clients free memory while the process exits.
  static Allocations& instance() {
    static auto& allocations = *new Allocations;
    return allocations;
  }

  void* keep(std::shared_ptr<void> memory) {
    const std::lock_guard lock(mutex_);
    void* address = memory.get();
    owned_[address] = std::move(memory);
    return address;
  }

  /// Null if it is not here. Freeing may wait for the GPU, so it is left until after the lock.
  std::shared_ptr<void> take(void* address) {
    const std::lock_guard lock(mutex_);
    auto entry = owned_.extract(address);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<void*, std::shared_ptr<void>> owned_;
};

std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno(text("allocate {} bytes", bytes));
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

void check_buffer(const void* buff, std::size_t size) {
  if (buff == nullptr && size != 0) refuse_null("buff");
  if (size > PTRDIFF_MAX)
    throw Error(ErrorKind::invalid_argument, text("size is {}, more than memory can hold", size));
}

Belongings::Buffer registered(const Lease& lease, void* buff, std::size_t size, bool is_window) {
  return {buff, lease->register_buffer(buff, size, is_window)};
}

[[noreturn]] void refuse_handle(const char* argument) {
  throw Error(ErrorKind::invalid_argument,
              text("{} has been deregistered, or was not registered with this comm", argument));
}

template <typename Handle>
Handle handle_for(int number) {
  return reinterpret_cast<Handle>(std::intptr_t{number});
}

std::intptr_t number_of(const void* handle) {
  return reinterpret_cast<std::intptr_t>(handle);
}

}  // namespace

TUTTI_EXPORT ncclResult_t ncclMemAlloc(void** ptr, size_t size) {
  return guarded(__func__, [&] {
    required(ptr, "ptr") = nullptr;
    if (size == 0) return;
    const std::optional<cuda::Gpu> gpu = cuda::current_gpu();
    *ptr = Allocations::instance().keep(gpu ? cuda::allocate_on(*gpu, size) : allocate_on_host(size));
  });
}

TUTTI_EXPORT ncclResult_t ncclMemFree(void* ptr) {
  return guarded(__func__, [&] {
    if (ptr == nullptr || Allocations::instance().take(ptr)) return;
    throw Error(ErrorKind::invalid_argument, "ptr has been freed, or did not come from ncclMemAlloc");
  });
}

TUTTI_EXPORT ncclResult_t ncclCommRegister(ncclComm_t comm, void* buff, size_t size, void** handle) {
  return guarded(__func__, [&] {
    const Lease lease(comm);
    required(handle, "handle") = nullptr;
    check_buffer(buff, size);
    *handle =
        handle_for<void*>(lease.belongings().buffers.add(registered(lease, buff, size, /*is_window=*/false)));
  });
}

TUTTI_EXPORT ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return guarded(__func__, [&] {
    const Lease lease(comm);
    if (handle != nullptr && !lease.belongings().buffers.remove(number_of(handle))) refuse_handle("handle");
  });
}

TUTTI_EXPORT ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* buff, size_t size, ncclWindow_t* win,
                                                 int winFlags) {
  return guarded(__func__, [&] {
    constexpr int strict_ordering = 2;
    const Lease lease(comm);
    required(win, "win") = nullptr;
    check_buffer(buff, size);
    if ((winFlags & ~(NCCL_WIN_COLL_SYMMETRIC | strict_ordering)) != 0)
      throw Error(ErrorKind::invalid_argument, text("winFlags is {}, which has unknown flags", winFlags));
    *win = handle_for<ncclWindow_t>(
        lease.belongings().windows.add(registered(lease, buff, size, /*is_window=*/true)));
  });
}

TUTTI_EXPORT ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win) {
  return guarded(__func__, [&] {
    const Lease lease(comm);
    if (win != nullptr && !lease.belongings().windows.remove(number_of(win))) refuse_handle("win");
  });
}

TUTTI_EXPORT ncclResult_t ncclWinGetUserPtr(ncclComm_t comm, ncclWindow_t win, void** outUserPtr) {
  return guarded(__func__, [&] {
    const auto window = Lease(comm).belongings().windows.find(number_of(win));
    if (!window) refuse_handle("win");
    required(outUserPtr, "outUserPtr") = window->data;
  });
}

TUTTI_EXPORT ncclResult_t tuttiWinGetDeviceWindow(ncclComm_t comm, ncclWindow_t win,
                                                  tuttiDeviceWindow_t* window) {
  return guarded(__func__, [&] {
    const Lease lease(comm);
    lease.check_idle();
    tuttiDeviceWindow_t& result = required(window, "window") = {};
    const auto found = lease.belongings().windows.find(number_of(win));
    if (!found) refuse_handle("win");
    result = lease->describe_window(found->registration);
  });
}
