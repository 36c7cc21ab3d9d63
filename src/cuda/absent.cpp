// Stands for the rest of this folder in a build without CUDA.

#include "cuda/direct.h"
#include "cuda/path.h"

namespace tutti::cuda {
namespace {

[[noreturn]] void refuse() {
  throw Error(ErrorKind::invalid_usage, "this Tutti was built without CUDA");
}

}  // namespace

Memory kind_of(const void* /*pointer*/) {
  return Memory::host;
}

std::optional<Gpu> current_gpu() {
  return std::nullopt;
}

Gpu gpu_for(const void* /*pointer*/) {
  refuse();
}

int count_gpus() {
  return 0;
}

Gpu primary_gpu(int /*ordinal*/) {
  refuse();
}

std::shared_ptr<void> enter(Gpu /*gpu*/) {
  refuse();
}

std::shared_ptr<void> allocate_on(Gpu /*gpu*/, std::size_t /*bytes*/) {
  refuse();
}

std::function<bool()> mark_progress(Gpu /*gpu*/, void* /*stream*/) {
  refuse();
}

bool is_memory_of(Gpu /*gpu*/, const void* /*pointer*/) {
  return false;
}

Descriptor export_pages(Gpu /*gpu*/, std::span<std::byte> /*bytes*/) {
  refuse();
}

void copy_and_wait(Gpu /*gpu*/, void* /*destination*/, const void* /*source*/, std::size_t /*bytes*/) {
  refuse();
}

std::unique_ptr<Path> make_path(const Membership& /*membership*/, Gpu /*gpu*/) {
  refuse();
}

std::unique_ptr<Path> make_ferry_path(const Membership& /*membership*/, Gpu /*gpu*/) {
  refuse();
}

}  // namespace tutti::cuda
