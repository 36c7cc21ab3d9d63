#include "bootstrap/window.h"

#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/pages.h"
#include "base/process_wide.h"

namespace tutti::bootstrap {
namespace {

flock lock_of(int rank) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

}  // namespace

std::shared_ptr<Window> Window::create(std::size_t size) {
  Descriptor descriptor(memfd_create(name, MFD_CLOEXEC));
  if (!descriptor) throw_errno("create the shared window");
  if (ftruncate(descriptor.get(), static_cast<off_t>(size)) != 0) throw_errno("size the shared window");
  return adopt(std::move(descriptor));
}

std::shared_ptr<Window> Window::adopt(Descriptor descriptor) {
  struct stat status {};
  if (fstat(descriptor.get(), &status) != 0) throw_errno("inspect the shared window");
  auto window = process_wide<Window>(std::pair(status.st_dev, status.st_ino), [&] {
    return std::make_shared<Window>(descriptor.get(), status.st_size);
  });
  const std::lock_guard lock(window->mutex_);
  window->descriptors_.push_back(std::move(descriptor));
  return window;
}

Window::Window(int descriptor, std::size_t size)
    : descriptor_(descriptor), data_(map_on_huge_boundary(descriptor, size)), size_(size) {
  if (data_ == nullptr) throw_errno("map the shared window");
}

Window::~Window() {
  munmap(data_, size_);
}

void Window::claim(int rank) {
  flock request = lock_of(rank);
  if (fcntl(descriptor_, F_SETLK, &request) != 0) throw_errno("lock a place in the shared window");
  const std::lock_guard lock(mutex_);
  claimed_.add(rank);
}

RankSet Window::local_ranks() const {
  const std::lock_guard lock(mutex_);
  return claimed_;
}

std::optional<pid_t> Window::holder(int rank) const {
  if (local_ranks().contains(rank)) return getpid();
  flock query = lock_of(rank);
  if (fcntl(descriptor_, F_GETLK, &query) != 0) throw_errno("query a lock in the shared window");
  if (query.l_type == F_UNLCK) return std::nullopt;
  return query.l_pid;
}

}  // namespace tutti::bootstrap
