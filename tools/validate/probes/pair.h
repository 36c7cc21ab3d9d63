#pragma once

#include "net/socket.h"
#include "validate/probes/probes.h"

namespace tutti::validate {

/// Connects the two nodes of a trial, once each has found that it can call the other.
std::vector<net::Socket> connect_pair(const Assignment& assignment, int count);

}  // namespace tutti::validate
