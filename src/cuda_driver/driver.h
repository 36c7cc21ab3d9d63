#pragma once

#include <string_view>

#include <cuda.h>

/// The driver functions that the library, the command and the tests call.
#define TUTTI_DRIVER_FUNCTIONS(X)      \
  X(cuCtxGetCurrent)                   \
  X(cuCtxGetDevice)                    \
  X(cuCtxPopCurrent)                   \
  X(cuCtxPushCurrent)                  \
  X(cuCtxSetCurrent)                   \
  X(cuCtxEnablePeerAccess)             \
  X(cuDeviceCanAccessPeer)             \
  X(cuDeviceGet)                       \
  X(cuDeviceGetAttribute)              \
  X(cuDeviceGetCount)                  \
  X(cuDeviceGetName)                   \
  X(cuDeviceGetPCIBusId)               \
  X(cuDeviceGetUuid)                   \
  X(cuDevicePrimaryCtxRelease)         \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventQuery)                      \
  X(cuEventRecordWithFlags)            \
  X(cuFuncGetAttribute)                \
  X(cuGetErrorName)                    \
  X(cuGetErrorString)                  \
  X(cuGraphDestroy)                    \
  X(cuGraphExecDestroy)                \
  X(cuGraphInstantiateWithFlags)       \
  X(cuGraphGetNodes)                   \
  X(cuGraphKernelNodeGetParams)        \
  X(cuGraphLaunch)                     \
  X(cuGraphRetainUserObject)           \
  X(cuInit)                            \
  X(cuIpcCloseMemHandle)               \
  X(cuIpcGetMemHandle)                 \
  X(cuIpcOpenMemHandle)                \
  X(cuLaunchKernel)                    \
  X(cuMemAddressFree)                  \
  X(cuMemAddressReserve)               \
  X(cuMemAlloc)                        \
  X(cuMemAllocManaged)                 \
  X(cuMemCreate)                       \
  X(cuMemExportToShareableHandle)      \
  X(cuMemFree)                         \
  X(cuMemFreeHost)                     \
  X(cuMemGetAddressRange)              \
  X(cuMemGetAllocationGranularity)     \
  X(cuMemGetHandleForAddressRange)     \
  X(cuMemGetInfo)                      \
  X(cuMemHostAlloc)                    \
  X(cuMemHostGetDevicePointer)         \
  X(cuMemHostRegister)                 \
  X(cuMemHostUnregister)               \
  X(cuMemImportFromShareableHandle)    \
  X(cuMemMap)                          \
  X(cuMemRelease)                      \
  X(cuMemRetainAllocationHandle)       \
  X(cuMemSetAccess)                    \
  X(cuMemUnmap)                        \
  X(cuMemcpyAsync)                     \
  X(cuMemsetD8Async)                   \
  X(cuModuleGetFunction)               \
  X(cuModuleLoadData)                  \
  X(cuModuleUnload)                    \
  X(cuPointerGetAttributes)            \
  X(cuStreamBatchMemOp)                \
  X(cuStreamBeginCapture)              \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuStreamEndCapture)                \
  X(cuStreamGetCaptureInfo)            \
  X(cuStreamGetId)                     \
  X(cuStreamQuery)                     \
  X(cuStreamSynchronize)               \
  X(cuStreamWaitEvent)                 \
  X(cuStreamWriteValue64)              \
  X(cuStreamWaitValue32)               \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuUserObjectCreate)                \
  X(cuUserObjectRelease)

namespace tutti::cuda {

/// The CUDA driver, loaded at run time, so that nothing in Tutti needs it in order to start.
struct Driver {
#define TUTTI_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TUTTI_DRIVER_FUNCTIONS(TUTTI_DECLARE)
#undef TUTTI_DECLARE
};

/// Null if this machine has no usable driver. Loading it does not start CUDA.
const Driver* find_driver();

/// Throws, with the reason, if find_driver() is null.
const Driver& driver();

/// Unless `result` is success, throws an error that reads "cannot <action>: <what the result means>".
void check(CUresult result, std::string_view action);

/// Starts CUDA. The result is 0 if there is no driver or no GPU.
int start_and_count_devices();

}  // namespace tutti::cuda
