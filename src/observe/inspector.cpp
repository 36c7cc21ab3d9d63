#include "observe/inspector.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/uncancellable.h"
#include "observe/folder.h"
#include "observe/lines.h"
#include "observe/metrics.h"

namespace tutti::observe {
namespace {

using namespace std::chrono_literals;

/// Of each of a rank's two buffers.
constexpr std::size_t most_records = 65536;
constexpr Duration longest_pause = 100ms;
constexpr Duration shortest_pause = 5ms;
constexpr Duration metrics_period = 5s;
/// A file system that hangs must not hang the program.
constexpr Duration time_to_flush = 30s;
/// The metrics of so many destroyed communicators stay in the file.
constexpr std::size_t most_ended = 64;
/// It stays in the cache between formatting and writing.
constexpr std::size_t chunk_bytes = 64 * KiB;

}  // namespace

struct Inspector::Journal {
  explicit Journal(const plugin::Subject& subject)
      : owner(text("rank {} of communicator {:#x}", subject.rank, subject.id)),
        format(subject),
        metrics(subject) {
    filling.reserve(most_records);
    taken.reserve(most_records);
  }

  /// Guards these three.
  std::mutex mutex;
  std::vector<Record> filling;
  std::uint64_t dropped = 0;
  bool has_ended = false;

  /// The scribe's.
  std::vector<Record> taken;
  std::string owner;
  LineFormat format;
  Metrics metrics;
  /// Lost records that no line, and that no warning, has told of.
  std::uint64_t unwritten_losses = 0;
  std::uint64_t unsaid_losses = 0;
};

/// The thread that writes one folder for a process. It lasts as long as the process, so that one which makes
/// many communicators still has one pair of files.
class Inspector::Scribe {
 public:
  static Scribe& of(const std::string& folder) {
    struct Scribes {
      std::mutex mutex;
      /// A forked child makes its own.
      std::map<std::pair<pid_t, std::string>, Scribe> by_folder;
    };
    static auto& scribes = *new Scribes;
    const std::lock_guard lock(scribes.mutex);
    return scribes.by_folder.try_emplace({getpid(), folder}, folder).first->second;
  }

  explicit Scribe(const std::string& folder) : folder_(folder), chunk_(chunk_bytes) {
    start_thread("tutti-inspect", [this] { work(); }).detach();
  }

  void enrol(std::shared_ptr<Journal> journal) {
    const std::lock_guard lock(mutex_);
    newcomers_.push_back(std::move(journal));
    wanted_.notify_one();
  }

  void flush() {
    const Uncancellable uncancellable;
    std::unique_lock lock = lock_unless_stuck(mutex_);
    if (!lock) return;
    const std::uint64_t ticket = ++flushes_asked_;
    wanted_.notify_one();
    // After one wait in vain, the other ranks of the process need not have theirs.
    if (is_stuck_ || flushed_.wait_for(lock, time_to_flush, [&] { return flushes_done_ >= ticket; })) return;
    is_stuck_ = true;
    alert(text("the inspector has waited {} s for its folder; its last records may be lost",
               time_to_flush / 1s));
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    for (Duration pause = shortest_pause;;) {
      const auto has_news = [this] { return flushes_asked_ != flushes_done_ || !newcomers_.empty(); };
      // A rank that loses its core holds all others up, so the scribes of a job wake at the same time of day.
      const Duration rest = pause - std::chrono::system_clock::now().time_since_epoch() % pause;
      journals_.empty() ? wanted_.wait(lock, has_news) : void(wanted_.wait_for(lock, rest, has_news));
      const std::uint64_t asked = flushes_asked_;
      const bool is_flush = asked != flushes_done_;
      journals_.splice(journals_.end(), newcomers_);
      lock.unlock();
      attempt([&] {
        const bool is_busy = write_round(is_flush) > most_records / 8;
        pause = is_busy ? shortest_pause : std::min(2 * pause, longest_pause);
      });
      lock.lock();
      flushes_done_ = asked;
      is_stuck_ = false;
      flushed_.notify_all();
    }
  }

  /// False, after a warning, if `deed` fails. The next round tries again.
  template <typename Deed>
  static bool attempt(Deed deed) {
    try {
      deed();
      return true;
    } catch (const std::exception& error) {
      alert_once(text("the inspector {}; the job goes on", error.what()));
      return false;
    }
  }

