#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "net_plugin/plugin.h"
#include "transport/cursor.h"

namespace tutti::net_plugin {

/// One of a plugin's connections, which go one way, with a registered slot for each message under way.
/// Messages are counted from 0, and take the slots in turn.
class Lane {
 public:
  static constexpr std::uint64_t slots = abi::most_requests;

  Lane(Plugin& plugin, transport::Direction direction) : plugin_(plugin), direction_(direction) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { close(); }

  bool is_open() const { return connection_ != nullptr; }

  /// Takes over `connection`, unless it is null.
  void open(void* connection, std::size_t slot_bytes) {
    if (connection == nullptr) return;
    connection_ = connection;
    slot_bytes_ = slot_bytes;
    // Whole pages, since a plugin may keep registered ones from forked children.
    const std::size_t bytes = round_up(slots * slot_bytes, page_alignment);
    memory_.reset(static_cast<std::byte*>(std::aligned_alloc(page_alignment, bytes)));
    if (!memory_) throw_errno("allocate memory for a network plugin");
    registration_ = plugin_.register_memory(connection_, {memory_.get(), bytes});
  }

  void close() {
    if (registration_) plugin_.deregister_memory(connection_, *std::exchange(registration_, std::nullopt));
    if (is_open()) plugin_.close(direction_, std::exchange(connection_, nullptr));
  }

  /// The messages that are known to be sent, and those of them that the plugin has finished with.
  std::uint64_t due() const { return due_; }
  std::uint64_t completed() const { return completed_; }
  bool is_idle() const { return completed_ == due_; }

  /// Kept, not thrown, since what came before it must still be read.
  const std::optional<Error>& failure() const { return failure_; }

  /// Posts what is due and has a slot, and collects what has completed.
  void advance() {
    if (failure_) return;
    try {
      for (std::uint64_t before = completed_;; before = completed_) {
        while (posted_ < std::min(due_, released() + slots) && post()) ++posted_;
        while (completed_ < posted_ && collect()) ++completed_;
        if (completed_ == before) return;
      }
    } catch (const Error& error) {
      failure_ = error;
    }
  }

  // ---- Sending ----

  /// Returns how many bytes there was room for.
  std::size_t fill(transport::Cursor& cursor) {
    const std::size_t before = cursor.left();
    for (; cursor.left() > 0 && due_ < completed_ + slots; ++due_) {
      const std::size_t bytes = sizes_[due_ % slots] = std::min(cursor.left(), slot_bytes_);
      cursor.gather(slot(due_), bytes);
    }
    return before - cursor.left();
  }

  // ---- Receiving ----

  void expect_messages(std::uint64_t count) { due_ = std::max(due_, count); }

  /// These bytes come after all that have been read. No receive is posted that they could leave unmatched,
  /// since a plugin takes the closing of a connection with one for an abort.
  void expect_bytes(std::size_t bytes) {
    for (std::uint64_t message = read_; message < completed_; ++message)
      bytes -= std::min(bytes, sizes_[message % slots] - (message == read_ ? offset_ : 0));
    expect_messages(completed_ + divide_up(bytes, slot_bytes_));
  }

  /// Returns how many bytes had come.
  std::size_t drain(transport::Cursor& cursor) {
    const std::size_t before = cursor.left();
    while (cursor.left() > 0 && read_ < completed_) {
      const std::size_t bytes = std::min(cursor.left(), sizes_[read_ % slots] - offset_);
      cursor.scatter(slot(read_) + offset_, bytes);
      offset_ = (offset_ + bytes) % sizes_[read_ % slots];
      if (offset_ == 0) ++read_;
    }
    return before - cursor.left();
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  bool sends() const { return direction_ == transport::Direction::out; }
  std::uint64_t released() const { return sends() ? completed_ : read_; }
  std::byte* slot(std::uint64_t message) const { return memory_.get() + message % slots * slot_bytes_; }

  bool post() {
    void*& request = requests_[posted_ % slots];
    request = sends() ? plugin_.send(connection_, {slot(posted_), sizes_[posted_ % slots]}, *registration_)
                      : plugin_.receive(connection_, {slot(posted_), slot_bytes_}, *registration_);
    return request != nullptr;
  }

  bool collect() {
    const std::optional<int> bytes = plugin_.test(requests_[completed_ % slots]);
    if (!bytes || sends()) return bytes.has_value();
    if (*bytes <= 0 || static_cast<std::size_t>(*bytes) > slot_bytes_) {
      throw Error(ErrorKind::remote,
                  text("the network plugin {} reports a message of {} bytes, where 1 to {} "
                       "were sent",
                       plugin_.name(), *bytes, slot_bytes_));
    }
    sizes_[completed_ % slots] = *bytes;
    return true;
  }

  Plugin& plugin_;
  transport::Direction direction_;
  void* connection_ = nullptr;
  std::size_t slot_bytes_ = 0;
  std::unique_ptr<std::byte, Free> memory_;
  std::optional<void*> registration_;

  std::array<void*, slots> requests_{};
  std::array<std::size_t, slots> sizes_{};
  std::uint64_t due_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  /// The next byte to read.
  std::uint64_t read_ = 0;
  std::size_t offset_ = 0;
  std::optional<Error> failure_;
};

}  // namespace tutti::net_plugin
