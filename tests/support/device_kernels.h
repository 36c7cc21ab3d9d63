#pragma once

#include <cstdint>

#include <tutti/device_window.h>

namespace tutti::test {

/// The parameter of the kernel `pass_round`. In each round, every block puts a letter in the next rank's
/// window with a signal, checks the one that it gets, and after a barrier reads all ranks' letters where they
/// are.
struct RoundParameters {
  /// A block's room in the window, which starts with the letter that it gets.
  static constexpr std::size_t room = 4096;

  tuttiDeviceWindow_t window;
  int rounds;
  /// Of each letter, at most half of the room.
  std::size_t bytes;
  /// For each block, in pinned memory: the rounds that it has finished, and those with a wrong byte.
  std::uint64_t* finished;
  std::uint64_t* wrong;
};

}  // namespace tutti::test
