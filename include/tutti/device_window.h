/* The host's half of the device API. tutti/device.cuh has what kernels call. */
#ifndef TUTTI_DEVICE_WINDOW_H
#define TUTTI_DEVICE_WINDOW_H

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */
#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

/* NVIDIA's header serves too, if it comes first. */
#ifndef NCCL_VERSION_CODE
#include <tutti/compat/nccl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define TUTTI_DEVICE_MAX_RANKS 64
/* A communicator has this many barriers, and as many signals from each rank to each. */
#define TUTTI_DEVICE_SLOTS 256

/* A rank's counts, in its device memory. They are not for programs to read. */
typedef struct {
  /* Raised by the other ranks. Each publishes what its block wrote before. */
  uint64_t arrivals[TUTTI_DEVICE_SLOTS][TUTTI_DEVICE_MAX_RANKS];
  uint64_t signals[TUTTI_DEVICE_SLOTS][TUTTI_DEVICE_MAX_RANKS];
  /* Only the rank itself uses the rest. */
  uint64_t barriers[TUTTI_DEVICE_SLOTS];
  uint64_t sent[TUTTI_DEVICE_SLOTS][TUTTI_DEVICE_MAX_RANKS];
  uint64_t taken[TUTTI_DEVICE_SLOTS][TUTTI_DEVICE_MAX_RANKS];
} tuttiDeviceCounts_t;

/* One window of every rank, as this rank's kernels see them. Pass it to a kernel by value. */
typedef struct {
  int rank;
  int ranks;
  /* Of the smallest. */
  size_t bytes;
  void* buffers[TUTTI_DEVICE_MAX_RANKS];

  /* The rest is for device.cuh. */
  tuttiDeviceCounts_t* counts[TUTTI_DEVICE_MAX_RANKS];
  /* In device memory: set once any kernel of this rank has given up. */
  uint64_t* halted;
  /* Not 0 if a call can fail without setting that, so that `stop` has to be asked too. */
  int asksStop;
  /* In host memory: whether to give up, and the bits of the ranks that have left. */
  const uint64_t* stop;
  const uint64_t* departed;
  /* By rank: a kernel writes `waitName` while it waits for that rank, and when it finds that it has left. */
  uint64_t* waits;
  uint64_t* departures;
  uint64_t waitName;
} tuttiDeviceWindow_t;

/* Describes `win` for kernels. It goes with the windows that the other ranks have registered in the same
 * turn, first with first, and waits until they have. The result holds until `win` is deregistered.
 *
 * It fails with ncclInvalidUsage unless all ranks share a node, and their GPUs can map each other's windows.
 */
ncclResult_t tuttiWinGetDeviceWindow(ncclComm_t comm, ncclWindow_t win, tuttiDeviceWindow_t* window);

#ifdef __cplusplus
}
#endif

#endif
