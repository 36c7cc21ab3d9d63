#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/clock.h"

/// What a rank writes down in the window as it goes. One thread at a time writes each record, and any may
/// read.
namespace tutti::health {

/// The signatures of the latest calls of some kind, by their numbers.
class Record {
 public:
  static constexpr std::uint32_t length = 128;

  /// The signature's history must not be 0.
  void add(std::uint64_t number, const Signature& signature) {
    const auto words = std::bit_cast<Words>(signature);
    Entry& entry = entries_[number % length];
    entry[0].store(0, std::memory_order_relaxed);
    entry[1].store(words[1], std::memory_order_release);
    entry[2].store(words[2], std::memory_order_release);
    entry[0].store(words[0], std::memory_order_release);
    latest_.store(number, std::memory_order_release);
  }

  /// 0 if there is none.
  std::uint64_t latest() const { return latest_.load(std::memory_order_acquire); }

  /// What the place of `number` holds now, which may be a later call.
  std::optional<Signature> at(std::uint64_t number) const;

  /// For collectives. Empty if the rank has not come that far, or has gone much further.
  std::optional<Signature> find(std::uint32_t sequence) const {
    const std::optional<Signature> found = at(sequence);
    return found && found->sequence == sequence ? found : std::nullopt;
  }

 private:
  using Words = std::array<std::uint64_t, 3>;
  /// A sequence lock. Word 0, with the sequence number and the history, is 0 while add() changes the others
  /// and then publishes them; at() reads it before and after them.
  using Entry = std::array<std::atomic<std::uint64_t>, 3>;

  /// Publishes its entry.
  std::atomic<std::uint64_t> latest_;
  std::array<Entry, length> entries_;
};

/// The low bits of a collective's history hold its advice, since ranks that take different algorithms would
/// misread each other's data.
inline std::uint32_t bits_of(Advice advice) {
  return advice.blocks % 128U << 3 | static_cast<std::uint32_t>(advice.shape) << 1;
}

/// Puts `history`, a hash of all earlier collectives, into `signature`, which then goes into it.
inline void chain(Signature& signature, Advice advice, std::uint64_t& history) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  signature.history = static_cast<std::uint32_t>(history >> 42) << 10 | bits_of(advice) | 1;
  // Field by field, since a wider load would wait for the stores that have just made them.
  const std::uint64_t kind = std::uint64_t(signature.root) << 16 | unsigned(signature.collective) << 12 |
                             unsigned(signature.type) << 8 | unsigned(signature.op) << 4 |
                             unsigned(signature.memory);
  history = (std::rotl(history, 29) ^ signature.count) * odd;
  history = (std::rotl(history, 29) ^ (kind << 10 | signature.history % 1024)) * odd;
}

/// False for a collective's signature that a kernel has compared. That has no sequence number, and for a
/// history only the bits of the method that the kernel took, as if it had been advised.
inline bool is_chained(const Signature& signature) {
  return (signature.history & 1) != 0;
}

/// The reverse of bits_of().
inline Advice advice_in(const Signature& signature) {
  return {static_cast<Advice::Shape>((signature.history >> 1) % 4),
          static_cast<std::uint8_t>((signature.history >> 3) % 128)};
}

/// Stands in a message's signature for the history, and tells which collective came before it.
inline std::uint32_t place_after(std::uint64_t collective) {
  return static_cast<std::uint32_t>(collective) << 1 | 1;
}

/// Up to `most` of the latest calls in the two records, oldest first.
std::vector<Signature> latest_calls(const Record& collectives, const Record& messages, std::size_t most);

/// For a collective that `record` holds, whose signature has only the low bits of its number.
inline CallName name_in(const Record& record, const Signature& call) {
  const std::uint64_t latest = record.latest();
  return {latest + static_cast<std::int32_t>(call.sequence - static_cast<std::uint32_t>(latest)),
          call.collective};
}

/// Like "all_reduce #412".
std::string describe(CallName call);
/// Stands for whatever one of the program's own kernels waits for.
inline constexpr CallName programmed_wait{0, Collective::receive};
/// Like "all_reduce #412 (1000 float32, sum)".
std::string describe(const Signature& call);

/// How long a rank spent in one collective from the moment that it first had to wait. Of a collective in
/// which all need all, the rank that arrives last spends least.
struct Delay {
  std::uint32_t sequence;
  std::uint32_t microseconds;
};

/// The latest collectives in which a rank had to wait.
class Delays {
 public:
  static constexpr std::uint32_t length = 128;

  void add(Delay delay) { entries_[delay.sequence % length].store(delay, std::memory_order_relaxed); }
  std::vector<Delay> all() const;

 private:
  /// They publish nothing.
  std::array<std::atomic<Delay>, length> entries_;
};

/// A call that cannot go on at present.
struct Wait {
  CallName call;
  Duration lasted{};
  /// Whoever was waiting has stopped looking.
  bool is_stale = false;
  std::vector<int> awaited;
};

/// Holds a wait while it lasts. A reader may see parts of two posts.
class WaitSlot {
 public:
  /// It must be posted again several times a second.
  void post(const Wait& wait);
  void clear() { posted_at_.store({}, std::memory_order_release); }
  std::optional<Wait> read() const;

 private:
  /// Publishes the rest, from post() to read(). Zero if there is no wait.
  std::atomic<Clock::time_point> posted_at_;
  std::atomic<Duration> lasted_;
  std::atomic<std::uint64_t> call_;
  /// Ends at a negative number, if not at its end.
  std::array<std::atomic<int>, 64> awaited_;
};

}  // namespace tutti::health
