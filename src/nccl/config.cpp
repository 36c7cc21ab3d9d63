#include "nccl/config.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace tutti::nccl {
namespace {

constexpr ncclConfig_t unset = NCCL_CONFIG_INITIALIZER;

struct Field {
  const char* name;
  int ncclConfig_t::*member;
  /// The first version of NCCL that has it. An older structure can have padding in its place.
  unsigned since;
  int least;
  int most;
};

constexpr Field fields[] = {
    {"blocking", &ncclConfig_t::blocking, NCCL_VERSION(2, 14, 0), 0, 1},
    {"cgaClusterSize", &ncclConfig_t::cgaClusterSize, NCCL_VERSION(2, 17, 0), 0, INT_MAX},
    {"minCTAs", &ncclConfig_t::minCTAs, NCCL_VERSION(2, 17, 0), 1, INT_MAX},
    {"maxCTAs", &ncclConfig_t::maxCTAs, NCCL_VERSION(2, 17, 0), 1, INT_MAX},
    {"splitShare", &ncclConfig_t::splitShare, 0, 0, 1},
    {"trafficClass", &ncclConfig_t::trafficClass, NCCL_VERSION(2, 25, 0), INT_MIN, INT_MAX},
    {"collnetEnable", &ncclConfig_t::collnetEnable, NCCL_VERSION(2, 27, 0), 0, 1},
    {"CTAPolicy", &ncclConfig_t::CTAPolicy, NCCL_VERSION(2, 27, 0), 0,
     NCCL_CTA_POLICY_EFFICIENCY | NCCL_CTA_POLICY_ZERO},
    {"shrinkShare", &ncclConfig_t::shrinkShare, NCCL_VERSION(2, 27, 0), 0, 1},
    {"nvlsCTAs", &ncclConfig_t::nvlsCTAs, NCCL_VERSION(2, 27, 0), 1, INT_MAX},
    {"nChannelsPerNetPeer", &ncclConfig_t::nChannelsPerNetPeer, NCCL_VERSION(2, 28, 0), 1, INT_MAX},
    {"nvlinkCentricSched", &ncclConfig_t::nvlinkCentricSched, NCCL_VERSION(2, 28, 0), 0, 1},
};

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_argument, message);
}

/// The fields that the caller's version lacks are unset.
ncclConfig_t read_config(const ncclConfig_t* given) {
  ncclConfig_t config = unset;
  if (given == nullptr) return config;
  std::size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  std::memcpy(&config, given, std::min(size, sizeof config));
  if (size < offsetof(ncclConfig_t, blocking) || config.magic != unset.magic) {
    refuse("config has a wrong size or magic; start it from NCCL_CONFIG_INITIALIZER");
  }

  for (const Field& field : fields) {
    int& value = config.*field.member;
    if (config.version < field.since) value = NCCL_CONFIG_UNDEF_INT;
    if (value == NCCL_CONFIG_UNDEF_INT || (value >= field.least && value <= field.most)) continue;
    refuse(
        field.most == INT_MAX
            ? text("config.{} is {}; it must be at least {}", field.name, value, field.least)
            : text("config.{} is {}; it must be from {} to {}", field.name, value, field.least, field.most));
  }
  if (config.version < NCCL_VERSION(2, 17, 0)) config.netName = nullptr;
  if (config.maxCTAs != NCCL_CONFIG_UNDEF_INT && config.minCTAs > config.maxCTAs) {
    refuse(text("config.minCTAs is {}, more than config.maxCTAs, {}", config.minCTAs, config.maxCTAs));
  }
  return config;
}

}  // namespace

comm::Options read_options(const ncclConfig_t* given) {
  const ncclConfig_t config = read_config(given);
  return {.name = config.commName ? config.commName : "",
          .network = config.netName ? config.netName : "",
          .traffic_class = std::max(config.trafficClass, -1),
          .blocking = config.blocking != 0,
          .least_blocks = std::max(config.minCTAs, 0),
          .most_blocks = std::max(config.maxCTAs, 0),
          .block_policy = std::max(config.CTAPolicy, -1)};
}

}  // namespace tutti::nccl
