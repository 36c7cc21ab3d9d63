#include "topology/interfaces.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <memory>
#include <set>

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/split.h"
#include "base/text.h"

namespace tutti::topology {
namespace {

using Family = net::Address::Family;
using Test = std::function<bool(const Interface&)>;

/// sysfs may show another network namespace than ours, so this asks the driver.
std::uint32_t megabits_of(const std::string& name) {
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ethtool_cmd link{.cmd = ETHTOOL_GSET};
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&link);
  if (ioctl(probe.get(), SIOCETHTOOL, &request) != 0) return 0;
  const std::uint32_t speed = ethtool_cmd_speed(&link);
  return speed == static_cast<std::uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

/// A list of beginnings of names. After `=` they are whole names, and `^` takes all but those.
Test named(std::string_view list) {
  const bool excludes = list.starts_with('^');
  list.remove_prefix(excludes ? 1 : 0);
  const bool exact = list.starts_with('=');
  list.remove_prefix(exact ? 1 : 0);
  return [=, words = split(list, ", ")](const Interface& interface) {
    for (const std::string_view word : words) {
      if (exact ? interface.name == word : interface.name.starts_with(word)) return !excludes;
    }
    return excludes;
  };
}

bool holds(const Endpoint& endpoint, const net::Address& address) {
  return endpoint.address.shares_prefix(address, static_cast<int>(endpoint.prefix_bits));
}

bool has_bytes(std::span<const Endpoint> endpoints, const net::Address& address) {
  return std::any_of(endpoints.begin(), endpoints.end(),
                     [&](const Endpoint& each) { return each.address.shares_prefix(address, 128); });
}

std::vector<Interface> best_addresses(std::span<const Interface> all, const Test& test,
                                      std::string_view family) {
  std::vector<Interface> chosen;
  std::copy_if(all.begin(), all.end(), std::back_inserter(chosen), [&](const Interface& interface) {
    const bool is_ipv4 = interface.endpoint.address.family == Family::ipv4;
    return test(interface) && family != (is_ipv4 ? "AF_INET6" : "AF_INET");
  });
  const auto order = [](const Interface& interface) {
    return std::pair(interface.endpoint.address.is_link_local(), interface.endpoint.address.family);
  };
  std::stable_sort(chosen.begin(), chosen.end(),
                   [&](const Interface& left, const Interface& right) { return order(left) < order(right); });
  std::set<std::pair<std::uint32_t, Family>> seen;
  std::erase_if(chosen, [&](const Interface& interface) {
    return !seen.emplace(interface.endpoint.interface, interface.endpoint.address.family).second;
  });
  chosen.resize(std::min(chosen.size(), most_endpoints));
  return chosen;
}

[[noreturn]] void refuse(std::span<const Interface> all, const Settings::Sockets& settings) {
  std::string present;
  for (const Interface& interface : all) {
    present +=
        text("{}{} ({})", present.empty() ? "" : ", ", interface.name, interface.endpoint.address.describe());
  }
  throw Error(ErrorKind::invalid_usage,
              text("no network interface matches NCCL_SOCKET_IFNAME=\"{}\"{}{}; those that are up: {}",
                   settings.interfaces, settings.family.empty() ? "" : " and NCCL_SOCKET_FAMILY=",
                   settings.family, present.empty() ? "none" : present));
}

}  // namespace

std::vector<Interface> list_interfaces() {
  ifaddrs* entry = nullptr;
  if (getifaddrs(&entry) != 0) throw_errno("list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(entry, freeifaddrs);
  std::vector<Interface> all;
  for (; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr || (entry->ifa_flags & IFF_RUNNING) == 0)
      continue;
    Endpoint endpoint{net::Address::from(*entry->ifa_addr)};
    if (endpoint.address.family == Family::none) continue;
    for (const std::uint8_t byte : net::Address::from(*entry->ifa_netmask).bytes) {
      endpoint.prefix_bits += std::popcount(byte);
    }
    endpoint.interface = if_nametoindex(entry->ifa_name);
    endpoint.megabits = megabits_of(entry->ifa_name);
    all.push_back({entry->ifa_name, endpoint});
  }
  return all;
}

std::vector<Interface> choose_interfaces(std::span<const Interface> all, const Settings::Sockets& settings,
                                         std::span<const net::Address> meeting) {
  // A host's own name often stands for a loopback address, which no other host can use.
  const Test near_meeting = [meeting](const Interface& interface) {
    return std::any_of(meeting.begin(), meeting.end(), [&](const net::Address& address) {
      return !address.is_loopback() && holds(interface.endpoint, address);
    });
  };
  const std::vector<Test> tests = settings.interfaces.empty()
                                      ? std::vector{named("ib"),     near_meeting, named("^docker,lo,virbr"),
                                                    named("docker"), named("lo"),  named("virbr")}
                                      : std::vector{named(settings.interfaces)};
  for (const Test& test : tests) {
    if (auto chosen = best_addresses(all, test, settings.family); !chosen.empty()) return chosen;
  }
  refuse(all, settings);
}

void listen_as(std::string_view name, std::vector<net::Address> addresses, const Settings::Sockets& settings,
               net::Listener& listener, std::string_view remedy) {
  // Debian gives a host's own name a loopback address, while the others know the host by an interface.
  const bool means_loopback =
      name.starts_with("localhost") || name.starts_with("127.") || name.starts_with('[');
  if (!means_loopback && addresses.front().is_loopback()) {
    for (Interface& own : choose_interfaces(list_interfaces(), settings)) {
      own.endpoint.address.port = addresses.front().port;
      addresses.push_back(own.endpoint.address);
    }
  }
  // A name may stand for addresses that this host lacks, such as IPv6 ones, or for the same one twice.
  std::string problem;
  bool listens = false;
  for (const net::Address& address : addresses) {
    try {
      listener.listen(address);
      listens = true;
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  if (!listens) throw Error(ErrorKind::system, text("{}; {}", problem, remedy));
}

std::vector<Rail> rails_between(std::span<const Endpoint> first, std::span<const Endpoint> second) {
  std::vector<Rail> direct;
  std::vector<Rail> routed;
  std::vector<Rail> last_resorts;
  int equal = 0;
  for (std::size_t here = 0; here < first.size(); ++here) {
    for (std::size_t there = 0; there < second.size(); ++there) {
      const net::Address& ours = first[here].address;
      const net::Address& theirs = second[there].address;
      if (ours.family != theirs.family) continue;
      const bool in_use = std::any_of(direct.begin(), direct.end(), [&](const Rail& rail) {
        return first[rail.first].interface == first[here].interface ||
               second[rail.second].interface == second[there].interface;
      });
      if (ours.is_link_local() || theirs.is_link_local()) {
        // All links have this subnet, so it shows nothing about the wiring.
        last_resorts.push_back({here, there, false});
      } else if (has_bytes(first, theirs) || has_bytes(second, ours)) {
        // That is a bridge that each host has for itself, or else the hosts are one.
        if (ours.bytes == theirs.bytes)
          last_resorts.insert(last_resorts.begin() + equal++, {here, there, false});
      } else if (holds(first[here], theirs) && !in_use) {
        direct.push_back({here, there, true});
      } else {
        routed.push_back({here, there, false});
      }
    }
  }
  if (direct.empty()) {
    routed.insert(routed.end(), last_resorts.begin(), last_resorts.end());
    routed.resize(std::min<std::size_t>(routed.size(), 1));
    return routed;
  }
  const auto speed = [&](const Rail& rail) {
    return std::min(first[rail.first].megabits, second[rail.second].megabits);
  };
  std::uint32_t fastest = 0;
  for (const Rail& rail : direct) fastest = std::max(fastest, speed(rail));
  std::erase_if(direct, [&](const Rail& rail) { return speed(rail) < fastest; });
  return direct;
}

net::Address as_seen_from(const Endpoint& own, net::Address theirs) {
  if (theirs.scope != 0) theirs.scope = own.interface;
  return theirs;
}

}  // namespace tutti::topology
