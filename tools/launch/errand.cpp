#include "launch/errand.h"

#include <array>
#include <csignal>

#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "launch/children.h"
#include "launch/program.h"

namespace tutti::launch {
namespace {

// One of these follows the answer, and so shows that it is whole.
constexpr char succeeded = '\1';
constexpr char failed = '\2';

[[noreturn]] void answer(const Descriptor& to_parent, const std::function<std::string()>& errand) {
  std::string words;
  try {
    words = errand() + succeeded;
  } catch (const std::exception& error) {
    words = std::string(error.what()) + failed;
  }
  _exit(write(to_parent.get(), words.data(), words.size()) < 0 ? 1 : 0);
}

class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(const Child&) = delete;
  ~Child() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

 private:
  pid_t pid_;
};

}  // namespace

std::optional<std::string> run_errand(std::string_view name, const std::function<std::string()>& errand,
                                      Clock::time_point deadline) {
  std::signal(SIGCHLD,
              SIG_DFL);  // If it were ignored, the child's id could be a stranger's by the time we kill it.
  Pipe pipe;
  const pid_t pid = fork_dependant();
  if (pid == 0) answer(pipe.writing, errand);
  const Child child(pid);
  pipe.writing = {};

  std::string words;
  while (!words.ends_with(succeeded) && !words.ends_with(failed)) {
    if (!wait_for({pipe.reading.get(), POLLIN}, deadline)) return std::nullopt;
    std::array<char, 1024> part{};
    const ssize_t length = read(pipe.reading.get(), part.data(), part.size());
    if (length <= 0) throw Error(ErrorKind::system, text("{} crashed", name));
    words.append(part.data(), length);
  }
  const bool has_failed = words.back() == failed;
  words.pop_back();
  if (has_failed) throw Error(ErrorKind::system, words);
  return words;
}

}  // namespace tutti::launch
