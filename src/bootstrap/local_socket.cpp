#include "bootstrap/local_socket.h"

#include <cerrno>
#include <cstring>

#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"

namespace tutti::bootstrap {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

Descriptor open_socket() {
  Descriptor descriptor(socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0));
  if (!descriptor) throw_errno("open a Unix socket");
  return descriptor;
}

/// Calls bind or connect with the abstract address `name`.
bool attach(decltype(&::connect) function, const Descriptor& descriptor, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length =
      offsetof(sockaddr_un, sun_path) + 1 + name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return function(descriptor.get(), reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(length)) ==
         0;
}

/// The header of one message, with room for one descriptor if asked.
struct Envelope {
  iovec contents;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{.msg_iov = &contents, .msg_iovlen = 1};

  Envelope(std::span<const std::byte> message, bool with_descriptor)
      : contents{const_cast<std::byte*>(message.data()), message.size()} {
    if (!with_descriptor) return;
    header.msg_control = control;
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
};

}  // namespace

LocalSocket LocalSocket::listen(std::string_view name) {
  Descriptor descriptor = open_socket();
  if (!attach(::bind, descriptor, name)) throw_errno("bind a Unix socket");
  if (::listen(descriptor.get(), SOMAXCONN) != 0) throw_errno("listen on a Unix socket");
  return LocalSocket(std::move(descriptor));
}

std::optional<LocalSocket> LocalSocket::connect(std::string_view name) {
  Descriptor descriptor = open_socket();
  if (attach(::connect, descriptor, name)) return LocalSocket(std::move(descriptor));
  if (errno == ECONNREFUSED || errno == EAGAIN) return std::nullopt;
  throw_errno("connect a Unix socket");
}

std::optional<LocalSocket> LocalSocket::accept() const {
  Descriptor accepted(accept4(descriptor_.get(), nullptr, nullptr, socket_flags));
  if (accepted) return LocalSocket(std::move(accepted));
  if (errno == EAGAIN || errno == ECONNABORTED) return std::nullopt;
  throw_errno("accept a connection on a Unix socket");
}

void LocalSocket::send(std::span<const std::byte> message, int attached) const {
  if (!try_send(message, attached)) throw_errno("send on a Unix socket");
}

bool LocalSocket::try_send(std::span<const std::byte> message, int attached) const {
  Envelope envelope(message, attached >= 0);
  if (cmsghdr* control = CMSG_FIRSTHDR(&envelope.header)) {
    control->cmsg_len = CMSG_LEN(sizeof attached);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), &attached, sizeof attached);
  }
  return sendmsg(descriptor_.get(), &envelope.header, MSG_NOSIGNAL) >= 0 || errno == EPIPE ||
         errno == ECONNRESET;
}

LocalSocket::Received LocalSocket::receive(std::span<std::byte> message, Descriptor* attached) const {
  Envelope envelope(message, attached != nullptr);
  const ssize_t length = recvmsg(descriptor_.get(), &envelope.header, MSG_CMSG_CLOEXEC | MSG_TRUNC);
  if (length < 0) return errno == EAGAIN ? Received::nothing_yet : Received::closed;
  if (attached != nullptr) {
    if (const cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
        control && control->cmsg_type == SCM_RIGHTS) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(control), sizeof number);
      *attached = Descriptor(number);
    } else if ((envelope.header.msg_flags & MSG_CTRUNC) != 0) {
      errno = EMFILE;
      throw_errno("receive the descriptor of shared memory");
    }
  }
  return static_cast<std::size_t>(length) == message.size() ? Received::message : Received::closed;
}

}  // namespace tutti::bootstrap
