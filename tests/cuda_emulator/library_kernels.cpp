// The library's kernels and the tests', compiled as plain C++ against the intrinsics in shadow/.

#include "cuda/kernels/kernels.cu"  // NOLINT(bugprone-suspicious-include)
#include "kernel_table.h"
// After the intrinsics.
#include "../support/device_kernels.cu"  // NOLINT(bugprone-suspicious-include)

std::span<const tutti::emulator::Kernel> tutti::emulator::kernel_table() {
  using namespace tutti::cuda;
  using tutti::test::pass_round;
  static constexpr Kernel table[] = {TUTTI_KERNELS(TUTTI_EMULATED_KERNEL) TUTTI_EMULATED_KERNEL(pass_round)};
  return table;
}
