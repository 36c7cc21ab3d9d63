#include "graph.h"

#include "capture.h"
#include "stream.h"

namespace tutti::emulator {
namespace {

/// Lane 0 runs on the stream of the launch and each other lane on a queue of its own, since kernels in
/// parallel branches may wait for each other.
class Executable {
 public:
  explicit Executable(Graph graph) : graph_(std::move(graph)) {
    for (std::size_t lane = 1; lane < graph_.lanes.size(); ++lane) {
      branches_.push_back(graph_.lanes[lane]->create_queue(false));
    }
  }
  Executable(const Executable&) = delete;
  ~Executable() {
    for (const auto& branch : branches_) branch->close();
  }

  void launch(Queue& origin) {
    const std::lock_guard lock(mutex_);
    for (const Context* context : graph_.lanes) context->require_alive();
    // Launches of one executable never overlap, whatever their streams.
    origin.wait_for(previous_launch_);
    for (const auto& branch : branches_) branch->wait_for(origin);

    std::vector<Marker> records(graph_.steps.size());
    for (std::size_t index = 0; index < graph_.steps.size(); ++index) {
      const Graph::Step& step = graph_.steps[index];
      Queue& queue = step.lane == 0 ? origin : *branches_[step.lane - 1];
      if (step.kind == Graph::Step::Kind::task) queue.submit(step.task);
      if (step.kind == Graph::Step::Kind::record) records[index] = queue.mark();
      if (step.kind == Graph::Step::Kind::wait) queue.wait_for(records[step.record]);
      if (step.kind == Graph::Step::Kind::at_launch) step.action(queue);
    }
    if (!graph_.user_objects.empty()) origin.submit([kept = graph_.user_objects](ThreadPool&) {});
    previous_launch_ = origin.mark();
  }

 private:
  Graph graph_;
  std::vector<std::shared_ptr<Queue>> branches_;
  std::mutex mutex_;
  Marker previous_launch_;
};

using Executables = Registry<CUgraphExec, Executable>;
using UserObjects = Registry<CUuserObject, std::shared_ptr<void>>;

}  // namespace
}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuGraphDestroy(CUgraph graph) {
  return driver_call([&] { Graphs::remove(graph); });
}

/// Each step counts as a node.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  return driver_call([&] {
    std::vector<Graph::Step>& steps = Graphs::find(graph)->steps;
    output(count) = nodes == nullptr ? steps.size() : std::min(*count, steps.size());
    for (std::size_t index = 0; nodes != nullptr && index < *count; ++index)
      nodes[index] = reinterpret_cast<CUgraphNode>(&steps[index]);
  });
}

/// Gives only the size of the grid.
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return driver_call([&] {
    const auto* kernel = reinterpret_cast<const Graph::Step*>(node)->task.target<KernelTask>();
    require(kernel != nullptr);
    output(parameters) = {.gridDimX = kernel->blocks, .gridDimY = 1, .gridDimZ = 1};
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return driver_call([&] {
    current_context();
    require(executable != nullptr);
    *executable = Executables::add(std::make_shared<Executable>(Graphs::value_of(graph)));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return driver_call([&] { Executables::remove(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return driver_call([&] {
    current_context();
    const auto stream = find_stream(handle);
    capture::forbid_on(*stream);
    Executables::find(executable)->launch(stream->ordered_queue());
  });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned references,
                            unsigned flags) {
  return driver_call([&] {
    require(references == 1 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, CUDA_ERROR_NOT_SUPPORTED);
    output(object) = UserObjects::add(std::make_shared<std::shared_ptr<void>>(data, destroy));
  });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned references) {
  return driver_call([&] {
    require(references == 1);
    UserObjects::remove(object);
  });
}

/// Only for a graph that is being captured.
CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned references, unsigned flags) {
  return driver_call([&] {
    require(references == 1 && flags == 0, CUDA_ERROR_NOT_SUPPORTED);
    capture::retain(reinterpret_cast<std::uintptr_t>(graph), UserObjects::value_of(object));
  });
}
