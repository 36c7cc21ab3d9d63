#pragma once

#include <memory>
#include <span>

#include "base/settings.h"
#include "base/timing.h"
#include "plan/selector.h"
#include "plugin/subject.h"

namespace tutti::observe {

/// All that looks at one rank's calls: a tuner plugin, a profiler plugin and the inspector. Any thread may
/// call it. It must outlive whatever does the calls.
class Observer : public Timekeeper {
 public:
  /// Null if there is none of the three, which is all that a call then has to find out. The arguments after
  /// the settings are an Advisor's.
  static std::unique_ptr<Observer> open(const Settings& settings, const plugin::Subject& subject,
                                        const plan::Selector& selector, std::size_t two_shot_from);

  virtual Advice advise(const Call& call) = 0;

  /// Whether the functions below do anything.
  virtual bool keeps_time() const = 0;

  /// Admitted calls that are made together. One that is done at once needs no announcement.
  virtual void announce(std::span<const Call> calls) = 0;

  /// A thread of the host has begun and finished a call. end() takes what begin() gave, which is not 0.
  virtual std::uint64_t begin(const Call& call) = 0;
  virtual void end(const Call& call, std::uint64_t began) = 0;

  /// For the end of the process. Destruction does it too.
  virtual void flush() = 0;
};

}  // namespace tutti::observe