  /// Gives the most records that one rank had.
  std::size_t write_round(bool is_flush) {
    std::size_t most = 0;
    for (auto place = journals_.begin(); place != journals_.end();) {
      Journal& journal = **place;
      std::unique_lock lock(journal.mutex);
      journal.taken.swap(journal.filling);
      const std::uint64_t dropped = std::exchange(journal.dropped, 0);
      const bool has_ended = journal.has_ended;
      lock.unlock();

      most = std::max(most, journal.taken.size());
      metrics_are_stale_ = metrics_are_stale_ || dropped != 0 || !journal.taken.empty();
      const bool had_losses = journal.metrics.lost() != 0;
      write_lines(journal, dropped);
      if (journal.unsaid_losses != 0 && (!had_losses || is_flush || has_ended)) {
        alert(
            text("the inspector has lost {} records of {}, which it could not write as fast as they came, or "
                 "at all",
                 journal.metrics.lost(), journal.owner));
        journal.unsaid_losses = 0;
      }
      if (has_ended) ended_.push_back(std::move(journal.metrics));
      place = has_ended ? journals_.erase(place) : std::next(place);
    }
    if (metrics_are_stale_ &&
        (is_flush || journals_.empty() || Clock::now() - metrics_written_ >= metrics_period))
      write_metrics();
    while (ended_.size() > most_ended) ended_.pop_front();
    return most;
  }

  void write_lines(Journal& journal, std::uint64_t dropped) {
    const auto count_lost = [&](std::uint64_t records) {
      journal.metrics.add_lost(records);
      journal.unwritten_losses += records;
      journal.unsaid_losses += records;
    };
    count_lost(dropped);
    const std::chrono::nanoseconds epoch =
        std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
    for (std::span<const Record> rest = journal.taken; !rest.empty();) {
      char* end = chunk_.data();
      std::size_t count = 0;
      for (; count < rest.size() && end + LineFormat::longest <= chunk_.data() + chunk_.size(); ++count) {
        journal.metrics.add(rest[count]);
        end =
            journal.format.write(end, rest[count], epoch.count(), count == 0 ? journal.unwritten_losses : 0);
      }
      if (attempt([&] { folder_.append({chunk_.data(), end}); })) {
        journal.unwritten_losses = 0;
      } else {
        count_lost(count);
      }
      rest = rest.subspan(count);
    }
    journal.taken.clear();
  }

  void write_metrics() {
    std::vector<const Metrics*> all;
    all.reserve(ended_.size() + journals_.size());
    for (const Metrics& metrics : ended_) all.push_back(&metrics);
    for (const auto& journal : journals_) all.push_back(&journal->metrics);
    metrics_written_ = Clock::now();
    metrics_are_stale_ = !attempt([&] { folder_.replace_metrics(Metrics::exposition_of(all)); });
  }

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable flushed_;
  std::list<std::shared_ptr<Journal>> newcomers_;
  std::uint64_t flushes_asked_ = 0;
  std::uint64_t flushes_done_ = 0;
  bool is_stuck_ = false;

  /// The thread's.
  Folder folder_;
  std::vector<char> chunk_;
  std::list<std::shared_ptr<Journal>> journals_;
  std::deque<Metrics> ended_;
  bool metrics_are_stale_ = false;
  Clock::time_point metrics_written_;
};

std::unique_ptr<Inspector> Inspector::open(const std::string& folder, const plugin::Subject& subject) {
  const Uncancellable uncancellable;
  try {
    Scribe& scribe = Scribe::of(folder);
    auto journal = std::make_shared<Journal>(subject);
    scribe.enrol(journal);
    return std::make_unique<Inspector>(scribe, std::move(journal));
  } catch (const std::exception& error) {
    alert_once(text("TUTTI_INSPECT is set, but the inspector {}; nothing is recorded", error.what()));
    return nullptr;
  }
}

Inspector::~Inspector() {
  {
    const std::lock_guard lock(journal_->mutex);
    journal_->has_ended = true;
  }
  flush();
}

void Inspector::add(const Record& record) {
  const std::lock_guard lock(journal_->mutex);
  journal_->filling.size() < most_records ? journal_->filling.push_back(record) : void(++journal_->dropped);
}

void Inspector::add_lost(std::uint64_t records) {
  const std::lock_guard lock(journal_->mutex);
  journal_->dropped += records;
}

void Inspector::flush() {
  scribe_.flush();
}

}  // namespace tutti::observe
