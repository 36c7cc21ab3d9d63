#include "run/run.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "launch/children.h"
#include "launch/drop_in.h"
#include "launch/program.h"
#include "launch/seat.h"
#include "result/usage_error.h"
#include "run/preload.h"

namespace tutti::run {
namespace {

/// How long the other ranks have to clean up after one fails.
constexpr std::chrono::seconds grace{3};

void say(const std::string& message) {
  std::fprintf(stderr, "tutti run: %s\n", message.c_str());
}

int report_not_started(const std::string& program, int error) {
  say(text("cannot run {}: {}", program, error == ENOENT ? "command not found" : std::strerror(error)));
  return error == ENOENT ? 127 : 126;
}

int free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (!probe || bind(probe.get(), generic, length) != 0 || getsockname(probe.get(), generic, &length) != 0) {
    throw_errno("find a free port on 127.0.0.1");
  }
  return ntohs(address.sin_port);
}

/// Returns 0 once the program has started, or the errno of why it could not.
int start_rank(launch::Children& children, const launch::Seat& seat,
               const std::vector<std::string>& command) {
  launch::Pipe pipe;
  children.start([&] {
    launch::export_seat(seat);
    if (seat.rank != 0) {
      const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
      dup2(nothing.get(), STDIN_FILENO);
    }
    const int error = launch::become(command);
    return write(pipe.writing.get(), &error, sizeof error) == sizeof error ? 127 : 126;
  });
  pipe.writing = {};
  int error = 0;
  return read(pipe.reading.get(), &error, sizeof error) == sizeof error ? error : 0;
}

/// The exit status of the first rank to fail, or 0.
int supervise(launch::Children& children) {
  int status = 0;
  Clock::time_point deadline = launch::never;
  while (children.running() > 0) {
    const launch::Event event = children.wait({}, deadline);
    if (std::holds_alternative<launch::Expired>(event)) break;
    if (const auto* signalled = std::get_if<launch::Signalled>(&event))
      children.signal_all(signalled->signal);

    const auto* ended = std::get_if<launch::Ended>(&event);
    if (ended == nullptr || ended->status() == 0 || status != 0) continue;
    status = ended->status();
    say(text("rank {} (pid {}) {}{}", ended->index, ended->pid, ended->description(),
             children.running() > 0 ? "; ending the other ranks" : ""));
    children.signal_all(SIGTERM);
    deadline = Clock::now() + grace;
  }
  return status;
}

}  // namespace

int run(const Options& options) {
  if (options.command.empty()) throw UsageError("no command is given; try `tutti run -n 2 -- ./program`");
  preload(launch::drop_in_path());
  if (!options.ranks) return report_not_started(options.command[0], launch::become(options.command));

  setenv("MASTER_ADDR", "127.0.0.1", 1);
  setenv("MASTER_PORT", std::to_string(free_port()).c_str(), 1);
  const auto secret = random_value<std::array<std::uint64_t, 2>>();
  setenv("TUTTI_SECRET", text("{:016x}{:016x}", secret[0], secret[1]).c_str(), /*replace=*/0);
  launch::Children children;
  for (const launch::Seat& seat : launch::make_local_seats(*options.ranks)) {
    if (const int error = start_rank(children, seat, options.command)) {
      return report_not_started(options.command[0], error);
    }
  }
  return supervise(children);
}

}  // namespace tutti::run
