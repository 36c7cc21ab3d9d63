#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "transport/link.h"
#include "verbs/flow.h"
#include "verbs/handshake.h"

namespace tutti::verbs {

class Loopback;

/// A link that writes into a ring at the peer. docs/rdma.md has the protocol, and why its ordering holds.
class RingLink final : public transport::Link {
 public:
  /// The first three outlive it. `loopback` is needed only for a GPU's memory.
  RingLink(const Port& port, const Options& options, Loopback* loopback,
           std::unique_ptr<transport::Link> side, std::size_t ring_bytes);
  ~RingLink() override;

  std::size_t write(std::span<const iovec> pieces) override;
  std::size_t read(std::span<const iovec> pieces) override;
  bool is_safely_sent() override;

  std::size_t lend(const iovec& piece, const transport::Hold& home) override;
  std::size_t fetch(const iovec& piece, const transport::Hold& home) override;
  std::optional<std::size_t> loan_ahead() override;
  bool is_safely_read() override;
  void recall() override;
  transport::Tally moved_in_place() const override { return tally_; }

 private:
  /// What this end has offered.
  struct Loan {
    transport::Hold home;
    std::byte* data;
    std::uint32_t bytes;
    /// These count from its start. The first is empty until the answer has come.
    std::optional<std::uint32_t> sent;
    std::uint32_t fetched = 0;
    std::uint32_t reported = 0;
  };

  /// A read of what the peer has offered.
  struct Fetch {
    transport::Hold home;
    std::uint32_t bytes;
    /// Of its request, and of the loopback's.
    std::uint32_t number = 0;
    std::optional<std::uint64_t> flush;
  };

  /// That the peer's end is gone, as the side channel showed.
  struct Departure {
    Clock::time_point seen;
    /// The side channel's error. Empty if the peer said farewell.
    std::string cause;
  };

  bool connected() { return handshake_.complete() || shake_hands(); }
  bool shake_hands();

  void send_rest_of_loan();
  std::uint32_t settle_loan();
  bool has_landed(const iovec& piece);
  void answer_offer();
  void notify(Notice::Kind kind, const Notice& notice);
  bool take_notice(Notice::Kind kind);

  bool is_sound() const { return !failure_ && !departure_; }
  bool poll();
  void book(const ibv_wc& completion);
  bool take_message(std::uint32_t immediate);
  void return_credit();
  void check_post(int error);
  void fail(std::string_view cause);

  void look_at_side();
  void look_at_side_now_and_then();
  void check_for_more();
  bool has_stopped_acknowledging();
  bool more_may_arrive() const;
  [[noreturn]] void throw_ending();
  std::string name() const;

  void flush();

  const Port& port_;
  const Options& options_;
  Maker maker_;
  SideChannel side_;
  Loopback* loopback_;
  /// Their memory stays registered until the queue pair has gone.
  std::optional<Loan> loan_;
  std::optional<Fetch> fetch_;
  QueuePair pair_;
  Handshake handshake_;
  Flow flow_;
  std::uint32_t receives_used_ = 0;
  /// The peer has broken the protocol, so we no longer know where its data is.
  bool garbled_ = false;

  /// The peer's that has not been answered. All that the ring holds comes before it.
  std::optional<Notice> offer_;
  std::uint32_t fetched_ = 0;
  /// What is still to be read, from the ring, of the last one that was answered.
  std::uint32_t declined_ = 0;
  /// The number of its answer, until that has been acknowledged.
  std::optional<std::uint32_t> last_answer_;
  transport::Tally tally_;

  Clock::time_point next_look_;
  /// The peer's farewell: how much it has written in all.
  std::uint32_t peer_written_ = 0;
  std::optional<Departure> departure_;
  /// Kept, not thrown, since what came before it must still be read.
  std::optional<std::string> failure_;
};

}  // namespace tutti::verbs
