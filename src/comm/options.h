#pragma once

#include <optional>
#include <string>

#include "base/clock.h"

namespace tutti::comm {

/// From the caller's configuration. The environment overrides all but the name and the timeout.
struct Options {
  /// For messages. It may be empty.
  std::string name;
  std::string network;
  int traffic_class = -1;
  bool blocking = true;
  std::optional<Duration> timeout;
  /// As in NodeSettings.
  int least_blocks = 0;
  int most_blocks = 0;
  int block_policy = -1;
};

}  // namespace tutti::comm
