#pragma once

#include <string>
#include <vector>

#include "net/wire.h"
#include "plan/node_map.h"
#include "topology/interfaces.h"

namespace tutti::bootstrap {

/// What takes the data between nodes.
enum class Carrier : std::uint8_t { tcp, rdma, plugin };

/// What a rank has of a carrier other than TCP.
struct Ports {
  std::uint32_t count = 0;
  std::uint32_t megabits = 0;
  std::string why_none;
  /// It has the hardware or the plugin, and has not been told to leave it alone.
  bool expected = false;
  /// NCCL_NET names it.
  bool required = false;
};

/// What a rank tells all the others about itself.
struct Card {
  /// Ranks of one site share memory.
  Token site{};
  std::string host;
  std::int32_t pid = 0;
  bool has_gpu = false;
  std::uint64_t first_step = 0;

  // The rest is filled in only if there are several nodes.

  /// A hash of the settings that choose algorithms.
  Token policy{};
  std::vector<topology::Endpoint> endpoints;
  Ports rdma;
  Ports plugin;
  /// Empty if it has no ports of a network plugin.
  std::string plugin_name;

  net::Message write() const;
  static Card read(net::Reader& reader);

  /// Like "rank 5 (node02, pid 7731)".
  std::string describe(int rank) const;
};

/// The cards of all ranks, and the nodes that follow from them. A site with more ranks than a node can have
/// counts as several.
class Roster {
 public:
  /// Throws unless `cards` holds exactly `ranks`.
  Roster(std::span<const std::byte> cards, int ranks);

  /// What the constructor takes.
  net::Message write() const;

  const Card& operator[](int rank) const { return cards_[rank]; }
  const std::vector<Card>& cards() const { return cards_; }
  const plan::NodeMap& map() const { return map_; }
  std::string describe(int rank) const { return cards_[rank].describe(rank); }

  /// The best that all ranks have.
  Carrier carrier() const { return carrier_; }
  /// Like "RDMA", or "the plugin Libfabric".
  std::string describe_carrier() const;
  /// Those of the carrier, unless that is TCP.
  const Ports& ports_of(int rank) const {
    return carrier_ == Carrier::plugin ? cards_[rank].plugin : cards_[rank].rdma;
  }

 private:
  std::vector<Card> cards_;
  plan::NodeMap map_;
  Carrier carrier_;
};

}  // namespace tutti::bootstrap
