#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sys/socket.h>

#include "base/error.h"

namespace tutti::net {

/// Where a stream socket listens. It has no padding, so it can travel as it is.
struct Address {
  enum class Family : std::uint16_t { none, ipv4, ipv6, local };

  Family family = Family::none;
  std::uint16_t port = 0;
  /// The interface of a link-local IPv6 address, by its number on this host.
  std::uint32_t scope = 0;
  /// For `local`, these name an abstract Unix socket.
  std::array<std::uint8_t, 16> bytes{};

  /// Of family `none` unless `native` is IPv4 or IPv6.
  static Address from(const sockaddr& native);
  /// Returns the length.
  socklen_t to_native(sockaddr_storage& native) const;

  bool is_loopback() const;
  bool is_link_local() const;
  /// Whether the two are of one family, and agree in their first `bits`.
  bool shares_prefix(const Address& other, int bits) const;

  /// Like 192.0.2.1:4000 or [fe80::1%eth0]:4000. Port 0 is left out.
  std::string describe() const;

  bool operator==(const Address&) const = default;
};

/// The name service knows no such host, or not yet.
class UnknownHost : public Error {
 public:
  explicit UnknownHost(const Error& error) : Error(error) {}
};

/// All that `HOST:PORT` or `[IPV6]:PORT` stands for, best first. It may wait for the name service. Errors
/// name the `source` of the words, such as a variable.
std::vector<Address> resolve(std::string_view host_and_port, std::string_view source);

/// In the form that resolve() takes.
std::string join_address(std::string_view host, std::int64_t port);

}  // namespace tutti::net
