#pragma once

#include <optional>
#include <variant>

#include "base/descriptor.h"
#include "base/fixed_text.h"
#include "bench/check.h"

namespace tutti::bench {

/// A rank is ready.
struct Joined {
  int rank = 0;
  int pid = 0;
  std::optional<int> gpu;
  FixedText<256> host;
  FixedText<32> bus_id;
  FixedText<128> device_name;
  FixedText<128> cpus;
};

/// Half of a row, over all ranks.
struct Half {
  double seconds = 0;
  std::optional<double> deviation;
  std::optional<Mistakes> mistakes;
};

struct Measured {
  Case row;
  Half out_of_place;
  Half in_place;
  std::optional<double> floor_seconds;
};

enum class Cause : std::uint8_t { usage, own, another_rank };

/// A worker is about to exit because of an error.
struct Failed {
  int rank = 0;
  Cause cause = Cause::own;
  FixedText<1536> message;
};

/// A worker has done all its work.
struct Finished {
  int rank = 0;
};

using Report = std::variant<Joined, Measured, Failed, Finished>;

/// Carries reports from the workers to the process that forked them.
class Channel {
 public:
  Channel();

  /// Any thread of any worker may call this.
  void send(const Report& report) const;

  /// Returns once the report has been printed, so that printing never competes with a timed loop for a core.
  /// Only one thread of one worker may call this.
  void send_and_wait(const Measured& report) const;

  int descriptor() const { return supervisor_end_.get(); }
  Report receive() const;
  void acknowledge() const;

 private:
  Descriptor supervisor_end_;
  Descriptor worker_end_;
};

}  // namespace tutti::bench
