#pragma once

#include <span>

#include "base/descriptor.h"
#include "cuda/path.h"

/// What GPUDirect RDMA needs of CUDA.
namespace tutti::cuda {

/// False for managed and pinned memory, and for another GPU's.
bool is_memory_of(Gpu gpu, const void* pointer);

/// A DMA-BUF of the pages in which `bytes` lie. Throws if the driver makes none.
Descriptor export_pages(Gpu gpu, std::span<std::byte> bytes);

/// It waits for no other work.
void copy_and_wait(Gpu gpu, void* destination, const void* source, std::size_t bytes);

}  // namespace tutti::cuda
