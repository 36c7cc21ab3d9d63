#include "trace/command.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "input/files.h"
#include "result/usage_error.h"
#include "trace/judge.h"

namespace tutti::trace {
namespace {

constexpr std::size_t most_readers = 8;

/// Reads files on several threads, in the order in which they will be asked for.
class Readers {
 public:
  explicit Readers(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      for (const std::string& file : input::files_of(path)) {
        if (!profiles_.contains(file))
          profiles_[file] = tasks_.emplace_back([file] { return read_profile(file); }).get_future();
      }
    }
    const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    while (threads_.size() < std::min({tasks_.size(), cores, most_readers})) {
      threads_.emplace_back([this](const std::stop_token& stop) {
        for (std::size_t index = next_++; index < tasks_.size() && !stop.stop_requested(); index = next_++)
          tasks_[index]();
      });
    }
  }

  ~Readers() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  /// Nothing for a file that has been taken, as when it is named beside its folder.
  std::optional<Profile> take(const std::string& file) {
    std::future<Profile>& profile = profiles_[file];
    return profile.valid() ? std::optional(profile.get()) : std::nullopt;
  }

 private:
  std::vector<std::packaged_task<Profile()>> tasks_;
  std::map<std::string, std::future<Profile>> profiles_;
  /// The first task that no thread has. It publishes nothing.
  std::atomic<std::size_t> next_{0};
  std::vector<std::jthread> threads_;
};

}  // namespace

result::Document trace(const Options& options) {
  if (options.config == "-" && std::ranges::count(options.paths, "-") != 0)
    throw UsageError("standard input cannot be both the configuration and a trace");
  const Gates gates = options.config ? load_gates(*options.config) : Gates{};
  Readers readers(options.paths);
  std::vector<Profile> profiles;
  std::vector<result::Finding> skipped = input::read_paths(options.paths, [&](const std::string& file) {
    if (std::optional<Profile> profile = readers.take(file)) profiles.push_back(std::move(*profile));
  });
  for (result::Finding& finding : skipped) {
    if (finding.severity != result::Severity::warning) continue;
    // The gates would otherwise pass without the very rank that had trouble.
    if (options.config) finding.severity = result::Severity::error;
    finding.remedy = "Copy it again, or profile again: a rank that is killed leaves its trace unfinished.";
    finding.evidence = {{*finding.subject, std::nullopt, "it is left out of all figures"}};
  }
  result::Document document = result::document_of("trace");
  if (options.config) document.parameters = {{"config", *options.config}};
  judge(std::move(profiles), gates, document);
  result::add_findings(document, std::move(skipped));
  return document;
}

int run(const Options& options) {
  result::check_writable(options.output);
  result::check_not_read(options.output, options.paths);
  if (options.config) result::check_not_read(options.output, {*options.config});
  const result::Document document = trace(options);
  result::present(document, options.output);
  return result::exit_status(document);
}

}  // namespace tutti::trace
