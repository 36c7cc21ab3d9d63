#include "launch/children.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/text.h"
#include "launch/program.h"

namespace tutti::launch {
namespace {

/// Collects process groups from a pipe, and kills them when it closes, which means that the parent has died.
/// The kernel's parent-death signal would reach the children but not their own.
[[noreturn]] void guard(int pipe) {
  setpgid(0, 0);
  std::vector<pid_t> groups;
  for (pid_t group = 0; read(pipe, &group, sizeof group) == sizeof group;) groups.push_back(group);
  for (const pid_t group : groups) kill(-group, SIGKILL);
  _exit(0);
}

void reap(pid_t pid) {
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

sigset_t watched_signals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP}) {
    // One that the caller ignores, as nohup does, stays ignored.
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&set, signal);
  }
  return set;
}

pid_t fork_dependant() {
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) throw_errno("start a process");
  if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) _exit(1);
  return pid;
}

std::string describe_end(int status) {
  return (WIFEXITED(status) ? Ended{.code = WEXITSTATUS(status)} : Ended{.signal = WTERMSIG(status)})
      .description();
}

std::string Ended::description() const {
  if (signal != 0) return text("was killed by signal {} ({})", signal, strsignal(signal));
  return text("exited with status {}", code);
}

Children::Children() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the kernel would discard the exit statuses.
  const sigset_t watched = watched_signals();
  sigprocmask(SIG_BLOCK, &watched, &original_mask_);
  signals_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("watch for signals");

  Pipe pipe;
  to_guard_ = std::move(pipe.writing);
  guard_ = fork();
  if (guard_ < 0) throw_errno("start a process");
  if (guard_ == 0) {
    to_guard_ = {};
    guard(pipe.reading.get());
  }
  setpgid(guard_, guard_);
}

Children::~Children() {
  if (!std::all_of(children_.begin(), children_.end(), [](const Child& child) { return child.succeeded; })) {
    signal_all(SIGKILL);
  }
  kill(guard_, SIGKILL);
  reap(guard_);
  for (const Child& child : children_) reap(child.pid);
  // The job is over, so a request to end it must not cost its result.
  while (take_signal()) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Children::start(const std::function<int()>& body) {
  const pid_t pid = fork_dependant();
  if (pid > 0) {
    setpgid(pid, pid);  // Both do this, so that the group exists whichever runs first.
    children_.push_back({pid});
    return;
  }
  // An exception must not unwind into the child's copy of the parent.
  try {
    become_child();
    std::exit(body());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: %s\n", error.what());
  }
  _exit(1);
}

void Children::become_child() {
  setpgid(0, 0);
  const pid_t self = getpid();
  if (write(to_guard_.get(), &self, sizeof self) != sizeof self) _exit(1);
  to_guard_ = {};
  signals_ = {};
  // Outside the foreground group, using the controlling terminal would stop the child. A session of its own
  // would avoid that too, but Linux schedules each session apart, which defeats sched_yield between ranks.
  if (const Descriptor terminal{open("/dev/tty", O_RDONLY | O_CLOEXEC)}) ioctl(terminal.get(), TIOCNOTTY);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

int Children::running() const {
  return static_cast<int>(
      std::count_if(children_.begin(), children_.end(), [](const Child& child) { return !child.ended; }));
}

void Children::signal_all(int signal) const {
  for (const Child& child : children_) {
    if (getpgid(child.pid) != child.pid) kill(child.pid, signal);
    kill(-child.pid, signal);
  }
}

std::optional<Ended> Children::find_ended() {
  for (std::size_t index = 0; index < children_.size(); ++index) {
    Child& child = children_[index];
    if (child.ended) continue;
    // It stays a zombie until the destructor, so that no stranger can get its id and then our signals.
    siginfo_t state{};
    if (waitid(P_PID, child.pid, &state, WEXITED | WNOHANG | WNOWAIT) != 0) throw_errno("wait for a process");
    if (state.si_pid == 0) continue;
    Ended ended{static_cast<int>(index), child.pid};
    (state.si_code == CLD_EXITED ? ended.code : ended.signal) = state.si_status;
    child.ended = true;
    child.succeeded = ended.status() == 0;
    return ended;
  }
  return std::nullopt;
}

std::optional<Signalled> Children::take_signal() {
  for (signalfd_siginfo received{}; read(signals_.get(), &received, sizeof received) == sizeof received;) {
    const auto signal = static_cast<int>(received.ssi_signo);
    if (signal == SIGTSTP) {
      signal_all(SIGSTOP);
      raise(SIGSTOP);
      signal_all(SIGCONT);
    } else if (signal != SIGCHLD) {
      return Signalled{signal};
    }
  }
  return std::nullopt;
}

Event Children::wait(const std::vector<int>& inputs, Clock::time_point deadline) {
  std::vector<pollfd> waiting{{signals_.get(), POLLIN}};
  for (const int input : inputs) waiting.push_back({input, POLLIN});
  while (true) {
    // This consumes SIGCHLD, so it must come before the search for a child that has ended.
    if (const auto signalled = take_signal()) return *signalled;
    const auto ended = find_ended();
    wait_for_any(waiting, ended ? Clock::now() : deadline);
    for (const pollfd& input : std::span(waiting).subspan(1)) {
      if (input.revents == 0) continue;
      if (ended) children_[ended->index].ended = false;  // A later call finds it again.
      return Readable{input.fd};
    }
    if (ended) return *ended;
    if (Clock::now() >= deadline) return Expired{};
  }
}

}  // namespace tutti::launch
