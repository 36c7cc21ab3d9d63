#include <algorithm>
#include <cstring>

#include <dlfcn.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/text.h"
#include "doctor/sources.h"
#include "result/phrases.h"
#include "topology/interfaces.h"

namespace tutti::doctor {
namespace {

/// What `ethtool -S` shows, which anyone may ask for.
void add_driver_counters(const std::string& interface, Counters& counters) {
  const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto ask = [&](void* question) {
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = static_cast<char*>(question);
    return ioctl(handle.get(), SIOCETHTOOL, &request) == 0;
  };
  ethtool_drvinfo driver{.cmd = ETHTOOL_GDRVINFO};
  if (!ask(&driver) || driver.n_stats == 0) return;
  // The kernel writes as many as there are by then, and their number grows if queues are added.
  const std::size_t room = 4 * std::size_t{driver.n_stats} + 4096;
  std::vector<std::uint64_t> name_space(2 + room * ETH_GSTRING_LEN / sizeof(std::uint64_t));
  std::vector<std::uint64_t> value_space(1 + room);
  auto* names = reinterpret_cast<ethtool_gstrings*>(name_space.data());
  auto* values = reinterpret_cast<ethtool_stats*>(value_space.data());
  names->cmd = ETHTOOL_GSTRINGS;
  names->string_set = ETH_SS_STATS;
  values->cmd = ETHTOOL_GSTATS;
  if (!ask(names) || !ask(values) || names->len != values->n_stats) return;
  for (std::size_t index = 0; index < names->len; ++index) {
    const char* start = reinterpret_cast<const char*>(names->data) + index * ETH_GSTRING_LEN;
    const std::string name(start, strnlen(start, ETH_GSTRING_LEN));
    const std::uint64_t value = values->data[index];
    counters[interface][name] = {value,
                                 {"ethtool -S " + interface, std::nullopt, text("{}: {}", name, value)}};
  }
}

void add_verbs_access(Node& node) {
  if (node.ports.empty()) return;
  node.verbs_usable = std::ranges::any_of(Tree("/dev/infiniband").children(), [](const Tree& device) {
    return device.name().starts_with("uverbs") && access(device.path().c_str(), R_OK | W_OK) == 0;
  });
  node.verbs_installed = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
}

}  // namespace

void add_live_facts(Node& node) {
  node.is_live = true;
  for (const topology::Interface& each : topology::list_interfaces()) {
    auto known = std::ranges::find(node.interfaces, each.name, &Interface::name);
    // /sys may be missing, or be that of another network namespace.
    if (known == node.interfaces.end()) known = node.interfaces.insert(known, {each.name});
    known->addresses.push_back(text("{}/{}", each.endpoint.address.describe(), each.endpoint.prefix_bits));
  }
  for (const Interface& interface : node.interfaces) {
    if (interface.is_hardware) add_driver_counters(interface.name, node.counters);
  }
  if (struct statvfs space{}; statvfs("/dev/shm", &space) == 0 && space.f_blocks != 0) {
    const std::uint64_t free = std::uint64_t{space.f_bavail} * space.f_frsize;
    node.shared_memory_bytes = {free,
                                {"/dev/shm", std::nullopt,
                                 text("{} free of {}", result::size_in_words(free),
                                      result::size_in_words(space.f_blocks * space.f_frsize))}};
  }
  constexpr int lock_capability = 14;
  const Fact<std::string> capabilities = Tree("/proc/self/status").line("CapEff");
  node.may_lock_anyway =
      capabilities && (std::strtoull(capabilities->value.c_str(), nullptr, 16) >> lock_capability & 1) != 0;
  add_verbs_access(node);
  add_nvml_facts(node);
}

}  // namespace tutti::doctor
