// One rank of `python -m tutti.train`.

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include <sys/wait.h>

#include "base/text.h"
#include "input/words.h"
#include "launch/children.h"
#include "launch/program.h"
#include "net/listener.h"
#include "report/reader.h"
#include "trace/profile.h"
#include "validate/probes/probes.h"

namespace tutti::validate {
namespace {

namespace fs = std::filesystem;

/// The user's, which stays, or a temporary one.
class Folder {
 public:
  Folder(const Options& options, const Order& order) : is_kept_(options.trace_folder) {
    if (is_kept_) {
      path_ = fs::path(*options.trace_folder) / text("{}-ranks", order.ranks);
      return;
    }
    path_ = fs::temp_directory_path() / "tutti-train-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) throw_errno("make a folder for the trace");
  }
  Folder(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    if (!is_kept_) fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  bool is_kept_;
  std::string path_;
};

/// The first rank finds a port that is free.
net::Address meeting_place(const Assignment& assignment, const Training& training) {
  const net::Message shared = assignment.share([&] {
    net::Address own =
        training.nics.empty() ? net::resolve("127.0.0.1:1", "loopback").at(0) : training.nics[0].door.address;
    own.port = 0;
    return net::Writer().put(net::Listener(nullptr).listen(own)).message();
  });
  const auto address = net::Reader(shared).get<net::Address>();
  if (training.nics.empty()) return address;
  return topology::as_seen_from(training.nics.at(assignment.order.position).door, address);
}

void export_seat(const Assignment& assignment, const Training& training) {
  net::Address address = meeting_place(assignment, training);
  for (const auto& [name, value] : {std::pair("RANK", assignment.rank()),
                                    {"WORLD_SIZE", assignment.order.ranks},
                                    {"LOCAL_RANK", assignment.index},
                                    {"LOCAL_WORLD_SIZE", assignment.order.workers},
                                    {"MASTER_PORT", std::exchange(address.port, 0)}}) {
    setenv(name, std::to_string(value).c_str(), 1);
  }
  setenv("MASTER_ADDR", address.describe().c_str(), 1);
  unsetenv("TORCHELASTIC_USE_AGENT_STORE");
  // Gloo would take the address of the host's name, which is often a loopback one.
  setenv("GLOO_SOCKET_IFNAME",
         training.nics.empty() ? "lo" : training.nics[assignment.order.position].name.c_str(), 0);
}

std::vector<std::string> command_for(const Assignment& assignment, const Options& options,
                                     const Training& training, const Folder& folder) {
  std::vector<std::string> words{options.python,
                                 "-m",
                                 "tutti.train",
                                 "--backend",
                                 training.backend,
                                 "--device",
                                 assignment.memo.at("gpus") > 0 ? "cuda" : "cpu"};
  words.insert(words.end(), options.training_arguments.begin(), options.training_arguments.end());
  words.insert(words.end(), {"--output", folder.path()});
  if (training.sweep_bytes > 0)
    words.insert(words.end(),
                 {"--sweep", "-f", "4", "-n", "5", "-w", "1", "-e", std::to_string(training.sweep_bytes)});
  return words;
}

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void become(const std::vector<std::string>& words, int output) {
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  unblock_signals();
  const int error = launch::become(words);
  std::fprintf(stderr, "cannot run %s: %s\n", words[0].c_str(), std::strerror(error));
  _exit(127);
}

/// Libraries go on logging after the workload has said what is wrong.
std::string complaint_in(std::string_view output) {
  const std::size_t own = output.rfind("tutti.train: ");
  output = input::trim(output.substr(own == std::string::npos ? 0 : own));
  while (output.ends_with('\n')) output.remove_suffix(1);
  return std::string(own == std::string::npos ? output.substr(output.rfind('\n') + 1)
                                              : output.substr(0, output.find('\n')));
}

void run_program(const std::vector<std::string>& words, const Assignment& assignment) {
  constexpr std::size_t kept = 16 << 10;
  launch::Pipe pipe;
  const pid_t child = launch::fork_dependant();
  if (child == 0) become(words, pipe.writing.get());
  pipe.writing = {};
  std::string output;
  std::array<char, 4096> part{};
  for (ssize_t got = 0; (got = read(pipe.reading.get(), part.data(), part.size())) > 0;) {
    output.append(part.data(), got).erase(0, output.size() - std::min(output.size(), kept));
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return assignment.report();
  if (WIFSIGNALED(status)) {
    // The agent is to see a crash.
    unblock_signals();
    raise(WTERMSIG(status));
  }
  const std::string complaint = complaint_in(output);
  throw Error(ErrorKind::system, complaint.empty() ? "it " + launch::describe_end(status) : complaint);
}

}  // namespace

Json train(const Assignment& assignment, const Options& options) {
  const Training training = assignment.order.details.at("training");
  export_seat(assignment, training);
  const Folder folder(options, assignment.order);
  run_program(command_for(assignment, options, training, folder), assignment);
  if (training.sweep_bytes == 0)
    return trace::read_profile(text("{}/rank{}.pt.trace.json", folder.path(), assignment.rank()));
  if (assignment.rank() != 0) return {};
  input::Lines lines(folder.path() + "/all_reduce.json");
  const report::Readings readings = report::read_runs(lines);
  Swept swept;
  for (const result::Row& row : readings.at(0).run.rows)
    swept.sizes.push_back({row.count, row.main().time_us / 1e6});
  return swept;
}

}  // namespace tutti::validate
