#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cuda_driver/driver.h"

namespace tutti::test {

/// What `calls` queue on a stream, captured and ready to replay.
class Graph {
 public:
  Graph(CUstream stream, const std::function<void()>& calls);

  void launch() const;

  /// The number of blocks of each of its kernels.
  const std::vector<unsigned>& kernel_blocks() const { return kernel_blocks_; }

 private:
  CUstream stream_;
  std::shared_ptr<CUgraphExec_st> executable_;
  std::vector<unsigned> kernel_blocks_;
};

}  // namespace tutti::test
