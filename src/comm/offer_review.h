#pragma once

#include "bootstrap/roster.h"

namespace tutti::comm {

/// Throws if the ranks cannot work together, and warns if a plugin or RDMA hardware will go unused.
void judge_offers(const bootstrap::Roster& roster);

}  // namespace tutti::comm
