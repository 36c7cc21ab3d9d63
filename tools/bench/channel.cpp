#include "bench/channel.h"

#include <array>
#include <cerrno>
#include <type_traits>

#include <sys/socket.h>

#include "base/error.h"

namespace tutti::bench {
namespace {

static_assert(std::is_trivially_copyable_v<Report>);

template <typename Packet>
void send_packet(const Descriptor& end, const Packet& packet) {
  while (::send(end.get(), &packet, sizeof packet, MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) throw_errno("send a report");
  }
}

template <typename Packet>
Packet receive_packet(const Descriptor& end) {
  Packet packet{};
  while (recv(end.get(), &packet, sizeof packet, 0) < 0) {
    if (errno != EINTR) throw_errno("receive a report");
  }
  return packet;
}

}  // namespace

Channel::Channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("make a socket");
  supervisor_end_ = Descriptor(ends[0]);
  worker_end_ = Descriptor(ends[1]);
}

void Channel::send(const Report& report) const {
  send_packet(worker_end_, report);
}

void Channel::send_and_wait(const Measured& report) const {
  send(report);
  receive_packet<char>(worker_end_);
}

Report Channel::receive() const {
  return receive_packet<Report>(supervisor_end_);
}

void Channel::acknowledge() const {
  send_packet(supervisor_end_, '\0');
}

}  // namespace tutti::bench
