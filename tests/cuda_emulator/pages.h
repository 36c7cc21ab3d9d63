#pragma once

#include <cstddef>

#include "base/descriptor.h"
#include "device.h"

namespace tutti::emulator {

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

inline std::byte* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);
}

/// A range of addresses that fault until something is mapped there.
class Reservation {
 public:
  explicit Reservation(std::size_t bytes);
  Reservation(const Reservation&) = delete;
  ~Reservation();

  CUdeviceptr address() const { return address_; }

 private:
  std::size_t bytes_;
  CUdeviceptr address_;
};

/// Memory that other processes can map too. It counts against its device while it lives.
class Backing {
 public:
  /// `device` is null for host memory.
  Backing(Device* device, std::size_t bytes);
  /// Another process's, on which it counts.
  Backing(Device& device, Descriptor file);
  Backing(const Backing&) = delete;
  ~Backing();

  int descriptor() const { return file_.get(); }
  std::size_t bytes() const { return bytes_; }
  Device* device() const { return device_; }

 private:
  Device* device_;
  std::size_t bytes_;
  Descriptor file_;
  bool is_charged_ = false;
};

/// The bytes of a backing, between two pages that fault. They end as near to the second as their alignment
/// allows.
class GuardedView {
 public:
  GuardedView(int descriptor, std::size_t bytes);

  CUdeviceptr address() const { return address_; }

 private:
  Reservation reservation_;
  CUdeviceptr address_;
};

/// Replaces whatever is mapped in the range. A `descriptor` of -1 leaves it reserved and empty.
void map_over(CUdeviceptr address, std::size_t bytes, int descriptor, int protection);

}  // namespace tutti::emulator
