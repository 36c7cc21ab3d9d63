#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/poll.h"

namespace tutti::net_plugin {

/// The thread that connects a fabric's links, and looks after them while the program is busy elsewhere.
///
/// Plugins such as aws-ofi-nccl give each thread that connects an endpoint of its own, and shut it when a
/// connection is closed in mid-transfer. On the caller's thread, one communicator's abort would end others.
class Steward {
 public:
  enum class State : std::uint8_t { resting, polling, moved };

  class Ward {
   public:
    virtual ~Ward() = default;

    /// Does what there is to do, and adds what it waits for.
    virtual State attend(Interests& interests) = 0;
  };

  /// Called first on the thread, which keeps the result until it ends.
  using Preparation = std::function<std::shared_ptr<void>()>;

  explicit Steward(Preparation prepare) : prepare_(std::move(prepare)) {}
  Steward(const Steward&) = delete;
  Steward& operator=(const Steward&) = delete;
  ~Steward();

  /// Guards the wards, and all calls of the plugin for them.
  std::mutex& mutex() { return mutex_; }

  /// Both need the mutex to be held.
  void add(Ward& ward);
  void remove(Ward& ward);

 private:
  void serve();

  Preparation prepare_;
  Wakeup wakeup_;
  std::mutex mutex_;
  std::vector<Ward*> wards_;
  bool ending_ = false;
  /// Starts with the first ward.
  std::thread thread_;
};

}  // namespace tutti::net_plugin
