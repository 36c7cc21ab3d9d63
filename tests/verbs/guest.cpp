#include "guest.h"

#include <array>
#include <bit>
#include <csignal>
#include <cstring>
#include <vector>

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "error_of.h"
#include "transport/side_channel.h"

namespace {

std::size_t allocation_count = 0;

}  // namespace

void* operator new(std::size_t size) {
  ++allocation_count;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}

namespace tutti::verbs {
namespace {

class SocketLink final : public transport::Link {
 public:
  SocketLink(int socket, std::size_t stride) : socket_(socket), stride_(stride) {}

  std::size_t write(std::span<const iovec> pieces) override {
    return count(send(socket_.get(), pieces[0].iov_base, std::min(pieces[0].iov_len, stride_), MSG_NOSIGNAL));
  }

  std::size_t read(std::span<const iovec> pieces) override {
    return count(recv(socket_.get(), pieces[0].iov_base, std::min(pieces[0].iov_len, stride_), 0));
  }

 private:
  static std::size_t count(ssize_t result) {
    if (result > 0) return result;
    if (result < 0 && errno == EAGAIN) return 0;
    throw Error(ErrorKind::remote, "the socket was closed");
  }

  Descriptor socket_;
  std::size_t stride_;
};

constexpr std::size_t largest_call = 1 << 20;

/// The streams repeat with a prime period, so that bytes left from an earlier lap of a ring do not fit.
std::byte* stream_at(std::size_t position) {
  static constexpr std::size_t period = 65'521;
  static std::vector<std::byte> bytes = [] {
    std::minstd_rand random;
    std::vector<std::byte> made(period + largest_call);
    for (std::size_t index = 0; index < period; ++index) made[index] = static_cast<std::byte>(random() >> 8);
    for (std::size_t start = period; start < made.size(); start += period) {
      std::memcpy(&made[start], made.data(), std::min(period, made.size() - start));
    }
    return made;
  }();
  return &bytes[position % period];
}

std::array<iovec, 3> cut(std::byte* data, std::size_t size, std::size_t at) {
  return {{{data, at}, {nullptr, 0}, {data + at, size - at}}};
}

}  // namespace

std::pair<LinkPointer, LinkPointer> side_channel(std::size_t stride) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, sockets) != 0)
    throw_errno("make sockets");
  return {std::make_unique<SocketLink>(sockets[0], stride), std::make_unique<SocketLink>(sockets[1], stride)};
}

void until(const std::function<bool()>& step) {
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(2);
  while (!step()) {
    if (Clock::now() > deadline) throw std::runtime_error("the test hangs");
    sched_yield();
  }
}

void shell(const std::string& command) {
  if (std::getenv("SOFTROCE_VM") == nullptr) throw std::runtime_error("run this test under softroce-vm");
  if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
}

std::size_t Talker::next_size(std::size_t left) {
  // Each power of two is as likely as the next.
  const std::size_t limit = std::min(largest_, largest_call) >> random_() % std::bit_width(largest_);
  return std::min(left, 1 + random_() % std::max<std::size_t>(limit, 1));
}

bool Talker::write_to(std::size_t total) {
  if (written == total) return true;
  const std::size_t size = next_size(total - written);
  const std::size_t moved = link->write(cut(stream_at(written), size, random_() % size));
  EXPECT_LE(moved, size);
  written += moved;
  return written == total;
}

bool Talker::read_to(std::size_t total) {
  if (read == total) return true;
  static std::array<std::byte, largest_call + 1> buffer;
  const std::size_t size = next_size(total - read);
  const std::byte guard = buffer[size] = ~*stream_at(read + size);
  const std::size_t moved = link->read(cut(buffer.data(), size, random_() % size));
  if (moved > size || buffer[size] != guard || std::memcmp(buffer.data(), stream_at(read), moved) != 0) {
    throw std::runtime_error("wrong data after byte " + std::to_string(read));
  }
  read += moved;
  return read == total;
}

bool Talker::exchange(std::size_t total_out, std::size_t total_in) {
  const bool all_written = write_to(total_out);
  return read_to(total_in) && all_written;
}

std::string Talker::read_to_the_end() {
  return error_of(ErrorKind::remote, [&] { until([&] { return read_to(SIZE_MAX); }); });
}

std::string Talker::write_to_the_end() {
  return error_of(ErrorKind::remote, [&] { until([&] { return write_to(SIZE_MAX); }); });
}

std::string error_with_forged_peer(Fabric& fabric, void (*change)(Greeting&), std::int32_t outcome) {
  auto [side, other_side] = side_channel();
  Talker talker(fabric.connect(0, std::move(side), 0));
  transport::SideChannel peer(std::move(other_side));
  talker.idle();
  Greeting greeting;
  EXPECT_TRUE(peer.receive(greeting));
  change(greeting);
  EXPECT_TRUE(peer.send(greeting) && peer.send(outcome));
  return talker.read_to_the_end();
}

std::size_t allocations() {
  return allocation_count;
}

Child::Child(const std::function<void()>& body) {
  std::fflush(nullptr);
  process_ = fork();
  if (process_ < 0) throw_errno("fork");
  if (process_ > 0) return;
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  std::fflush(nullptr);
  _exit(testing::Test::HasFailure());
}

void Child::wait() {
  if (process_ == 0) return;
  int status = -1;
  waitpid(std::exchange(process_, 0), &status, 0);
  EXPECT_EQ(status, 0) << "the child failed";
}

void Child::kill() {
  ::kill(process_, SIGKILL);
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

}  // namespace tutti::verbs
