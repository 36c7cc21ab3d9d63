#pragma once

#include "cuda/path.h"
#include "verbs/fabric.h"

namespace tutti::comm {

/// Registers a GPU's memory with a fabric's adapters, in the way that a trial has shown to work.
class GpuDirect {
 public:
  explicit GpuDirect(cuda::Gpu gpu) : gpu_(gpu) {}

  /// Has each adapter read from the GPU and write to it, through a DMA-BUF or else through the kernel's
  /// peer-memory module. Throws, with the reasons, if neither brings the right bytes.
  void prove(verbs::Fabric& fabric);

  /// Like "DMA-BUF".
  std::string_view way() const { return uses_dma_buffers_ ? "DMA-BUF" : "peer memory"; }

  /// Any thread may call it after the proof. Throws if the memory cannot be registered.
  transport::Hold register_memory(const verbs::Fabric& fabric, std::span<std::byte> bytes) const;

 private:
  void try_out(verbs::Fabric& fabric) const;

  cuda::Gpu gpu_;
  bool uses_dma_buffers_ = false;
  /// It is kept, since freeing waits for all work on the GPU.
  std::shared_ptr<void> sample_;
};

}  // namespace tutti::comm
