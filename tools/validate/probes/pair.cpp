#include "validate/probes/pair.h"

#include "base/text.h"
#include "launch/wait.h"
#include "net/listener.h"

namespace tutti::validate {
namespace {

std::vector<net::Socket> take_calls(net::Listener& listener, int count, const Effort& effort) {
  // The caller may have spent as long on its knock.
  const Clock::time_point deadline = Clock::now() + duration_of(2 * effort.stall_seconds);
  std::vector<net::Socket> sockets;
  while (std::ssize(sockets) < count) {
    Interests interests;
    listener.add_interests(interests);
    if (!launch::wait_for_any(interests, deadline))
      throw Error(ErrorKind::remote, "the other node has not called");
    for (net::Visit& visit : listener.admit()) {
      visit.channel.send(net::Message());
      visit.channel.flush();
      sockets.push_back(std::move(visit.channel.socket()));
    }
  }
  return sockets;
}

/// It waits for the reply, so that both ends have their sockets in one order.
net::Socket call(const net::Address& address, const net::Address& source, const Assignment& assignment) {
  const Clock::time_point deadline = Clock::now() + duration_of(effort_of(assignment).stall_seconds);
  net::Channel channel(net::Socket::dial(address, source), net::Handshake(assignment.credentials));
  channel.send(net::Message());
  while (!channel.receive()) {
    if (!launch::wait_for(channel.interest(), deadline))
      throw Error(ErrorKind::timeout, text("no answer from {}", address.describe()));
  }
  return std::move(channel.socket());
}

}  // namespace

std::vector<net::Socket> connect_pair(const Assignment& assignment, int count) {
  if (const auto troubles = reach(assignment); !troubles.empty())
    throw Error(ErrorKind::system, troubles.begin()->second);
  const topology::Endpoint own =
      assignment.order.details.at("ends").at(assignment.order.position).get<RailEnd>().nic.door;
  net::Listener listener([&](const Token&) { return assignment.credentials.secret; });
  const net::Message shared = assignment.share([&] {
    return net::Writer()
        .put(listener.listen({own.address.family, 0, own.address.scope, own.address.bytes}))
        .message();
  });
  if (assignment.order.position == 0) return take_calls(listener, count, effort_of(assignment));
  const net::Address address = topology::as_seen_from(own, net::Reader(shared).get<net::Address>());
  std::vector<net::Socket> sockets;
  sockets.reserve(count);
  for (int made = 0; made < count; ++made) sockets.push_back(call(address, own.address, assignment));
  return sockets;
}

}  // namespace tutti::validate
