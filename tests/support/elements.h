#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "support/crew.h"
#include "support/region.h"

namespace tutti::test {

/// Elements in the crew's kind of memory, for a crew of one rank. Making and destroying it are collective.
template <typename T>
class Elements {
 public:
  Elements(Crew& crew, std::size_t capacity)
      : crew_(crew),
        stream_(crew.ranks().front().stream.get()),
        region_(std::in_place, crew.plain_storage(), capacity * sizeof(T)) {
    crew.barrier_for_gpus();
  }
  Elements(const Elements&) = delete;
  ~Elements() {
    crew_.barrier_for_gpus();
    region_.reset();
    crew_.barrier_for_gpus();
  }

  T* data() const { return reinterpret_cast<T*>(region_->data()); }

  /// These two wait for the rank's stream.
  T* set(const std::vector<T>& values) const {
    if (!values.empty()) std::memcpy(region_->image(), values.data(), values.size() * sizeof(T));
    region_->upload(0, values.size() * sizeof(T), stream_);
    region_->await(stream_);
    return data();
  }
  std::vector<T> get(std::size_t count) const {
    region_->download(0, count * sizeof(T), stream_);
    region_->await(stream_);
    const auto* image = reinterpret_cast<const T*>(region_->image());
    return {image, image + count};
  }

 private:
  Crew& crew_;
  cudaStream_t stream_;
  std::optional<Region> region_;
};

}  // namespace tutti::test
