#pragma once

#include <algorithm>

#include "comm/communicator.h"
#include "host/fusion.h"

namespace tutti::comm {

/// For the collectives on host memory among admitted `calls`. Null if there are not several.
inline std::unique_ptr<host::Fusion> fusion_of(Communicator& communicator, std::span<const Call> calls) {
  if (std::ranges::count_if(calls, host::Fusion::takes) < 2) return nullptr;
  Network* const network = communicator.network();
  return network != nullptr ? std::make_unique<host::Fusion>(network->host_side().executor, calls)
                            : std::make_unique<host::Fusion>(communicator.node(), calls);
}

}  // namespace tutti::comm
