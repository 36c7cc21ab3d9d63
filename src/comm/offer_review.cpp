#include "comm/offer_review.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace tutti::comm {
namespace {

using bootstrap::Card;

/// The first rank whose card passes `test`, or -1.
template <typename Test>
int first_rank(const bootstrap::Roster& roster, Test test) {
  const auto found = std::find_if(roster.cards().begin(), roster.cards().end(), test);
  return found == roster.cards().end() ? -1 : static_cast<int>(found - roster.cards().begin());
}

int first_without(const bootstrap::Roster& roster, net::Address::Family family) {
  return first_rank(roster, [family](const Card& card) {
    return std::none_of(
        card.endpoints.begin(), card.endpoints.end(),
        [family](const topology::Endpoint& endpoint) { return endpoint.address.family == family; });
  });
}

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(ErrorKind::invalid_usage, cause);
}

/// For ranks that do not all have the same plugin.
void judge_plugins(const bootstrap::Roster& roster) {
  const int requiring = first_rank(roster, [](const Card& card) { return card.plugin.required; });
  const int having =
      requiring >= 0 ? requiring : first_rank(roster, [](const Card& card) { return card.plugin.expected; });
  if (having < 0) return;
  const std::string& name = roster[having].plugin_name;
  const int lacking = first_rank(roster, [&](const Card& card) { return card.plugin_name != name; });
  if (lacking < 0) return;
  const Card& card = roster[lacking];
  const std::string reason =
      text("{} cannot use the network plugin {}, which rank {} has: {}", roster.describe(lacking), name,
           having, card.plugin.count == 0 ? card.plugin.why_none : "its own is " + card.plugin_name);
  if (requiring >= 0) refuse(reason + "; NCCL_NET rules the other networks out");
  alert(text("falling back to {} because {}", roster.describe_carrier(), reason));
}

void judge_rdma(const bootstrap::Roster& roster) {
  const int lacking = first_rank(roster, [](const Card& card) { return card.rdma.count == 0; });
  if (lacking < 0) return;
  const std::string reason =
      text("{} cannot use RDMA: {}", roster.describe(lacking), roster[lacking].rdma.why_none);
  if (first_rank(roster, [](const Card& card) { return card.rdma.required; }) >= 0) {
    refuse(reason + "; NCCL_NET=IB rules TCP out");
  }
  if (first_rank(roster, [](const Card& card) { return card.rdma.expected; }) >= 0) {
    alert("falling back to TCP, which is slower, because " + reason);
  }
}

}  // namespace

void judge_offers(const bootstrap::Roster& roster) {
  if (const int odd = first_rank(roster, [&](const Card& card) { return card.policy != roster[0].policy; });
      odd >= 0) {
    refuse(text("{} has another NCCL_ALGO or TUTTI_DETERMINISTIC than rank 0; all ranks need the same",
                roster.describe(odd)));
  }

  const int only_ipv6 = first_without(roster, net::Address::Family::ipv4);
  const int only_ipv4 = first_without(roster, net::Address::Family::ipv6);
  if (only_ipv6 >= 0 && only_ipv4 >= 0) {
    refuse(text("{} has only IPv6 and {} has only IPv4; see NCCL_SOCKET_IFNAME and NCCL_SOCKET_FAMILY",
                roster.describe(only_ipv6), roster.describe(only_ipv4)));
  }

  if (roster.carrier() == bootstrap::Carrier::plugin) return;
  judge_plugins(roster);
  judge_rdma(roster);
}

}  // namespace tutti::comm
