#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include <poll.h>

#include "base/descriptor.h"

namespace tutti::bootstrap {

/// A Unix socket that carries whole messages and never blocks. Its name is abstract, so it leaves no file
/// behind.
class LocalSocket {
 public:
  static LocalSocket listen(std::string_view name);

  /// Empty if nobody is listening, or the listener is busy.
  static std::optional<LocalSocket> connect(std::string_view name);

  /// Empty if nobody is waiting.
  std::optional<LocalSocket> accept() const;

  /// Passes a copy of `attached` along, unless it is -1. If the other end has closed, the next receive() says
  /// so.
  void send(std::span<const std::byte> message, int attached = -1) const;

  /// The same, but false if the other end has no room.
  bool try_send(std::span<const std::byte> message, int attached = -1) const;

  pollfd interest() const { return {descriptor_.get(), POLLIN, 0}; }

  enum class Received { nothing_yet, message, closed };

  /// A message of any size but that of `message` counts as closing. A descriptor is accepted only into
  /// `attached`.
  Received receive(std::span<std::byte> message, Descriptor* attached = nullptr) const;

 private:
  explicit LocalSocket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  Descriptor descriptor_;
};

}  // namespace tutti::bootstrap
