#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "base/call.h"
#include "plugin/abi.h"
#include "plugin/library.h"
#include "plugin/subject.h"

namespace tutti::plugin {

/// One rank's use of a profiler plugin. Any thread may call it.
///
/// As in NCCL, the events of a call start and stop when it is made, and its work is a later child of theirs:
/// a kernel on one channel, even where the host does it.
class Profiler {
 public:
  /// Gives NCCL's number for the algorithm that a collective takes, or -1 if that is not known.
  using AlgorithmOf = std::function<int(const Call&)>;

  /// Null if there is no profiler that can be used. A warning then says why, if one was expected.
  static std::unique_ptr<Profiler> open(const Settings::Plugins& names, const Subject& subject,
                                        AlgorithmOf algorithm_of);

  Profiler(const Library& library, Subject subject, AlgorithmOf algorithm_of);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Tells of calls that are made together. It leaves out those that have no number yet.
  void announce(std::span<const Call> calls);

  /// The work of a call, with times in nanoseconds. A call that was not announced, or that a graph replays,
  /// is announced first.
  void begin(const Call& call, std::uint64_t time);
  void end(const Call& call, std::uint64_t time);

 private:
  /// A call whose work has not ended.
  struct Pending {
    Call call;
    void* event;
    bool has_begun = false;
    void* kernel = nullptr;
  };
  using Place = std::deque<Pending>::iterator;

  int start_plugin(const Library& library);
  int wanted() const;
  void emit(std::span<const Call> calls);
  Place find(const Call& call, bool has_begun);

  void* start(int kind, void* parent, abi::Event event = {}) const;
  void stop(void* handle) const;
  abi::Event describe_collective(const Call& call, void* group) const;
  abi::Event describe_message(const Call& call, void* group) const;

  int version_;
  abi::ProfilerV5 table_;
  /// The plugin may keep the address of the name.
  Subject subject_;
  AlgorithmOf algorithm_of_;
  /// One for the process, which the plugin may change at any time. It publishes nothing.
  int& mask_;
  void* context_ = nullptr;
  bool is_open_ = false;

  std::mutex mutex_;
  std::deque<Pending> pending_;
};

}  // namespace tutti::plugin
