#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "verbs/endpoint.h"

namespace tutti::verbs {

/// What each end of a link first tells the other. It travels as it lies in memory.
struct Greeting {
  /// "TuttiRC2". The digit changes with the protocol.
  static constexpr std::uint64_t current_protocol = 0x3243'5269'7474'7554;
  /// Queue pairs and packets have 24-bit numbers.
  static constexpr std::uint32_t number_limit = 1U << 24;

  std::uint64_t protocol = current_protocol;
  std::uint64_t ring_address = 0;
  std::uint32_t ring_bytes = 0;
  std::uint32_t ring_key = 0;
  std::uint32_t queue_pair = 0;
  std::uint32_t first_packet = 0;
  Endpoint endpoint;
  std::uint32_t unused = 0;
};
static_assert(std::has_unique_object_representations_v<Greeting>,
              "padding would carry our memory to the peer");
static_assert(std::endian::native == std::endian::little);

/// Throws unless `greeting` is well formed, and from a port that `local` can talk to.
void check_greeting(const Greeting& greeting, const Endpoint& local);

}  // namespace tutti::verbs
