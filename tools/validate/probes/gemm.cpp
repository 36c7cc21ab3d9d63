#include "validate/probes/gemm.h"

#include <array>
#include <atomic>
#include <cstring>

#include "bench/float_format.h"
#include "validate/probes/timing.h"

namespace tutti::validate {
namespace {

constexpr double tera = 1e12;
constexpr std::size_t cached_order = 128;

using Half = std::uint16_t;
constexpr std::size_t halves_in_staging = bench::Device::staging_bytes / sizeof(Half);

/// From -3 to 3. It repeats with the staging buffer, so that one filling of that serves a whole matrix.
int element_at(std::size_t index) {
  const std::uint64_t mixed = (index % halves_in_staging + 1) * 0x9e37'79b9'7f4a'7c15;
  return static_cast<int>(((mixed ^ mixed >> 29) * 0xbf58'476d'1ce4'e5b9 >> 40) % 7) - 3;
}

/// Rows and columns may be swapped throughout, as the square of a transpose is the transpose of the square.
int squared_at(std::size_t row, std::size_t column, std::size_t order) {
  int sum = 0;
  for (std::size_t inner = 0; inner < order; ++inner)
    sum += element_at(row * order + inner) * element_at(inner * order + column);
  return sum;
}

#if defined(__x86_64__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void square(const float* __restrict matrix, float* __restrict product) {
  for (std::size_t row = 0; row < cached_order; ++row) {
    std::array<float, cached_order> sums{};
    for (std::size_t inner = 0; inner < cached_order; ++inner) {
      const float factor = matrix[row * cached_order + inner];
#pragma GCC unroll 8
      for (std::size_t column = 0; column < cached_order; ++column)
        sums[column] += factor * matrix[inner * cached_order + column];
    }
    std::ranges::copy(sums, product + row * cached_order);
  }
}

double operations_of(std::size_t order) {
  return 2 * static_cast<double>(order * order * order);
}

}  // namespace

Figure multiply_on_processor(int threads, const Effort& effort) {
  std::vector<float> matrix;
  std::vector<float> right;
  for (std::size_t index = 0; index < cached_order * cached_order; ++index) {
    matrix.push_back(static_cast<float>(element_at(index)));
    right.push_back(static_cast<float>(squared_at(index / cached_order, index % cached_order, cached_order)));
  }
  std::atomic<bool> is_wrong = false;  // Read only once the threads have been joined.
  const std::vector<double> rates = rates_together(threads, [&](int) {
    std::vector<float> product(matrix.size());
    return rates_of(effort, [&] {
      square(matrix.data(), product.data());
      if (product != right) is_wrong = true;
      return operations_of(cached_order);
    });
  });
  Figure figure = figure_of("gemm_tflops", "", rates, tera);
  figure.is_wrong = is_wrong;
  return figure;
}

GpuGemm::GpuGemm(bench::Gpu& gpu, int order) : gpu_(gpu), order_(order), why_not_(gpu.why_cannot_multiply()) {
  if (why_not_) return;
  const std::size_t bytes = order_ * order_ * sizeof(Half);
  matrix_ = gpu.allocate(bytes);
  product_ = gpu.allocate(bytes);
  const bench::FloatFormat format = *bench::format_of(DataType::float16);
  for (std::size_t index = 0; index < halves_in_staging; ++index) {
    const auto half = static_cast<Half>(format.encode(element_at(index)));
    std::memcpy(gpu.staging() + index * sizeof half, &half, sizeof half);
  }
  for (std::size_t done = 0; done < bytes; done += bench::Device::staging_bytes)
    gpu.copy(matrix_ + done, gpu.staging(), std::min(bench::Device::staging_bytes, bytes - done));
  gpu.multiply(matrix_, matrix_, product_, order);
  gpu.wait();
}

Figure GpuGemm::measure(std::string part, const Effort& effort) {
  if (why_not_) return {.name = "gemm_tflops", .why_skipped = *why_not_};
  constexpr int queued = 8;
  const std::vector<double> rates = rates_of(effort, [&] {
    for (int count = 0; count < queued; ++count)
      gpu_.multiply(matrix_, matrix_, product_, static_cast<int>(order_));
    gpu_.wait();
    return queued * operations_of(order_);
  });
  Figure figure = figure_of("gemm_tflops", std::move(part), rates, tera);
  figure.is_wrong = !is_right();
  return figure;
}

/// It looks at elements from all over the product, and so from many of the GPU's processors.
bool GpuGemm::is_right() {
  constexpr std::size_t looks = 256;
  const auto place = [&](std::size_t look) { return std::pair(look * order_ / looks, look * 7919 % order_); };
  for (std::size_t look = 0; look < looks; ++look) {
    const auto [row, column] = place(look);
    gpu_.copy(gpu_.staging() + look * sizeof(Half), product_ + (row * order_ + column) * sizeof(Half),
              sizeof(Half));
  }
  gpu_.wait();
  const bench::FloatFormat format = *bench::format_of(DataType::float16);
  for (std::size_t look = 0; look < looks; ++look) {
    Half half = 0;
    std::memcpy(&half, gpu_.staging() + look * sizeof half, sizeof half);
    const int right = squared_at(place(look).first, place(look).second, order_);
    // Above 2048 a half is rounded, and a BLAS may round the sums of parts too.
    if (std::abs(format.decode(half) - right) > (std::abs(right) < 1024 ? 0 : std::abs(right) / 256))
      return false;
  }
  return true;
}

}  // namespace tutti::validate
