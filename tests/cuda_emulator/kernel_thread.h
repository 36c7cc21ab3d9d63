#pragma once

#include "backoff.h"
#include "block.h"

namespace tutti::emulator {

struct Dimension {
  unsigned x = 0;
  unsigned y = 0;
  unsigned z = 0;
};

/// The CUDA thread that the calling thread plays.
struct KernelThread {
  Dimension thread_index;
  Dimension block_index;
  Dimension block_size;
  Dimension grid_size;
  Block* block = nullptr;
  Backoff backoff;
  bool has_fenced = false;
};

inline constinit thread_local KernelThread kernel_thread;

}  // namespace tutti::emulator
