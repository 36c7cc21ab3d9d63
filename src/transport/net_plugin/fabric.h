#pragma once

#include "net_plugin/link.h"
#include "transport/fabric.h"

namespace tutti::net_plugin {

/// A plugin's devices as the ports of a fabric.
class Fabric final : public transport::Fabric {
 public:
  /// `plugin` outlives it. `patience` is how long that may take to connect.
  Fabric(Plugin& plugin, Duration patience, Steward::Preparation prepare)
      : plugin_(plugin), patience_(patience), steward_(std::move(prepare)) {}

  std::string describe(int port) const override { return plugin_.devices().at(port).name; }

  std::unique_ptr<transport::Link> connect(int port, std::unique_ptr<transport::Link> side,
                                           std::size_t ring_bytes) override {
    // Each message costs a round trip, so they are larger than RDMA's.
    return std::make_unique<PluginLink>(plugin_, plugin_.devices().at(port), steward_, std::move(side),
                                        ring_bytes / 2, patience_);
  }

 private:
  Plugin& plugin_;
  Duration patience_;
  Steward steward_;
};

}  // namespace tutti::net_plugin
