#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "base/call.h"
#include "plugin/abi.h"
#include "plugin/library.h"
#include "plugin/subject.h"

namespace tutti::plugin {

/// One rank's use of a tuner plugin. Any thread may ask it.
class Tuner {
 public:
  /// The predicted seconds of each shape that may be used.
  struct Costs {
    std::optional<double> tree;
    std::optional<double> ring;
  };

  /// Null if there is no tuner that can be used. A warning then says why, if one was expected.
  static std::unique_ptr<Tuner> open(const Settings::Plugins& names, const Subject& subject);

  explicit Tuner(Library library) : library_(std::move(library)) {}
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner();

  /// `bytes` is the size of the larger buffer. There is a shape only if the plugin has changed the costs.
  Advice advise(Collective collective, std::size_t bytes, const Costs& costs);

 private:
  int start(const Subject& subject);
  int ask(int function, std::size_t bytes, abi::CostTable& table, int& channels);

  Library library_;
  /// The plugin may keep their addresses.
  abi::NvlinkDomains domains_{};
  abi::TunerConstants constants_{};
  void* context_ = nullptr;
  bool is_open_ = false;

  /// Plugins expect one question at a time.
  std::mutex mutex_;
  bool has_failed_ = false;
};

}  // namespace tutti::plugin
