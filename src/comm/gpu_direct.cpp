#include "comm/gpu_direct.h"

#include <algorithm>
#include <random>
#include <vector>

#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "cuda/direct.h"

namespace tutti::comm {
namespace {

/// It crosses a page of the GPU's.
constexpr std::size_t sample_bytes = 128 * KiB;

}  // namespace

void GpuDirect::prove(verbs::Fabric& fabric) {
  sample_ = cuda::allocate_on(gpu_, sample_bytes);
  std::string reasons;
  for (const bool uses_dma_buffers : {true, false}) {
    uses_dma_buffers_ = uses_dma_buffers;
    try {
      return try_out(fabric);
    } catch (const Error& error) {
      reasons += text("{}with {}, {}", reasons.empty() ? "" : "; ", way(), error.what());
    }
  }
  throw Error(ErrorKind::system, reasons);
}

void GpuDirect::try_out(verbs::Fabric& fabric) const {
  const std::span on_gpu(static_cast<std::byte*>(sample_.get()), sample_bytes);
  std::vector<std::byte> on_host(sample_bytes);
  const transport::Hold gpu_home = register_memory(fabric, on_gpu);
  const transport::Hold host_home = fabric.register_memory(on_host);

  std::minstd_rand random(random_value<std::uint32_t>());
  std::vector<std::byte> pattern(sample_bytes);
  const auto draw = [&] { std::ranges::generate(pattern, [&] { return static_cast<std::byte>(random()); }); };
  const auto compare = [&](int port, const char* what) {
    if (on_host == pattern) return;
    throw Error(ErrorKind::system, text("what {} {} the GPU is wrong", fabric.name(port), what));
  };
  for (int port = 0; port < fabric.ports(); ++port) {
    draw();
    cuda::copy_and_wait(gpu_, on_gpu.data(), pattern.data(), sample_bytes);
    fabric.copy_and_wait(port, {on_host.data(), *host_home}, {on_gpu.data(), *gpu_home}, sample_bytes);
    compare(port, "reads from");

    draw();
    std::ranges::copy(pattern, on_host.begin());
    fabric.copy_and_wait(port, {on_gpu.data(), *gpu_home}, {on_host.data(), *host_home}, sample_bytes);
    cuda::copy_and_wait(gpu_, on_host.data(), on_gpu.data(), sample_bytes);
    compare(port, "writes to");
  }
}

transport::Hold GpuDirect::register_memory(const verbs::Fabric& fabric, std::span<std::byte> bytes) const {
  if (!cuda::is_memory_of(gpu_, bytes.data()))
    throw Error(ErrorKind::invalid_usage, "it is pinned or managed memory, or another GPU's");
  const Descriptor pages = uses_dma_buffers_ ? cuda::export_pages(gpu_, bytes) : Descriptor();
  return fabric.register_gpu_memory(bytes, pages.get());
}

}  // namespace tutti::comm
