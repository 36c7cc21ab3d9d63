// The part of a RingLink that moves registered memory in place.

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "verbs/buffer.h"
#include "verbs/loopback.h"
#include "verbs/ring_link.h"

namespace tutti::verbs {
namespace {

/// About 80 us of a 400 Gbit/s link, beside two round trips for the offer and its answer. The lender sees no
/// progress within one.
constexpr std::size_t largest_loan = 4 * MiB;

/// The peer's end can be seen before the completion that brings its answer.
constexpr Duration patience_for_answer = std::chrono::milliseconds(100);

}  // namespace

// ---- Lending ----

std::size_t RingLink::lend(const iovec& piece, const transport::Hold& home) {
  if (!connected()) return 0;
  poll();
  if (!loan_ && is_sound() && flow_.may_send()) {
    loan_ = {home, static_cast<std::byte*>(piece.iov_base),
             static_cast<std::uint32_t>(std::min(piece.iov_len, largest_loan))};
    const Place place = Buffer::remote_place(*home, port_, loan_->data);
    notify(Notice::Kind::offer, {place.address, place.key, loan_->bytes});
  }
  if (loan_ && loan_->sent) {
    send_rest_of_loan();
    if (const std::uint32_t bytes = settle_loan()) return bytes;
  }

  return_credit();
  look_at_side_now_and_then();
  const bool may_be_answered =
      loan_ && !failure_ && departure_ && Clock::now() < departure_->seen + patience_for_answer;
  if (!is_sound() && !may_be_answered) throw_ending();
  return 0;
}

/// What the peer has not fetched goes into its ring, straight from the buffer.
void RingLink::send_rest_of_loan() {
  std::uint32_t& sent = *loan_->sent;
  while (const std::uint32_t bytes = is_sound() ? std::min(flow_.writable(), loan_->bytes - sent) : 0) {
    check_post(pair_.post(flow_.send(bytes), Buffer::local_place(*loan_->home, port_, loan_->data + sent)));
    if (failure_) return;
    sent += bytes;
    if (sent == loan_->bytes && flow_.needs_flush()) check_post(pair_.post_flush(flow_.id_of_all()));
  }
}

/// Returns how many more bytes the adapters have finished with.
std::uint32_t RingLink::settle_loan() {
  const std::uint32_t sent = *loan_->sent;
  // A peer that has read all may leave before its acknowledgement has got through.
  const bool is_over = sent == loan_->bytes && departure_;
  const std::uint32_t done = is_over ? sent : sent - std::min(sent - loan_->fetched, flow_.unacknowledged());
  const std::uint32_t bytes = done - std::exchange(loan_->reported, done);
  if (done == loan_->bytes) loan_.reset();
  tally_.sent += bytes;
  return bytes;
}

// ---- Borrowing ----

std::optional<std::size_t> RingLink::loan_ahead() {
  if (!connected()) return std::nullopt;
  if (declined_ > 0) return declined_;
  if (flow_.readable() == 0 && !offer_) poll();
  if (flow_.readable() > 0) return 0;
  if (offer_) return offer_->bytes - fetched_;
  return_credit();
  check_for_more();
  return std::nullopt;
}

std::size_t RingLink::fetch(const iovec& piece, const transport::Hold& home) {
  if (!fetch_) {
    const std::optional<std::size_t> ahead = loan_ahead();
    if (!ahead) return 0;
    if (*ahead == 0 || declined_ > 0) {
      if (!home->is_on_device()) return read({&piece, 1});
      fail("the peer lent only a part of a message for the GPU");
    } else if (is_sound() && flow_.send_queue_has_room()) {
      fetch_ = {home, static_cast<std::uint32_t>(std::min(piece.iov_len, *ahead))};
      const std::uint64_t id = flow_.book_read();
      fetch_->number = flow_.posted();
      check_post(pair_.post_read(Buffer::local_place(*home, port_, piece.iov_base),
                                 {offer_->address + fetched_, offer_->key}, fetch_->bytes, id));
    }
  }
  poll();
  if (fetch_ && has_landed(piece)) {
    const bool is_last = fetched_ + fetch_->bytes == offer_->bytes;
    if (!is_last || !is_sound() || flow_.may_send()) {
      const std::uint32_t bytes = std::exchange(fetch_, std::nullopt)->bytes;
      fetched_ += bytes;
      tally_.received += bytes;
      if (is_last) answer_offer();
      return bytes;
    }
  }

  return_credit();
  look_at_side_now_and_then();
  if (!is_sound()) throw_ending();
  return 0;
}

/// A completion reaches the processor by another way than the data reaches a GPU, and may be there first.
bool RingLink::has_landed(const iovec& piece) {
  if (!flow_.has_completed(fetch_->number)) return false;
  if (!fetch_->home->is_on_device()) return true;
  if (!fetch_->flush)
    fetch_->flush = loopback_->flush(Buffer::remote_place(*fetch_->home, port_, piece.iov_base));
  return fetch_->flush && loopback_->has_done(*fetch_->flush);
}

void RingLink::answer_offer() {
  declined_ = offer_->bytes - fetched_;
  offer_.reset();
  const Notice answer{.bytes = std::exchange(fetched_, 0)};
  if (!is_sound()) return;
  notify(Notice::Kind::answer, answer);
  last_answer_ = flow_.posted();
}

bool RingLink::is_safely_read() {
  if (!last_answer_) return true;
  poll();
  if (!flow_.has_completed(*last_answer_) && !has_stopped_acknowledging()) return false;
  last_answer_.reset();
  return true;
}

// ---- Both ----

void RingLink::notify(Notice::Kind kind, const Notice& notice) {
  check_post(pair_.post_notice(flow_.notify(kind), kind, notice));
}

/// False if it breaks the protocol.
bool RingLink::take_notice(Notice::Kind kind) {
  const Notice notice = pair_.notice(kind);
  if (kind == Notice::Kind::offer) {
    if (offer_ || notice.bytes == 0 || notice.bytes > largest_loan) return false;
    offer_ = notice;
  } else {
    if (!loan_ || loan_->sent || notice.bytes > loan_->bytes) return false;
    loan_->sent = loan_->fetched = notice.bytes;
  }
  return true;
}

void RingLink::recall() {
  if (!loan_ && !fetch_) return;
  fail("its call was given up");
  // Neither adapter can be told to drop one request. Without the queue pair ours stores nothing more, and the
  // peer's read never completes, so it cannot take what the caller writes next for the data.
  pair_.sever();
  loan_.reset();
  fetch_.reset();
}

}  // namespace tutti::verbs
