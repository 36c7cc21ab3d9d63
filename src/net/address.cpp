#include "net/address.h"

#include <charconv>
#include <cstring>
#include <memory>

#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "base/text.h"

namespace tutti::net {
namespace {

template <typename Native>
socklen_t store(const Native& address, sockaddr_storage& native) {
  std::memcpy(&native, &address, sizeof address);
  return sizeof address;
}

}  // namespace

Address Address::from(const sockaddr& native) {
  Address address;
  if (native.sa_family == AF_INET) {
    const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(native);
    address = {Family::ipv4, ntohs(ipv4.sin_port)};
    std::memcpy(address.bytes.data(), &ipv4.sin_addr, sizeof ipv4.sin_addr);
  } else if (native.sa_family == AF_INET6) {
    const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(native);
    address = {Family::ipv6, ntohs(ipv6.sin6_port), ipv6.sin6_scope_id};
    std::memcpy(address.bytes.data(), &ipv6.sin6_addr, sizeof ipv6.sin6_addr);
  }
  return address;
}

socklen_t Address::to_native(sockaddr_storage& native) const {
  if (family == Family::ipv4) {
    sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&ipv4.sin_addr, bytes.data(), sizeof ipv4.sin_addr);
    return store(ipv4, native);
  }
  if (family == Family::ipv6) {
    sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_scope_id = scope};
    std::memcpy(&ipv6.sin6_addr, bytes.data(), sizeof ipv6.sin6_addr);
    return store(ipv6, native);
  }
  sockaddr_un local{.sun_family = AF_UNIX};
  const std::size_t length = describe().copy(&local.sun_path[1], sizeof local.sun_path - 1);
  store(local, native);
  return static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
}

bool Address::is_loopback() const {
  constexpr Address ipv6_loopback{Family::ipv6, 0, 0, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
  return shares_prefix({Family::ipv4, 0, 0, {127}}, 8) || shares_prefix(ipv6_loopback, 128);
}

bool Address::is_link_local() const {
  return shares_prefix({Family::ipv4, 0, 0, {169, 254}}, 16) ||
         shares_prefix({Family::ipv6, 0, 0, {0xfe, 0x80}}, 10);
}

bool Address::shares_prefix(const Address& other, int bits) const {
  for (std::size_t index = 0; index < bytes.size() && bits > 0; ++index, bits -= 8) {
    if ((bytes[index] ^ other.bytes[index]) >> std::max(8 - bits, 0) != 0) return false;
  }
  return family == other.family;
}

std::string Address::describe() const {
  if (family != Family::ipv4 && family != Family::ipv6) {
    std::string name = "tutti-";
    for (const std::uint8_t byte : bytes) name += text("{:02x}", byte);
    return name;
  }
  sockaddr_storage native{};
  const socklen_t length = to_native(native);
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(reinterpret_cast<sockaddr*>(&native), length, host.data(), host.size(), nullptr, 0,
              NI_NUMERICHOST);
  if (port == 0) return host.data();
  return family == Family::ipv6 ? text("[{}]:{}", host.data(), port) : text("{}:{}", host.data(), port);
}

std::vector<Address> resolve(std::string_view host_and_port, std::string_view source) {
  const auto refusal = [&](std::string_view problem) {
    return Error(ErrorKind::invalid_argument, text("{} is \"{:.120}\"; {}", source, host_and_port, problem));
  };
  const std::size_t colon = host_and_port.rfind(':');
  std::string_view host = host_and_port.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    throw refusal("it must be HOST:PORT or [IPV6]:PORT");
  }
  std::uint16_t port = 0;
  const char* end = host_and_port.data() + host_and_port.size();
  if (std::from_chars(host_and_port.data() + colon + 1, end, port).ptr != end || port == 0) {
    throw refusal("its port must be from 1 to 65535");
  }

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int problem = getaddrinfo(std::string(host).c_str(), nullptr, &hints, &found); problem != 0) {
    throw UnknownHost(refusal(text("its host has no address: {}", gai_strerror(problem))));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<Address> addresses;
  for (; found != nullptr; found = found->ai_next) {
    addresses.push_back(Address::from(*found->ai_addr));
    addresses.back().port = port;
  }
  return addresses;
}

std::string join_address(std::string_view host, std::int64_t port) {
  const bool is_bare_ipv6 = host.find(':') != std::string_view::npos && !host.starts_with('[');
  return is_bare_ipv6 ? text("[{}]:{}", host, port) : text("{}:{}", host, port);
}

}  // namespace tutti::net
