#include "support/graph.h"

#include "support/gpu.h"

namespace tutti::test {

Graph::Graph(CUstream stream, const std::function<void()>& calls) : stream_(stream) {
  // Other ranks may be threads of this process, which global capture would forbid to synchronise.
  TUTTI_CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  calls();
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  TUTTI_CU(cuStreamEndCapture(stream, &graph));
  std::size_t count = 0;
  TUTTI_CU(cuGraphGetNodes(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) TUTTI_CU(cuGraphGetNodes(graph, nodes.data(), &count));
  for (CUgraphNode node : nodes) {
    CUDA_KERNEL_NODE_PARAMS kernel{};
    if (cuda::driver().cuGraphKernelNodeGetParams(node, &kernel) == CUDA_SUCCESS)
      kernel_blocks_.push_back(kernel.gridDimX);
  }
  TUTTI_CU(cuGraphInstantiateWithFlags(&executable, graph, 0));
  TUTTI_CU(cuGraphDestroy(graph));
  executable_.reset(executable, [](CUgraphExec made) { TUTTI_CU(cuGraphExecDestroy(made)); });
}

void Graph::launch() const {
  TUTTI_CU(cuGraphLaunch(executable_.get(), stream_));
}

}  // namespace tutti::test
