#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "comm/network.h"
#include "cuda/berth.h"
#include "observe/observer.h"

namespace tutti::comm {

/// The thread that takes a rank's calls on CUDA memory across nodes. Kernels bring it the data, a segment at
/// a time, through the dock. It makes no CUDA call, so nothing on the GPU can hold it up, and graphs replay.
class Courier {
 public:
  /// `observer` may be null.
  Courier(const cuda::Berth& berth, Network::Side& side, health::Health& health, observe::Observer* observer);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  /// Ends every wait of the rank's kernels, present and future.
  ~Courier();

  /// From now on, the kernels of large messages ask it whether the adapters move their data in place.
  void choose_routes() const {
    berth_.ask_for_routes_from(transport::smallest_loan(transport::Purpose::messages));
  }

 private:
  class LegTask;

  void work();
  bool await_order();
  void serve_order();

  cuda::Berth berth_;
  Network::Side& side_;
  health::Health& health_;
  observe::Observer* observer_;

  /// The stamp of the order that was served last, and how many of the announced ones have been.
  std::uint64_t last_order_ = 0;
  std::uint64_t orders_ = 0;
  /// How many calls have run, by their queues.
  std::map<int, std::uint64_t> numbers_;

  /// Publishes nothing.
  std::atomic<bool> ending_{false};
  std::thread thread_;
};

}  // namespace tutti::comm
