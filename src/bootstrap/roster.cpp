#include "bootstrap/roster.h"

#include <algorithm>
#include <map>

#include "base/rank_set.h"
#include "base/text.h"

namespace tutti::bootstrap {
namespace {

std::vector<Card> read_cards(net::Reader reader, int ranks) {
  std::vector<Card> cards;
  while (!reader.rest().empty()) cards.push_back(Card::read(reader));
  if (std::ssize(cards) != ranks) net::Reader::refuse();
  return cards;
}

std::vector<int> node_labels(const std::vector<Card>& cards) {
  struct Node {
    int label = 0;
    int ranks = 0;
  };
  std::map<Token, Node> filling;
  std::vector<int> labels;
  for (const Card& card : cards) {
    Node& node = filling[card.site];
    if (node.ranks++ % max_node_ranks == 0) node.label = static_cast<int>(labels.size());
    labels.push_back(node.label);
  }
  return labels;
}

Carrier best_carrier(const std::vector<Card>& cards) {
  const auto has_plugin = [&](const Card& card) {
    return card.plugin.count != 0 && card.plugin_name == cards.front().plugin_name;
  };
  if (std::ranges::all_of(cards, has_plugin)) return Carrier::plugin;
  const auto has_rdma = [](const Card& card) { return card.rdma.count != 0; };
  return std::ranges::all_of(cards, has_rdma) ? Carrier::rdma : Carrier::tcp;
}

}  // namespace

net::Message Card::write() const {
  net::Writer writer;
  writer.put(site).put_text(host).put(pid).put_flag(has_gpu).put(first_step).put(policy);
  writer.put(static_cast<std::uint8_t>(endpoints.size()));
  for (const topology::Endpoint& endpoint : endpoints) writer.put(endpoint);
  for (const Ports* ports : {&rdma, &plugin}) {
    writer.put(ports->count).put(ports->megabits).put_text(ports->why_none);
    writer.put_flag(ports->expected).put_flag(ports->required);
  }
  writer.put_text(plugin_name);
  return writer.message();
}

Card Card::read(net::Reader& reader) {
  Card card;
  card.site = reader.get<Token>();
  card.host = reader.get_text();
  card.pid = reader.get<std::int32_t>();
  card.has_gpu = reader.get_flag();
  card.first_step = reader.get<std::uint64_t>();
  card.policy = reader.get<Token>();
  card.endpoints.resize(reader.get_up_to<std::uint8_t>(topology::most_endpoints));
  for (topology::Endpoint& endpoint : card.endpoints) endpoint = reader.get<topology::Endpoint>();
  for (Ports* ports : {&card.rdma, &card.plugin}) {
    ports->count = reader.get_up_to<std::uint32_t>(255);
    ports->megabits = reader.get<std::uint32_t>();
    ports->why_none = reader.get_text();
    ports->expected = reader.get_flag();
    ports->required = reader.get_flag();
  }
  card.plugin_name = reader.get_text();
  return card;
}

std::string Card::describe(int rank) const {
  return text("rank {} ({}, pid {})", rank, host, pid);
}

Roster::Roster(std::span<const std::byte> cards, int ranks)
    : cards_(read_cards(net::Reader(cards), ranks)),
      map_(node_labels(cards_)),
      carrier_(best_carrier(cards_)) {}

std::string Roster::describe_carrier() const {
  if (carrier_ == Carrier::plugin) return "the plugin " + cards_.front().plugin_name;
  return carrier_ == Carrier::rdma ? "RDMA" : "TCP";
}

net::Message Roster::write() const {
  net::Writer writer;
  for (const Card& card : cards_) writer.append(card.write());
  return writer.message();
}

}  // namespace tutti::bootstrap
