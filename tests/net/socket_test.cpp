#include "net/socket.h"

#include <string>

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

namespace tutti::net {
namespace {

TEST(Socket, OnlyBbrGivesWayOnAShortPath) {
  Address loopback = resolve("127.0.0.1:1", "X").at(0);
  loopback.port = 0;
  const Socket listener = Socket::listen(loopback);
  for (const std::string wanted : {"bbr", "cubic", "dctcp"}) {
    const Socket socket = Socket::dial(listener.own_address());
    pollfd connected{socket.descriptor(), POLLOUT, 0};
    ASSERT_EQ(poll(&connected, 1, -1), 1);
    tcp_info path{};
    socklen_t length = sizeof path;
    ASSERT_EQ(getsockopt(socket.descriptor(), IPPROTO_TCP, TCP_INFO, &path, &length), 0);
    // A kernel that lacks it, or keeps it for root, leaves its default.
    setsockopt(socket.descriptor(), IPPROTO_TCP, TCP_CONGESTION, wanted.data(), wanted.size());
    const std::string before = socket.congestion_control();
    ASSERT_NE(before, "");

    socket.favour_bursts();
    const bool gives_way = before.starts_with("bbr") && path.tcpi_rtt < 1000;
    EXPECT_EQ(socket.congestion_control(), gives_way ? "reno" : before);
  }
}

}  // namespace
}  // namespace tutti::net
