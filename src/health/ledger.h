#pragma once

#include <atomic>
#include <optional>

#include "base/carver.h"
#include "base/doorbell.h"
#include "bootstrap/roster.h"
#include "bootstrap/window.h"
#include "health/complaint.h"
#include "health/fate.h"
#include "health/record.h"
#include "net/handshake.h"

namespace tutti::health {

struct Sizes {
  int node_ranks;
  int ranks;
  std::size_t roster_bytes;
};

/// The start of a window. It gives `tutti status` all that it needs to read the rest, and to call the other
/// nodes.
struct Papers {
  /// The protocol's, which covers the layout. Publishes the rest, and the roster.
  std::atomic<std::uint32_t> version;
  int node;
  Sizes sizes;
  net::Credentials credentials;
  FixedText<256> name;
};

/// One rank's part of the ledger. The arrays have an entry for the calls on each kind of memory.
struct Member {
  /// Set once the rank has its lock.
  alignas(line_pair) std::atomic<bool> has_joined;
  /// The rank's process has begun to run its exit handlers.
  std::atomic<bool> is_exiting;
  /// Publishes `complaint`, which never changes after that.
  std::atomic<bool> complains;
  Complaint complaint;

  /// The verdict, if this rank was the first on its node to have it.
  ErrorKind cause_kind;
  FixedText<900> cause;
  CallName failed_call;

  /// These publish nothing.
  alignas(line_pair) std::atomic<Clock::time_point> last_call_at;
  std::array<std::atomic<std::uint64_t>, collective_count> counts;

  /// Of the collectives as they are called, and of those on CUDA memory that cross nodes as their streams
  /// come to them. Graphs make the two differ.
  std::array<Record, 2> collectives;
  Record messages;
  std::array<WaitSlot, 2> waits;
  std::array<Delays, 2> delays;

  const Record& record_of(Memory memory) const { return collectives[static_cast<int>(memory)]; }
};

/// Number 0 if the rank has made none.
CallName last_call_of(const Member& member);

/// The part of a node's window in which its ranks keep what they do, what they know of all ranks, and the
/// verdict. Any thread may use it.
class Ledger {
  struct Common;

 public:
  struct Layout {
    Layout(Carver& carver, const Sizes& sizes);

    Papers* papers;
    Common* common;
    Member* members;
    /// By rank. A fate publishes all that the rank has posted, and a mark of lateness nothing.
    std::atomic<Fate>* fates;
    std::atomic<bool>* late;
    std::byte* roster;
  };

  Ledger(const bootstrap::Window& window, const Layout& layout, const bootstrap::Roster& roster, int node);

  const bootstrap::Roster& roster() const { return roster_; }
  int node() const { return node_; }
  /// In the order of their places.
  std::span<const int> neighbours() const { return neighbours_; }
  bool is_neighbour(int rank) const { return roster_.map().node_of(rank) == node_; }
  Member& member(int place) const { return layout_.members[place]; }
  Doorbell& doorbell() const { return layout_.common->doorbell; }

  Fate fate(int rank) const { return layout_.fates[rank].load(std::memory_order_acquire); }
  /// A rank that is out stays as it is, unless the reason was unknown.
  void set_fate(int rank, Fate fate) const;
  /// Asks the kernel, at one system call, whether a neighbour that seems to be there still is.
  Fate true_fate(int place) const;
  /// That of a neighbour whose process has ended.
  Fate fate_at_end(int place) const { return member(place).is_exiting ? Fate::exited : Fate::dead; }
  /// Whether a neighbour's process is stopped by a signal or a debugger.
  bool is_stopped(int place) const;

  struct Death {
    int rank;
    Clock::time_point noticed_at;
  };
  std::optional<Death> first_death() const;

  bool is_late(int rank) const { return layout_.late[rank].load(std::memory_order_relaxed); }
  void mark_late(int rank) const { layout_.late[rank].store(true, std::memory_order_relaxed); }

  bool has_verdict() const { return layout_.common->verdict.load(std::memory_order_acquire) != 0; }
  /// Its lists have all ranks that are late or lost by now.
  std::optional<Verdict> verdict() const;
  /// If there is one already, only the lists count. One thread at a time may call it for each `place`.
  void set_verdict(int place, const Verdict& verdict) const;

  /// True for one caller on the node in each `period`.
  bool is_time_to_probe(Duration period) const;

  /// The highest ballot that any rank of the node has seen, and when one last did. See Inquest.
  std::atomic<std::uint64_t>& ballot() const { return layout_.common->ballot; }
  std::atomic<Clock::time_point>& ballot_seen_at() const { return layout_.common->ballot_seen_at; }

 private:
  struct Common {
    Doorbell doorbell;
    /// 0, or one more than the place whose `cause` is the verdict. Publishes it, the marks and the fates.
    alignas(line_pair) std::atomic<std::uint32_t> verdict;

    /// 0, or one more than a rank. Publishes `first_death_at`.
    alignas(line_pair) std::atomic<int> first_dead;
    std::atomic<Clock::time_point> first_death_at;
    /// These publish nothing.
    std::atomic<Clock::time_point> next_probe;
    std::atomic<std::uint64_t> ballot;
    std::atomic<Clock::time_point> ballot_seen_at;
  };

  const bootstrap::Window& window_;
  Layout layout_;
  const bootstrap::Roster& roster_;
  int node_;
  std::span<const int> neighbours_;
};

/// For the node's first rank.
void write_papers(const Ledger::Layout& layout, const Sizes& sizes, const bootstrap::Roster& roster, int node,
                  const net::Credentials& credentials, std::string_view name);

/// Tells communicators apart, for people. It is the same on all ranks, and gives no secret away.
std::string short_id(const net::Credentials& credentials);

/// What messages call a communicator: its name in quotes, or else its id.
std::string label_for(std::string_view name, const net::Credentials& credentials);

}  // namespace tutti::health
