#include "observe/observer.h"

#include "base/clock.h"
#include "observe/advisor.h"
#include "observe/inspector.h"
#include "plugin/profiler.h"

namespace tutti::observe {
namespace {

std::uint64_t nanoseconds_now() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

class Audience final : public Observer {
 public:
  Audience(const Settings& settings, const plugin::Subject& subject, const Advisor& advisor)
      : rank_(subject.rank),
        advisor_(advisor),
        tuner_(plugin::Tuner::open(settings.plugins, subject)),
        profiler_(plugin::Profiler::open(settings.plugins, subject,
                                         [this](const Call& call) { return advisor_.algorithm_of(call); })),
        inspector_(settings.inspection_folder.empty()
                       ? nullptr
                       : Inspector::open(settings.inspection_folder, subject)) {}

  bool is_empty() const { return !tuner_ && !keeps_time(); }
  bool keeps_time() const override { return profiler_ || inspector_; }

  Advice advise(const Call& call) override { return tuner_ ? advisor_.advise(*tuner_, call) : Advice(); }

  void announce(std::span<const Call> calls) override {
    if (profiler_) profiler_->announce(calls);
  }

  std::uint64_t begin(const Call& made) override {
    const std::uint64_t now = nanoseconds_now();
    if (!profiler_) return now;
    for_each_end(made, [&](const Call& call) { profiler_->begin(call, now); });
    return nanoseconds_now();
  }

  void end(const Call& made, std::uint64_t began) override {
    const std::uint64_t now = nanoseconds_now();
    for_each_end(made, [&](const Call& call) {
      note(call, now - began, now, is_on_cuda(call) ? Timer::courier : Timer::host);
      if (profiler_) profiler_->end(call, now);
    });
  }

  void take(std::span<const Timing> timings, std::uint64_t lost) override {
    if (inspector_ && lost != 0) inspector_->add_lost(lost);
    const std::uint64_t now = nanoseconds_now();
    for (const Timing& timing : timings) {
      const Call timed{.signature = timing.signature, .number = timing.number};
      for_each_end(timed, [&](const Call& call) {
        note(call, timing.ended > timing.began ? timing.ended - timing.began : 0, now, Timer::gpu);
        if (!profiler_) return;
        profiler_->begin(call, timing.began);
        profiler_->end(call, timing.ended);
      });
    }
  }

  void flush() override {
    if (inspector_) inspector_->flush();
  }

 private:
  /// A send to oneself also does the work of its receive.
  template <typename Visit>
  void for_each_end(const Call& call, Visit visit) const {
    const bool is_to_self = is_point_to_point(call.signature.collective) && call.peer() == rank_;
    if (is_to_self && call.signature.collective == Collective::receive) return;
    visit(call);
    if (!is_to_self) return;
    Call receive = call;
    receive.signature.collective = Collective::receive;
    visit(receive);
  }

  void note(const Call& call, std::uint64_t nanoseconds, std::uint64_t now, Timer timer) const {
    if (inspector_)
      inspector_->add(
          {call.number, call.bytes(), nanoseconds, now, call.peer(), call.signature.collective, timer});
  }

  int rank_;
  Advisor advisor_;
  std::unique_ptr<plugin::Tuner> tuner_;
  std::unique_ptr<plugin::Profiler> profiler_;
  std::unique_ptr<Inspector> inspector_;
};

}  // namespace

std::unique_ptr<Observer> Observer::open(const Settings& settings, const plugin::Subject& subject,
                                         const plan::Selector& selector, std::size_t two_shot_from) {
  auto audience = std::make_unique<Audience>(settings, subject, Advisor(subject, selector, two_shot_from));
  return audience->is_empty() ? nullptr : std::move(audience);
}

}  // namespace tutti::observe
