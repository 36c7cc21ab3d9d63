#include "pages.h"

#include <algorithm>
#include <vector>

#include <sys/mman.h>

namespace tutti::emulator {
namespace {

constexpr int unbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr std::size_t allocation_alignment = 256;

std::size_t page_size() {
  return static_cast<std::size_t>(getpagesize());
}

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Code must not count on new memory being zero. Only the ends of a large allocation are filled, so that it
/// costs nothing until it is used.
void fill_ends_with_junk(int descriptor, std::size_t bytes) {
  const std::vector<std::byte> junk(std::min(bytes, std::size_t{512} << 10), std::byte{0xcd});
  const auto fill = [&](std::size_t offset) {
    require(pwrite(descriptor, junk.data(), junk.size(), static_cast<off_t>(offset)) == std::ssize(junk),
            CUDA_ERROR_OUT_OF_MEMORY);
  };
  fill(0);
  if (bytes > junk.size()) fill(bytes - junk.size());
}

}  // namespace

Reservation::Reservation(std::size_t bytes)
    : bytes_(bytes), address_(address_of(mmap(nullptr, bytes, PROT_NONE, unbacked, -1, 0))) {
  require(address_ != address_of(MAP_FAILED), CUDA_ERROR_OUT_OF_MEMORY);
}

Reservation::~Reservation() {
  munmap(pointer_to(address_), bytes_);
}

Backing::Backing(Device* device, std::size_t bytes)
    : device_(device), bytes_(bytes), file_(memfd_create("emulated-gpu", MFD_CLOEXEC)) {
  const std::size_t used = device == nullptr ? 0 : device->allocated.load(std::memory_order_relaxed);
  require(bytes <= device_memory && used + bytes <= device_memory && file_, CUDA_ERROR_OUT_OF_MEMORY);
  const std::size_t length = round_up(bytes, page_size());
  require(ftruncate(file_.get(), static_cast<off_t>(length)) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  fill_ends_with_junk(file_.get(), length);
  is_charged_ = device != nullptr;
  if (is_charged_) device->allocated.fetch_add(bytes, std::memory_order_relaxed);
}

Backing::Backing(Device& device, Descriptor file)
    : device_(&device),
      bytes_(static_cast<std::size_t>(lseek(file.get(), 0, SEEK_END))),
      file_(std::move(file)) {
  require(bytes_ <= device_memory);
}

Backing::~Backing() {
  if (is_charged_) device_->allocated.fetch_sub(bytes_, std::memory_order_relaxed);
}

GuardedView::GuardedView(int descriptor, std::size_t bytes)
    : reservation_(round_up(bytes, page_size()) + 2 * page_size()) {
  const CUdeviceptr first_page = reservation_.address() + page_size();
  const std::size_t length = round_up(bytes, page_size());
  map_over(first_page, length, descriptor, PROT_READ | PROT_WRITE);
  address_ = first_page + length - round_up(bytes, allocation_alignment);
}

void map_over(CUdeviceptr address, std::size_t bytes, int descriptor, int protection) {
  const int flags = MAP_FIXED | (descriptor < 0 ? unbacked : MAP_SHARED);
  require(mmap(pointer_to(address), bytes, protection, flags, descriptor, 0) != MAP_FAILED,
          CUDA_ERROR_OUT_OF_MEMORY);
}

}  // namespace tutti::emulator
