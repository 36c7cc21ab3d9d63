#pragma once

#include <memory>

#include "base/descriptor.h"
#include "cuda/context.h"
#include "cuda/path.h"

/// Device memory that is shared by descriptor. Unlike that of cudaMalloc, it can be unmapped without waiting
/// for the GPU. The context must be current for each function.
namespace tutti::cuda {

/// Null if the GPU has no such memory. Other GPUs of this process can use it, and freeing it waits for the
/// context's work, as for plain memory.
std::shared_ptr<void> allocate_shareable(Gpu gpu, std::size_t bytes);

/// Empty unless the memory at `address` is of this kind.
Descriptor export_shareable(void* address);

/// Throws if the driver cannot.
std::shared_ptr<void> import_shareable(Gpu gpu, const Descriptor& descriptor, std::size_t bytes);

}  // namespace tutti::cuda
