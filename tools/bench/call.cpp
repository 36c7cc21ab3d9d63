#include "bench/call.h"

#include <algorithm>
#include <bit>

namespace tutti::bench {

Call::Call(const Library& library, const Case& row, const Rank& rank, bool in_place, int unaligned_elements)
    : library_(library),
      rank_(rank),
      row_(row),
      layout_(layout_of(row, rank.number)),
      type_(static_cast<ncclDataType_t>(row.type)),
      stream_(rank.device->stream()),
      input_(rank.send + unaligned_elements * size_of(row.type)),
      output_(rank.receive + unaligned_elements * size_of(row.type)) {
  if (in_place) {
    input_ = output_ + layout_.in_place_input_offset * size_of(row.type);
    output_ += layout_.in_place_output_offset * size_of(row.type);
  }
  if (row.benchmark == Benchmark::alltoallv) {
    sent_ = shares_sent(row, rank.number);
    received_ = shares_received(row, rank.number);
  }
}

int Call::steps() const {
  if (row_.benchmark != Benchmark::hypercube) return 1;
  return std::max(1, std::countr_zero(static_cast<unsigned>(row_.ranks)));
}

void Call::issue(int step, std::size_t shift) const {
  const Library& nccl = library_;
  const std::byte* const input = input_ + shift;
  std::byte* const output = output_ + shift;
  const std::size_t count = row_.count;
  const auto op = static_cast<ncclRedOp_t>(row_.op.value_or(ReduceOp::sum));
  const int root = row_.root.value_or(0);
  ncclComm_t comm = rank_.comm;

  switch (row_.benchmark) {
    case Benchmark::all_reduce:
      return nccl.check(nccl.ncclAllReduce(input, output, count, type_, op, comm, stream_), "ncclAllReduce");
    case Benchmark::all_gather:
      return nccl.check(nccl.ncclAllGather(input, output, count, type_, comm, stream_), "ncclAllGather");
    case Benchmark::reduce_scatter:
      return nccl.check(nccl.ncclReduceScatter(input, output, count, type_, op, comm, stream_),
                        "ncclReduceScatter");
    case Benchmark::broadcast:
      return nccl.check(nccl.ncclBroadcast(input, output, count, type_, root, comm, stream_),
                        "ncclBroadcast");
    case Benchmark::reduce:
      return nccl.check(nccl.ncclReduce(input, output, count, type_, op, root, comm, stream_), "ncclReduce");
    case Benchmark::alltoall:
      if (nccl.ncclAlltoAll == nullptr) break;
      return nccl.check(nccl.ncclAlltoAll(input, output, count, type_, comm, stream_), "ncclAlltoAll");
    case Benchmark::alltoallv:
      if (nccl.ncclAlltoAllv == nullptr) break;
      return nccl.check(
          nccl.ncclAlltoAllv(input, sent_.counts.data(), sent_.offsets.data(), output,
                             received_.counts.data(), received_.offsets.data(), type_, comm, stream_),
          "ncclAlltoAllv");
    case Benchmark::gather:
      if (nccl.ncclGather == nullptr) break;
      return nccl.check(nccl.ncclGather(input, output, count, type_, root, comm, stream_), "ncclGather");
    case Benchmark::scatter:
      if (nccl.ncclScatter == nullptr) break;
      return nccl.check(nccl.ncclScatter(input, output, count, type_, root, comm, stream_), "ncclScatter");
    case Benchmark::sendrecv:
    case Benchmark::hypercube:
      break;
  }
  issue_as_group(step, input, output);
}

void Call::issue_as_group(int step, const std::byte* input, std::byte* output) const {
  library_.check(library_.ncclGroupStart(), "ncclGroupStart");
  if (row_.benchmark == Benchmark::sendrecv) {
    send(input, row_.count, (rank_.number + 1) % row_.ranks);
    receive(output, row_.count, (rank_.number + row_.ranks - 1) % row_.ranks);
  } else if (row_.benchmark == Benchmark::hypercube) {
    exchange_in_hypercube(step, input, output);
  } else {
    exchange_blocks(input, output);
  }
  library_.check(library_.ncclGroupEnd(), "ncclGroupEnd");
}

void Call::exchange_blocks(const std::byte* input, std::byte* output) const {
  const std::size_t element = size_of(row_.type);
  const bool is_root = row_.root == rank_.number;
  for (int peer = 0; peer < row_.ranks; ++peer) {
    const std::size_t block = peer * row_.count * element;
    if (row_.benchmark == Benchmark::alltoallv) {
      send(input + sent_.offsets[peer] * element, sent_.counts[peer], peer);
      receive(output + received_.offsets[peer] * element, received_.counts[peer], peer);
    } else if (row_.benchmark == Benchmark::gather) {
      if (peer == row_.root) send(input, row_.count, peer);
      if (is_root) receive(output + block, row_.count, peer);
    } else if (row_.benchmark == Benchmark::scatter) {
      if (is_root) send(input + block, row_.count, peer);
      if (peer == row_.root) receive(output, row_.count, peer);
    } else {
      send(input + block, row_.count, peer);
      receive(output + block, row_.count, peer);
    }
  }
}

/// An all-gather: each step swaps all blocks held so far with the rank whose number differs in that bit.
void Call::exchange_in_hypercube(int step, const std::byte* input, std::byte* output) const {
  const int held = 1 << step;
  const auto blocks_of = [&](int rank) { return output + (rank & -held) * row_.count * size_of(row_.type); };
  if (step == 0 && input != blocks_of(rank_.number)) {
    send(input, row_.count, rank_.number);
    receive(blocks_of(rank_.number), row_.count, rank_.number);
  }
  const int peer = rank_.number ^ held;
  if (peer >= row_.ranks) return;
  send(step == 0 ? input : blocks_of(rank_.number), held * row_.count, peer);
  receive(blocks_of(peer), held * row_.count, peer);
}

void Call::send(const std::byte* from, std::size_t count, int peer) const {
  library_.check(library_.ncclSend(from, count, type_, peer, rank_.comm, stream_), "ncclSend");
}

void Call::receive(std::byte* to, std::size_t count, int peer) const {
  library_.check(library_.ncclRecv(to, count, type_, peer, rank_.comm, stream_), "ncclRecv");
}

void await_calls(const Library& library, const Rank& rank) {
  if (rank.gpu == nullptr) return;  // A call on host memory has returned its own error.
  rank.gpu->wait();
  ncclResult_t state = ncclSuccess;
  library.check(library.ncclCommGetAsyncError(rank.comm, &state), "ncclCommGetAsyncError");
  library.check(state, "a queued call");
}

}  // namespace tutti::bench
