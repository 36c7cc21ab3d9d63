#include "verbs/fabric.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "verbs/buffer.h"
#include "verbs/hca_filter.h"
#include "verbs/loopback.h"
#include "verbs/options.h"
#include "verbs/pump.h"
#include "verbs/ring_link.h"

namespace tutti::verbs {
namespace {

/// A port must have room for a link of a useful size.
constexpr std::uint32_t trial_ring_bytes = 1 * MiB;

/// For a copy within this process, in naps, so that time in which it does not run is not counted.
constexpr Duration copy_nap = std::chrono::microseconds(100);
constexpr int copy_naps = 30'000;

/// The devices that libibverbs has a driver for, with mlx5_2 before mlx5_10.
class DeviceList {
 public:
  DeviceList() {
    int count = 0;
    list_.reset(library().ibv_get_device_list(&count));
    if (list_) devices_.assign(list_.get(), list_.get() + count);
    std::ranges::sort(devices_,
                      [](auto* left, auto* right) { return strverscmp(left->name, right->name) < 0; });
  }

  const std::vector<ibv_device*>& devices() const { return devices_; }

 private:
  Owned<ibv_device*, &Library::ibv_free_device_list> list_;
  std::vector<ibv_device*> devices_;
};

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

std::string explain_no_choice(const DeviceList& list, const Options& options) {
  std::string names;
  for (const ibv_device* device : list.devices()) append(names, ", ", device->name);
  if (!names.empty()) return text("NCCL_IB_HCA={} selects no port of {}", options.hca, names);
  if (!machine_has_hardware()) return "this machine has no RDMA device";
  return "libibverbs finds none of the devices in /sys/class/infiniband; it needs their driver "
         "(ibverbs-providers), the module ib_uverbs, and /dev/infiniband";
}

}  // namespace

struct Fabric::State {
  Options options;
  std::vector<Port> ports;
  /// By port.
  std::map<int, Loopback> loopbacks;
  /// Why the other selected ports cannot be used. Those with the same reason share an entry.
  std::vector<std::pair<std::string, std::string>> names_and_reasons;

  void open_ports_of(ibv_device& listed, const HcaFilter& filter) {
    std::shared_ptr<const Device> device;
    attempt(listed.name, [&] { device = std::make_shared<Device>(listed); });
    for (int number = 1; device && number <= device->port_count(); ++number) {
      if (!filter.selects(listed.name, number)) continue;
      attempt(text("{}:{}", listed.name, number), [&] {
        Port port(device, number, options.gid_index);
        const QueuePair trial(port, trial_ring_bytes);
        ports.push_back(port);
      });
    }
  }

  void attempt(const std::string& name, auto action) {
    try {
      action();
    } catch (const Error& error) {
      const auto same =
          std::ranges::find(names_and_reasons, error.what(), [](auto& entry) { return entry.second; });
      if (same == names_and_reasons.end()) {
        names_and_reasons.emplace_back(name, error.what());
      } else {
        append(same->first, ", ", name);
      }
    }
  }

  std::string rejections() const {
    std::string all;
    for (const auto& [names, reason] : names_and_reasons) append(all, ". ", text("{}: {}", names, reason));
    return all;
  }
};

Fabric::Fabric(const Options& options) : state_(std::make_unique<State>()) {
  state_->options = normalized(options);
  const HcaFilter filter(options.hca);
  const DeviceList list;
  for (ibv_device* device : list.devices()) {
    if (filter.may_select(device->name)) state_->open_ports_of(*device, filter);
  }

  const std::string rejections = state_->rejections();
  if (state_->ports.empty()) {
    throw Error(ErrorKind::system, rejections.empty() ? explain_no_choice(list, options) : rejections);
  }
  if (!rejections.empty()) log(LogLevel::info, text("RDMA leaves out {}", rejections));
}

Fabric::~Fabric() = default;

int Fabric::ports() const {
  return static_cast<int>(state_->ports.size());
}

std::string Fabric::name(int port) const {
  const Endpoint& endpoint = state_->ports.at(port).endpoint();
  return text("{}:{}", endpoint.device.data(), endpoint.port);
}

std::string Fabric::describe(int port) const {
  return verbs::describe(state_->ports.at(port).endpoint());
}

double Fabric::bytes_per_second(int port) const {
  return state_->ports.at(port).bytes_per_second();
}

std::unique_ptr<transport::Link> Fabric::connect(int port, std::unique_ptr<transport::Link> side,
                                                 std::size_t ring_bytes) {
  const Port& chosen = state_->ports.at(port);
  const auto loopback = state_->loopbacks.find(port);
  try {
    return std::make_unique<RingLink>(chosen, state_->options,
                                      loopback != state_->loopbacks.end() ? &loopback->second : nullptr,
                                      std::move(side), ring_bytes);
  } catch (const Error& error) {
    throw Error(error.kind(), text("{}: {}", describe(port), error.what()));
  }
}

std::unique_ptr<Pump> Fabric::connect_pump(int port, std::unique_ptr<transport::Link> side) {
  return std::make_unique<WritePump>(state_->ports.at(port), state_->options, std::move(side));
}

transport::Hold Fabric::register_memory(std::span<std::byte> bytes) const {
  return std::make_shared<Buffer>(state_->ports, bytes, Memory::host);
}

transport::Hold Fabric::register_gpu_memory(std::span<std::byte> bytes, int dma_buffer) const {
  return std::make_shared<Buffer>(state_->ports, bytes, Memory::cuda, dma_buffer);
}

void Fabric::copy_and_wait(int port, Registered destination, Registered source, std::uint32_t bytes) {
  const Port& chosen = state_->ports.at(port);
  Loopback& loopback = state_->loopbacks.try_emplace(port, chosen, state_->options).first->second;
  try {
    loopback.copy(Buffer::local_place(destination.home, chosen, destination.data),
                  Buffer::remote_place(source.home, chosen, source.data), bytes);
    // With one read at a time, this one starts when the first has ended.
    const auto last = loopback.flush(Buffer::remote_place(destination.home, chosen, destination.data));
    for (int naps = 0; !loopback.has_done(last.value()); ++naps) {
      if (naps == copy_naps) throw Error(ErrorKind::system, describe(port) + " does not answer itself");
      std::this_thread::sleep_for(copy_nap);
    }
  } catch (const Error&) {
    state_->loopbacks.erase(port);
    throw;
  }
}

}  // namespace tutti::verbs
