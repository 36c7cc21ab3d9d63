#include "net/socket.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cmath>
#include <system_error>

#include <linux/inet_diag.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/text.h"

namespace tutti::net {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

struct Native {
  explicit Native(const Address& address) : length(address.to_native(storage)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t length;
};

Listed open_for(const Native& address) {
  Listed descriptor([&] { return socket(address.storage.ss_family, SOCK_STREAM | socket_flags, 0); });
  if (!descriptor) throw_errno("open a socket");
  return descriptor;
}

/// A Unix socket refuses the options of TCP and IP, and needs none of them.
void set_option(int descriptor, int level, int option, int value = 1) {
  setsockopt(descriptor, level, option, &value, sizeof value);
}

/// A large job needs more than the usual soft limit. This raises it before the program runs short.
void make_room_beyond(int descriptor) {
  rlimit limit{};
  if (descriptor < 512 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  if (static_cast<rlim_t>(descriptor) < limit.rlim_cur / 2 || limit.rlim_cur == limit.rlim_max) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Address address_by(decltype(&getsockname) query, int descriptor) {
  sockaddr_storage native{};
  socklen_t length = sizeof native;
  query(descriptor, reinterpret_cast<sockaddr*>(&native), &length);
  return Address::from(reinterpret_cast<sockaddr&>(native));
}

tcp_info state_of(int descriptor) {
  tcp_info state{};
  socklen_t length = sizeof state;
  getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &state, &length);
  return state;
}

msghdr envelope_of(std::span<const iovec> pieces) {
  return {.msg_iov = const_cast<iovec*>(pieces.data()),
          .msg_iovlen = std::min<std::size_t>(pieces.size(), IOV_MAX)};
}

std::size_t bytes_moved(ssize_t result) {
  if (result >= 0) return result;
  if (errno == EAGAIN || errno == EINTR) return 0;
  if (errno == EFAULT) throw_errno("use a buffer of the call");
  throw Disconnection(errno);
}

}  // namespace

Disconnection::Disconnection(int number)
    : Error(ErrorKind::remote,
            number == 0 ? "the connection was closed" : std::generic_category().message(number)),
      number_(number) {}

bool Disconnection::refused() const {
  return number_ == ECONNREFUSED;
}

bool Disconnection::is_silence() const {
  return number_ == ETIMEDOUT || number_ == EHOSTUNREACH || number_ == ENETUNREACH;
}

Socket::Socket(Listed descriptor) : descriptor_(std::move(descriptor)) {
  set_option(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY);
  make_room_beyond(descriptor_.get());
}

Socket Socket::listen(const Address& address) {
  const Native native(address);
  Socket listener(open_for(native));
  // The connections of an earlier listener at a given port linger.
  if (address.port != 0) set_option(listener.descriptor(), SOL_SOCKET, SO_REUSEADDR);
  if (bind(listener.descriptor(), native.get(), native.length) != 0 ||
      ::listen(listener.descriptor(), INT_MAX) != 0) {
    const int number = errno;
    const std::string action = "listen at " + address.describe();
    errno = number;
    throw_errno(action);
  }
  return listener;
}

Socket Socket::dial(const Address& address, const Address& source, int segment_bytes) {
  const Native native(address);
  Socket dialer(open_for(native));
  if (segment_bytes != 0) set_option(dialer.descriptor(), IPPROTO_TCP, TCP_MAXSEG, segment_bytes);
  if (source.family != Address::Family::none) {
    // Otherwise each connection would take a port for itself, whatever its destination.
    set_option(dialer.descriptor(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
    const Native own({source.family, 0, source.scope, source.bytes});
    if (bind(dialer.descriptor(), own.get(), own.length) != 0) throw Disconnection(errno);
  }
  if (connect(dialer.descriptor(), native.get(), native.length) != 0 && errno != EINPROGRESS) {
    throw Disconnection(errno);
  }
  return dialer;
}

std::optional<Socket> Socket::accept() const {
  Listed accepted([this] { return accept4(descriptor(), nullptr, nullptr, socket_flags); });
  if (accepted) return Socket(std::move(accepted));
  // The other errors belong to a connection that has already failed.
  if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) throw_errno("accept a connection");
  return std::nullopt;
}

std::size_t Socket::write(std::span<const iovec> pieces) const {
  const msghdr envelope = envelope_of(pieces);
  return bytes_moved(sendmsg(descriptor(), &envelope, MSG_NOSIGNAL));
}

std::size_t Socket::read(std::span<const iovec> pieces) const {
  msghdr envelope = envelope_of(pieces);
  const ssize_t result = recvmsg(descriptor(), &envelope, 0);
  if (result == 0) throw Disconnection(0);
  return bytes_moved(result);
}

void Socket::hang_up() const {
  shutdown(descriptor(), SHUT_WR);
}

void Socket::stop_listening() const {
  shutdown(descriptor(), SHUT_RDWR);
}

/// Probes follow each other closely, so that a network that only loses some packets answers one in time.
void Socket::keep_alive(Duration limit) const {
  constexpr int most_probes = 127;
  const auto part = [limit](int parts) {
    return static_cast<int>(std::clamp(std::ceil(seconds_in(limit) / parts), 1.0, 32767.0));
  };
  set_option(descriptor(), SOL_SOCKET, SO_KEEPALIVE);
  set_option(descriptor(), IPPROTO_TCP, TCP_KEEPIDLE, part(6));
  set_option(descriptor(), IPPROTO_TCP, TCP_KEEPINTVL, part(most_probes));
  set_option(descriptor(), IPPROTO_TCP, TCP_KEEPCNT, most_probes);
}

// TCP_USER_TIMEOUT would also end a connection whose reader is merely late, and counts from the last write.
void Socket::check_acknowledged(Duration limit) const {
  const tcp_info state = state_of(descriptor());
  // Probes of a full window come ever more rarely, so a long silence before one says nothing.
  const bool unanswered = state.tcpi_retransmits > 1 || state.tcpi_probes > (state.tcpi_backoff == 0 ? 1 : 3);
  const std::chrono::milliseconds silence(std::min(state.tcpi_last_ack_recv, state.tcpi_last_data_recv));
  if (unanswered && silence > limit) throw Disconnection(ETIMEDOUT);
}

void Socket::favour_bursts() const {
  if (!congestion_control().starts_with("bbr")) return;
  // On a long path Reno takes too long to get over a loss, and that is what BBR is chosen for.
  constexpr unsigned far_microseconds = 1000;
  tcp_bbr_info path{};
  socklen_t length = sizeof path;
  if (getsockopt(descriptor(), IPPROTO_TCP, TCP_CC_INFO, &path, &length) != 0 || length < sizeof path) return;
  constexpr std::string_view reno = "reno";
  if (path.bbr_min_rtt < far_microseconds)
    setsockopt(descriptor(), IPPROTO_TCP, TCP_CONGESTION, reno.data(), reno.size());
}

std::string Socket::congestion_control() const {
  std::array<char, 32> name{};
  socklen_t length = name.size() - 1;
  getsockopt(descriptor(), IPPROTO_TCP, TCP_CONGESTION, name.data(), &length);
  return name.data();
}

bool Socket::is_delivered() const {
  int unacknowledged = 0;
  return ioctl(descriptor(), SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0 ||
         state_of(descriptor()).tcpi_state == TCP_CLOSE;
}

bool Socket::has_lost_packets() const {
  return state_of(descriptor()).tcpi_total_retrans != 0;
}

Address Socket::own_address() const {
  return address_by(getsockname, descriptor());
}

Address Socket::peer_address() const {
  return address_by(getpeername, descriptor());
}

}  // namespace tutti::net
