// Modules, their functions, and launches.

#include <vector>

#include "capture.h"
#include "device.h"
#include "kernel_table.h"
#include "registry.h"
#include "stream.h"

namespace tutti::emulator {
namespace {

/// Each CUDA thread is a real one, and a process can have only so many.
constexpr unsigned max_blocks = 1024;

struct Function {
  Context* context;
  const Kernel* kernel;
};

struct Module {
  Context* context;
  /// In the order of kernel_table().
  std::vector<CUfunction> functions;
};

using Functions = Registry<CUfunction, Function>;
using Modules = Registry<CUmodule, Module>;

}  // namespace
}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
  return driver_call([&] {
    Module loaded{&current_context()};
    require(handle != nullptr && image != nullptr);
    capture::forbid_unsafe_call();
    loaded.context->drain();
    for (const Kernel& kernel : kernel_table()) {
      loaded.functions.push_back(
          Functions::add(std::make_shared<Function>(Function{loaded.context, &kernel})));
    }
    *handle = Modules::add(std::make_shared<Module>(std::move(loaded)));
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return driver_call([&] {
    Context& context = current_context();
    require(Modules::find(handle)->context == &context, CUDA_ERROR_INVALID_HANDLE);
    capture::forbid_unsafe_call();
    context.drain();
    const auto unloaded = Modules::remove(handle);
    for (CUfunction function : unloaded->functions) Functions::remove(function);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return driver_call([&] {
    const auto loaded = Modules::find(handle);
    require(loaded->context == &current_context(), CUDA_ERROR_INVALID_HANDLE);
    require(function != nullptr && name != nullptr);
    for (std::size_t index = 0; index < kernel_table().size(); ++index) {
      if (kernel_table()[index].name != name) continue;
      *function = loaded->functions[index];
      return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return driver_call([&] {
    Functions::value_of(function).context->require_alive();
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_NOT_SUPPORTED);
    output(value) = max_threads_per_block;
  });
}

CUresult cuLaunchKernel(CUfunction function_handle, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream_handle, void** parameters, void** extra) {
  return driver_call([&] {
    const Context& context = current_context();
    const Function function = Functions::value_of(function_handle);
    const auto stream = find_stream(stream_handle);
    require(function.context == &context && &stream->context() == &context, CUDA_ERROR_INVALID_HANDLE);
    require(
        grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && shared_bytes == 0 && extra == nullptr,
        CUDA_ERROR_NOT_SUPPORTED);
    require(blocks > 0 && threads > 0 && threads <= max_threads_per_block);
    require(parameters != nullptr && parameters[0] != nullptr);
    require(blocks <= max_blocks, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    stream->submit(KernelTask{function.kernel->bind(parameters[0]), blocks, threads});
    if (global<Machine>().launches_block && !capture::is_capturing(*stream))
      stream->queue_to_observe().drain();
  });
}
