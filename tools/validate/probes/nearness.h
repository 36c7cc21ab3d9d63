#pragma once

#include <string>

#include "launch/machine.h"

namespace tutti::validate {

/// Keeps this thread, and so the memory that it touches first, on those of `allowed` that are nearest to the
/// device with that folder in sysfs. Otherwise chance would decide whether a measurement crosses sockets.
void bind_near(const std::string& device, const launch::Cpus& allowed);

/// In sysfs, for an RDMA port such as "mlx5_0:1".
inline std::string adapter_folder(const std::string& port) {
  return "/sys/class/infiniband/" + port.substr(0, port.rfind(':')) + "/device";
}

}  // namespace tutti::validate
