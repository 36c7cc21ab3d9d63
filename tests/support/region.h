#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <tutti/compat/nccl.h>

namespace tutti::test {

/// `library` is device memory from ncclMemAlloc.
enum class Storage : std::uint8_t { pageable, device, virtual_device, managed, pinned, library };

/// Memory that buffers are cut from. Pageable memory ends at a page that cannot be touched. The other kinds
/// have a pinned image for the test to read and write, since a pageable copy may wait for the whole device.
class Region {
 public:
  /// CUDA's kinds come from the current context.
  Region(Storage storage, std::size_t bytes);

  /// At least what was asked for.
  std::size_t size() const { return size_; }

  /// What the library is given.
  std::byte* data() const { return data_.get(); }

  /// What the test reads and writes.
  std::byte* image() const { return image_.get(); }

  /// Queue a copy from the image to the data, and back. Pageable memory needs none.
  void upload(std::size_t offset, std::size_t bytes, cudaStream_t stream) const;
  void download(std::size_t offset, std::size_t bytes, cudaStream_t stream) const;

  /// Waits for `stream`, unless the memory is pageable.
  void await(cudaStream_t stream) const;

 private:
  std::size_t size_;
  std::shared_ptr<std::byte> data_;
  std::shared_ptr<std::byte> image_;
};

}  // namespace tutti::test
