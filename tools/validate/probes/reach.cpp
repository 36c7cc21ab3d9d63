// Whether nodes can call each other.

#include <list>

#include "base/text.h"
#include "launch/wait.h"
#include "validate/crew/line.h"
#include "validate/probes/probes.h"

namespace tutti::validate {
namespace {

/// Half of what a listener takes at once.
constexpr std::size_t most_knocks = 128;

/// Knocks at the doors of the trial's other nodes, many at a time.
class Knocker {
 public:
  explicit Knocker(const Assignment& assignment)
      : assignment_(assignment),
        ends_(assignment.order.details.at("ends")),
        own_(ends_.at(assignment.order.position).nic.door),
        patience_(duration_of(effort_of(assignment).stall_seconds)) {}

  /// Each node starts at its own neighbour, so that they do not all come to one.
  std::map<int, std::string> run() {
    const int count = static_cast<int>(ends_.size());
    for (int step = 1; step < count || !knocks_.empty();) {
      for (; step < count && knocks_.size() < most_knocks; ++step)
        start((assignment_.order.position + step) % count);
      knocks_.remove_if([&](Knock& knock) { return is_over(knock); });
      Interests interests;
      for (const Knock& knock : knocks_) interests.push_back(knock.line.interest());
      if (!knocks_.empty()) launch::wait_for_any(interests, knocks_.front().deadline);
      assignment_.report();
    }
    return std::move(troubles_);
  }

 private:
  struct Knock {
    int position;
    Line line;
    Clock::time_point deadline;
  };

  net::Address door_of(int position) const {
    return topology::as_seen_from(own_, ends_[position].nic.door.address);
  }

  void note(int position, std::string_view cause) {
    troubles_[position] =
        text("{} cannot call {}: {}", net::Address{own_.address.family, 0, 0, own_.address.bytes}.describe(),
             door_of(position).describe(), cause);
  }

  void start(int position) {
    try {
      knocks_.push_back({position, Line::dial(door_of(position), assignment_.credentials, own_.address),
                         Clock::now() + patience_});
      knocks_.back().line.send(Subject::knock);
    } catch (const Error& error) {
      note(position, error.what());
    }
  }

  bool is_over(Knock& knock) {
    try {
      if (knock.line.receive()) return true;
      if (Clock::now() < knock.deadline) return false;
      note(knock.position, text("no answer within {:g} s", seconds_in(patience_)));
    } catch (const Error& error) {
      note(knock.position, error.what());
    }
    return true;
  }

  const Assignment& assignment_;
  std::vector<RailEnd> ends_;
  topology::Endpoint own_;
  Duration patience_;
  std::list<Knock> knocks_;
  std::map<int, std::string> troubles_;
};

}  // namespace

std::map<int, std::string> reach(const Assignment& assignment) {
  return Knocker(assignment).run();
}

}  // namespace tutti::validate
