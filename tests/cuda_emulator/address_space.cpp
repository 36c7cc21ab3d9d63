#include "address_space.h"

namespace tutti::emulator {

bool AddressSpace::add(const Region& region, std::shared_ptr<void> resources) {
  const std::lock_guard lock(mutex_);
  if (last_overlap(region.address, region.bytes) != nullptr) return false;
  entries_.emplace(region.address, Entry{region, std::move(resources)}).first->second.region.id = ++last_id_;
  return true;
}

void AddressSpace::remove(CUdeviceptr address) {
  const std::lock_guard lock(mutex_);
  require(entries_.erase(address) == 1);
}

void AddressSpace::remove_all_of(const Context& context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.region.context == &context; });
}

std::optional<Region> AddressSpace::find(CUdeviceptr address) {
  const std::shared_lock lock(mutex_);
  const Region* region = last_overlap(address, 1);
  return region == nullptr ? std::nullopt : std::optional(*region);
}

std::shared_ptr<void> AddressSpace::resources_at(CUdeviceptr address) {
  const std::shared_lock lock(mutex_);
  const auto found = entries_.find(address);
  require(found != entries_.end());
  return found->second.resources;
}

bool AddressSpace::overlaps(CUdeviceptr address, std::size_t bytes) {
  const std::shared_lock lock(mutex_);
  return last_overlap(address, bytes) != nullptr;
}

std::optional<Region> AddressSpace::find_range(CUdeviceptr address, std::size_t bytes) {
  const std::optional<Region> first = find(address);
  if (!first) return std::nullopt;
  for (CUdeviceptr end = first->address + first->bytes; end - address < bytes;) {
    const std::optional<Region> next = find(end);
    require(first->kind == Region::Kind::virtual_memory && next && next->kind == first->kind);
    end += next->bytes;
  }
  return first;
}

const Region* AddressSpace::last_overlap(CUdeviceptr address, std::size_t bytes) const {
  const auto after = entries_.lower_bound(address + bytes);
  if (after == entries_.begin()) return nullptr;
  const Region& region = std::prev(after)->second.region;
  return region.address + region.bytes > address ? &region : nullptr;
}

}  // namespace tutti::emulator
