#include "doctor/load.h"

#include <csignal>
#include <cstring>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "result/usage_error.h"

namespace tutti::doctor {

std::optional<result::Finding> run_program(std::vector<std::string> words, bool keep_output_clean) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (keep_output_clean) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // Ctrl-C ends the program, and the counters are still reported. Unlike an ignored signal, a handled one is
  // not passed on to it.
  const auto interrupt = std::signal(SIGINT, [](int) {});
  std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw UsageError(text("cannot run {}: {}", words[0], std::strerror(error)));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::signal(SIGINT, interrupt);
  if (status == 0) return std::nullopt;
  const std::string end = WIFEXITED(status) ? text("exited with status {}", WEXITSTATUS(status))
                                            : text("was ended by signal {}", WTERMSIG(status));
  const bool was_stopped = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
  return result::Finding{.id = "command-failed",
                         .severity = was_stopped ? result::Severity::warning : result::Severity::error,
                         .subject = words[0],
                         .message = "the command " + end,
                         .remedy = "`tutti explain` reads its log.",
                         .evidence = {{words[0], std::nullopt, end}}};
}

}  // namespace tutti::doctor
