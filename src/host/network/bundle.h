#pragma once

#include <exception>
#include <map>
#include <utility>

#include "mesh/connection.h"

namespace tutti::host {

/// All the messages of a Convoy over one connection in one direction, back to back in memory, so that one
/// system call moves many. The link carries the same bytes in the same order as without it, and nothing is
/// read beyond them.
class Bundle {
 public:
  Bundle(transport::Connection& connection, transport::Direction direction)
      : connection_(connection), direction_(direction) {}

  /// Makes room for one call's messages, after those of the calls before it, and returns their offset.
  std::size_t book(std::size_t bytes) { return std::exchange(size_, size_ + bytes); }
  std::size_t size() const { return size_; }
  /// `memory` holds size() bytes.
  void work_in(std::byte* memory) { memory_ = memory; }

  /// As Connection::move, for the bytes at `offset`, which it moves on. They wait for all those before them.
  std::size_t move(std::size_t& offset, std::span<const iovec> pieces, Progress& progress);

  /// As Connection::is_safely_sent, for the bytes before `offset`.
  bool is_safely_sent(std::size_t offset, Progress& progress);

  /// Ends a pass over the calls: sends what they have written, and lets the next pass read again.
  void end_pass(Progress& progress);

 private:
  /// Tries once to bring the link up to `end`.
  void cross(std::size_t end, Progress& progress);
  /// For a call that needs more than has crossed.
  void hold_up(Progress& progress) const;

  transport::Connection& connection_;
  transport::Direction direction_;
  std::byte* memory_ = nullptr;
  std::size_t size_ = 0;
  /// How far the calls have come, and how far the link.
  std::size_t handled_ = 0;
  std::size_t crossed_ = 0;

  /// Of the latest try. A failure waits for the call that needs the bytes.
  Progress attempt_;
  std::exception_ptr failure_;
  bool has_read_in_pass_ = false;
};

using Bundles = std::map<std::pair<transport::Connection*, transport::Direction>, Bundle>;

}  // namespace tutti::host
