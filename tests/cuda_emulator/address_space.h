#pragma once

#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>

#include "context.h"

namespace tutti::emulator {

struct Region {
  enum class Kind { device, managed, pinned, registered, imported, virtual_memory };

  Kind kind;
  CUdeviceptr address;
  std::size_t bytes;
  Device* device;
  /// Null for virtual memory, which belongs to no context.
  Context* context = nullptr;
  /// The file behind memory that the driver allocated.
  int descriptor = -1;
  /// Never used again. AddressSpace::add() gives it.
  unsigned long long id = 0;

  bool on_host() const { return kind == Kind::pinned || kind == Kind::registered; }
};

/// All the memory that the driver knows in this process.
class AddressSpace {
 public:
  /// `resources` are released with the region. False if it overlaps another.
  bool add(const Region& region, std::shared_ptr<void> resources);
  /// The region that starts at `address` must exist.
  void remove(CUdeviceptr address);
  void remove_all_of(const Context& context);

  /// The region that holds `address`.
  std::optional<Region> find(CUdeviceptr address);
  /// What was given with the region that starts at `address`.
  std::shared_ptr<void> resources_at(CUdeviceptr address);
  bool overlaps(CUdeviceptr address, std::size_t bytes);
  /// Like find, but refuses a range that runs out of its region. Adjacent virtual mappings count as one.
  std::optional<Region> find_range(CUdeviceptr address, std::size_t bytes);

 private:
  struct Entry {
    Region region;
    std::shared_ptr<void> resources;
  };

  const Region* last_overlap(CUdeviceptr address, std::size_t bytes) const;

  std::shared_mutex mutex_;
  std::map<CUdeviceptr, Entry> entries_;
  unsigned long long last_id_ = 0;
};

}  // namespace tutti::emulator
