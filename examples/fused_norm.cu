// The step between two layers of a tensor-parallel transformer: all-reduce, add the residual, RMSNorm. It is
// done with a collective and a kernel, and then with one kernel that uses the device API.
//
//   fused_norm [RANKS]      Each rank is a thread, and the ranks go round the GPUs.

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <tutti/device.cuh>

namespace device = tutti::device;

constexpr int threads = 512;
constexpr int width = 8;
constexpr int hidden = threads * width;
constexpr int most_tokens = 256;

/// What one thread has of a token.
struct alignas(16) Piece {
  __nv_bfloat16 values[width];
};

struct Layer {
  int tokens;
  const Piece* residual;
  const Piece* weight;
  Piece* output;
};

__device__ float sum_over_block(float value) {
  __shared__ float of_warps[threads / 32];
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  float sum = 0;
  for (const float part : of_warps) sum += part;
  return sum;
}

__device__ void add_and_normalise(const Layer& layer, int index, Piece piece) {
  const Piece residual = layer.residual[index];
  const Piece weight = layer.weight[threadIdx.x];
  float values[width];
  float squares = 0;
  for (int at = 0; at < width; ++at) {
    values[at] = float(piece.values[at]) + float(residual.values[at]);
    squares += values[at] * values[at];
  }
  const float scale = rsqrtf(sum_over_block(squares) / hidden + 1e-6F);
  for (int at = 0; at < width; ++at) piece.values[at] = values[at] * scale * float(weight.values[at]);
  layer.output[index] = piece;
}

__global__ void norm_alone(Layer layer, const Piece* sums) {
  const int index = blockIdx.x * threads + threadIdx.x;
  add_and_normalise(layer, index, sums[index]);
}

/// It sums in fp32, in rank order, and rounds once, as ncclAllReduce does here.
__global__ void fused(Layer layer, const __grid_constant__ device::Window window) {
  // Every rank's input is ready.
  if (!device::barrier(window)) return;
  for (int token = blockIdx.x; token < layer.tokens; token += gridDim.x) {
    const int index = token * threads + threadIdx.x;
    float sums[width];
    Piece piece;
    for (int rank = 0; rank < window.ranks; ++rank) {
      piece = device::peer<const Piece>(window, rank)[index];
      for (int at = 0; at < width; ++at) sums[at] = (rank == 0 ? -0.F : sums[at]) + float(piece.values[at]);
    }
    for (int at = 0; at < width; ++at) piece.values[at] = sums[at];
    add_and_normalise(layer, index, piece);
  }
  // No rank still reads this one's input, so the next kernel may overwrite it.
  if (!device::barrier(window)) return;
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
  std::_Exit(1);
}

void check(ncclResult_t result) {
  if (result == ncclSuccess) return;
  std::fprintf(stderr, "%s\n", ncclGetLastError(nullptr));
  std::_Exit(1);
}

constexpr std::size_t buffer_bytes = sizeof(Piece) * threads * most_tokens;

Piece* random_buffer(unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<float> normal;
  std::vector<__nv_bfloat16> values(hidden * most_tokens);
  std::generate(values.begin(), values.end(), [&] { return normal(generator); });
  void* buffer = nullptr;
  check(ncclMemAlloc(&buffer, buffer_bytes));
  check(cudaMemcpy(buffer, values.data(), buffer_bytes, cudaMemcpyHostToDevice));
  return static_cast<Piece*>(buffer);
}

/// Microseconds for one `step`, replayed in a graph as an inference engine would. Ranks that share a GPU meet
/// around whatever may wait for all of its kernels.
template <typename Step>
float time_of(cudaStream_t stream, std::barrier<>& all, const Step& step) {
  constexpr int steps = 200;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int index = 0; index < steps; ++index) step();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph));
  check(cudaGraphUpload(replay, stream));
  check(cudaStreamSynchronize(stream));

  std::vector<float> times;
  for (int trial = 0; trial < 9; ++trial) {
    all.arrive_and_wait();
    const auto start = std::chrono::steady_clock::now();
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));
    times.push_back(
        std::chrono::duration<float, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  all.arrive_and_wait();
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] / steps;
}

void run_rank(int rank, int ranks, int gpus, ncclUniqueId id, std::barrier<>& all) {
  check(cudaSetDevice(rank % gpus));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  Piece* input = random_buffer(rank + 10);
  Piece* sums = random_buffer(0);
  Piece* outputs[] = {random_buffer(1), random_buffer(2)};
  const Piece* residual = random_buffer(3);
  const Piece* weight = random_buffer(4);

  ncclComm_t comm = nullptr;
  ncclWindow_t windows[2];
  device::Window window;
  check(ncclCommInitRank(&comm, ranks, id, rank));
  check(ncclCommWindowRegister(comm, input, buffer_bytes, &windows[0], NCCL_WIN_COLL_SYMMETRIC));
  check(ncclCommWindowRegister(comm, sums, buffer_bytes, &windows[1], NCCL_WIN_COLL_SYMMETRIC));
  check(tuttiWinGetDeviceWindow(comm, windows[0], &window));

  // Blocks that wait for each other must all be on their GPUs at once.
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, rank % gpus));
  const int most_blocks = std::clamp(multiprocessors / ((ranks + gpus - 1) / gpus), 1, TUTTI_DEVICE_SLOTS);

  for (const int tokens : {1, 8, 64, most_tokens}) {
    const float apart = time_of(stream, all, [&] {
      check(ncclAllReduce(input, sums, tokens * hidden, ncclBfloat16, ncclSum, comm, stream));
      norm_alone<<<tokens, threads, 0, stream>>>({tokens, residual, weight, outputs[0]}, sums);
    });
    const float together = time_of(stream, all, [&] {
      fused<<<std::min(tokens, most_blocks), threads, 0, stream>>>({tokens, residual, weight, outputs[1]},
                                                                   window);
    });
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(comm, &state));
    check(state);

    std::vector<char> results[2];
    for (const int way : {0, 1}) {
      results[way].resize(sizeof(Piece) * threads * tokens);
      check(cudaMemcpy(results[way].data(), outputs[way], results[way].size(), cudaMemcpyDeviceToHost));
    }
    if (results[0] != results[1]) {
      std::fprintf(stderr, "rank %d: the results for %d tokens differ\n", rank, tokens);
      std::_Exit(1);
    }
    if (rank == 0) {
      std::printf("%3d tokens: apart %5.2f us, fused %5.2f us (%.2fx), same bits\n", tokens, apart, together,
                  apart / together);
    }
  }
  all.arrive_and_wait();
  check(ncclCommDestroy(comm));
}

int main(int count, char** arguments) {
  const int ranks = count > 1 ? std::atoi(arguments[1]) : 2;
  if (ranks < 1 || ranks > 8) {
    std::fprintf(stderr, "usage: fused_norm [RANKS], with 1 to 8 ranks\n");
    return 2;
  }
  // Loading a kernel at its first launch could wait for a kernel that waits for it.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  ncclUniqueId id;
  check(ncclGetUniqueId(&id));
  std::barrier all(ranks);
  std::vector<std::jthread> workers;
  for (int rank = 0; rank < ranks; ++rank)
    workers.emplace_back(run_rank, rank, ranks, gpus, id, std::ref(all));
}
