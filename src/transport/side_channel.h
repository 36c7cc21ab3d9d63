#pragma once

#include <memory>

#include "transport/link.h"

namespace tutti::transport {

/// Whole records over a link that moves any number of bytes at a time. A call that gives false is repeated
/// later, with the same record.
class SideChannel {
 public:
  explicit SideChannel(std::unique_ptr<Link> link) : link_(std::move(link)) {}

  template <typename Record>
  bool send(Record record) {
    return move(&Link::write, &record, sizeof record, sent_);
  }

  template <typename Record>
  bool receive(Record& record) {
    return move(&Link::read, &record, sizeof record, received_);
  }

  int descriptor(Direction direction) const { return link_->descriptor(direction); }

 private:
  bool move(decltype(&Link::read) transfer, void* record, std::size_t size, std::size_t& done) {
    while (done < size) {
      const iovec rest{static_cast<std::byte*>(record) + done, size - done};
      const std::size_t moved = (*link_.*transfer)({&rest, 1});
      if (moved == 0) return false;
      done += moved;
    }
    done = 0;
    return true;
  }

  std::unique_ptr<Link> link_;
  std::size_t sent_ = 0;
  std::size_t received_ = 0;
};

}  // namespace tutti::transport
