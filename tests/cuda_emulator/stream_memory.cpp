// The operations on memory that a stream runs: copy, fill, and write or wait for a value.

#include <cstring>

#include "address_space.h"
#include "backoff.h"
#include "capture.h"
#include "pages.h"
#include "stream.h"

namespace tutti::emulator {
namespace {

/// Up to this size, a copy from pageable memory does not wait for the stream.
constexpr std::size_t largest_staged_copy = std::size_t{64} << 10;

std::shared_ptr<Stream> stream_for_work(CUstream handle) {
  current_context();
  return find_stream(handle);
}

void copy(Stream& stream, CUdeviceptr destination, CUdeviceptr source, std::size_t bytes) {
  require(destination != 0 && source != 0);
  const bool pageable_destination = !global<AddressSpace>().find_range(destination, bytes);
  const bool pageable_source = !global<AddressSpace>().find_range(source, bytes);
  Task task = [=](ThreadPool&) { std::memmove(pointer_to(destination), pointer_to(source), bytes); };
  if (!(pageable_destination || pageable_source) || capture::is_capturing(stream)) {
    return stream.submit(std::move(task));
  }

  // The driver is done with pageable memory when the call returns.
  Queue& queue = stream.ordered_queue();
  if (!pageable_destination && bytes <= largest_staged_copy) {
    queue.submit([destination, staged = std::vector(pointer_to(source), pointer_to(source) + bytes)](
                     ThreadPool&) { std::memcpy(pointer_to(destination), staged.data(), staged.size()); });
  } else {
    queue.submit(std::move(task));
    queue.drain();
  }
}

void require_word(CUdeviceptr address, std::size_t bytes) {
  const std::optional<Region> region = global<AddressSpace>().find_range(address, bytes);
  require(region && region->kind != Region::Kind::managed && address % bytes == 0);
}

template <typename Word>
void wait_for_value(Stream& stream, CUdeviceptr address, Word value, unsigned flags) {
  require(flags == CU_STREAM_WAIT_VALUE_GEQ || flags == CU_STREAM_WAIT_VALUE_EQ, CUDA_ERROR_NOT_SUPPORTED);
  require_word(address, sizeof value);
  const auto satisfies = [=](Word seen) {
    return flags == CU_STREAM_WAIT_VALUE_EQ ? seen == value : std::make_signed_t<Word>(seen - value) >= 0;
  };
  // In halves, since ThreadSanitizer pairs a load only with a store to the same address.
  const auto load = [halves = reinterpret_cast<const std::uint32_t*>(address)](int order) {
    Word seen = __atomic_load_n(halves, order);
    if constexpr (sizeof(Word) == 8) seen |= Word{__atomic_load_n(halves + 1, order)} << 32;
    return seen;
  };
  // Only the load that ends the wait acquires, so that the stream is ordered after no other store.
  stream.submit([=](ThreadPool&) {
    for (Backoff backoff; !satisfies(load(__ATOMIC_RELAXED)) || !satisfies(load(__ATOMIC_ACQUIRE));)
      backoff.pause();
  });
}

template <typename Word>
void write_value(Stream& stream, CUdeviceptr address, Word value, unsigned flags) {
  require(flags == CU_STREAM_WRITE_VALUE_DEFAULT, CUDA_ERROR_NOT_SUPPORTED);
  require_word(address, sizeof value);
  stream.submit(
      [=](ThreadPool&) { __atomic_store_n(reinterpret_cast<Word*>(address), value, __ATOMIC_RELEASE); });
}

void submit(Stream& stream, const CUstreamBatchMemOpParams& operation) {
  const auto& wait = operation.waitValue;
  const auto& write = operation.writeValue;
  switch (operation.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      return wait_for_value(stream, wait.address, wait.value, wait.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      return wait_for_value(stream, wait.address, wait.value64, wait.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return write_value(stream, write.address, write.value, write.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return write_value(stream, write.address, write.value64, write.flags);
    default:
      throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  }
}

}  // namespace
}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuMemcpyAsync(CUdeviceptr destination, CUdeviceptr source, std::size_t bytes, CUstream handle) {
  return driver_call([&] {
    const auto stream = stream_for_work(handle);
    if (bytes > 0) copy(*stream, destination, source, bytes);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr destination, unsigned char value, std::size_t bytes, CUstream handle) {
  return driver_call([&] {
    const auto stream = stream_for_work(handle);
    if (bytes == 0) return;
    require(global<AddressSpace>().find_range(destination, bytes).has_value());
    stream->submit([=](ThreadPool&) { std::memset(pointer_to(destination), value, bytes); });
  });
}

CUresult cuStreamBatchMemOp(CUstream handle, unsigned count, CUstreamBatchMemOpParams* operations,
                            unsigned flags) {
  return driver_call([&] {
    const auto stream = stream_for_work(handle);
    require(count > 0 && count < 256 && flags == 0);
    for (unsigned index = 0; index < count; ++index) submit(*stream, operations[index]);
  });
}

CUresult cuStreamWaitValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return driver_call([&] { wait_for_value(*stream_for_work(handle), address, value, flags); });
}

CUresult cuStreamWriteValue64(CUstream handle, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return driver_call([&] { write_value(*stream_for_work(handle), address, value, flags); });
}
