#include "verbs/ring_link.h"

#include <array>
#include <system_error>
#include <thread>

#include <arpa/inet.h>

#include "base/error.h"
#include "base/text.h"
#include "transport/cursor.h"
#include "verbs/causes.h"

namespace tutti::verbs {
namespace {

using namespace std::chrono_literals;
using transport::Cursor;

constexpr Duration look_interval = 5ms;

/// An adapter may acknowledge a write before its completion shows, so a farewell can overtake the data.
constexpr Duration patience_after_farewell = 1s;

/// A flush spins for a round trip, and then naps. It gives up after so many naps in a row with no completion:
/// by the clock, it would also count time in which this machine did not run.
constexpr Duration flush_spin = 100us;
constexpr Duration flush_nap = 1ms;
constexpr int flush_naps = 90;

}  // namespace

RingLink::RingLink(const Port& port, const Options& options, Loopback* loopback,
                   std::unique_ptr<transport::Link> side, std::size_t ring_bytes)
    : port_(port),
      options_(options),
      side_(std::move(side)),
      loopback_(loopback),
      pair_(port, Flow::ring_size_for(ring_bytes)) {}

RingLink::~RingLink() {
  if (!maker_.is_this_process() || !handshake_.complete()) return;
  try {
    flush();
    if (!departure_) side_.send(flow_.written());
  } catch (const std::exception&) {
    // The peer is gone, and needs no farewell.
  }
}

std::size_t RingLink::write(std::span<const iovec> pieces) {
  if (!connected()) return 0;
  Cursor cursor(pieces);
  std::size_t moved = 0;
  while (cursor.left() > 0 && is_sound()) {
    const std::uint32_t bytes = std::min<std::size_t>(flow_.writable(), cursor.left());
    if (bytes == 0) {
      // The caller has other links to serve, so one call takes no more than the room that it finds.
      if (moved == 0 && poll()) continue;
      break;
    }
    cursor.gather(pair_.outgoing() + flow_.write_offset(), bytes);
    check_post(pair_.post(flow_.send(bytes)));
    if (!failure_) moved += bytes;
  }
  if (moved > 0) return moved;

  return_credit();
  look_at_side_now_and_then();
  if (!is_sound()) throw_ending();
  return 0;
}

std::size_t RingLink::read(std::span<const iovec> pieces) {
  if (!connected()) return 0;
  Cursor cursor(pieces);
  if (flow_.readable() < cursor.left()) poll();
  std::size_t moved = 0;
  while (const std::uint32_t bytes = std::min<std::size_t>(flow_.readable(), cursor.left())) {
    cursor.scatter(pair_.incoming() + flow_.read_offset(), bytes);
    flow_.consumed(bytes);
    moved += bytes;
  }
  declined_ -= std::min<std::size_t>(declined_, moved);
  // The adapter cannot reach these pieces, so the rest of the loan must come through the ring.
  if (offer_ && moved == 0 && cursor.left() > 0 && flow_.may_send()) answer_offer();
  return_credit();
  if (moved == 0) check_for_more();
  return moved;
}

/// Throws if nothing more can be read.
void RingLink::check_for_more() {
  look_at_side_now_and_then();
  if (is_sound()) return;
  // Data may have come between the poll and the look.
  while (poll()) continue;
  if (flow_.readable() == 0 && !more_may_arrive()) throw_ending();
}

bool RingLink::is_safely_sent() {
  // Nothing has been written then, and what may have come cannot be booked yet.
  if (!handshake_.complete()) return true;
  if (!failure_ && flow_.needs_flush()) check_post(pair_.post_flush(flow_.id_of_all()));
  poll();
  return flow_.unacknowledged() == 0 || has_stopped_acknowledging();
}

/// True if the peer has left. Throws if the link has failed otherwise.
bool RingLink::has_stopped_acknowledging() {
  look_at_side_now_and_then();
  if (is_sound()) return false;
  // A peer that has read all may leave before its acknowledgement has got through.
  look_at_side();
  if (!departure_) throw_ending();
  return true;
}

bool RingLink::shake_hands() {
  if (failure_) throw Error(ErrorKind::remote, *failure_);
  try {
    if (!handshake_.advance(side_, pair_, options_)) return false;
  } catch (const Error& error) {
    failure_ = error.what();
    throw;
  }
  flow_ = Flow(std::min(pair_.greeting().ring_bytes, handshake_.peer().ring_bytes));
  return true;
}

/// Whether anything had completed.
bool RingLink::poll() {
  std::array<ibv_wc, 32> completions;
  const int count = pair_.poll(completions);
  if (count < 0) fail("the adapter's completion queue is broken; see this host's kernel log");
  for (int index = 0; index < count; ++index) book(completions[index]);
  for (; receives_used_ >= QueuePair::receive_batch && !failure_;
       receives_used_ -= QueuePair::receive_batch) {
    check_post(pair_.post_receive_batch());
    flow_.reposted(QueuePair::receive_batch);
  }
  return count > 0;
}

void RingLink::book(const ibv_wc& completion) {
  if (completion.status != IBV_WC_SUCCESS) {
    if (failure_) return;
    fail(text(
        "{} (status {}, vendor code {:#x}): {}", library().ibv_wc_status_str(completion.status),
        static_cast<int>(completion.status), completion.vendor_err,
        port_.outage().value_or(explain_completion(completion.status, port_.endpoint().network, options_))));
  } else if ((completion.opcode & IBV_WC_RECV) == 0) {
    flow_.completed(completion.wr_id);
  } else if (!garbled_ && completion.opcode == IBV_WC_RECV_RDMA_WITH_IMM &&
             take_message(ntohl(completion.imm_data))) {
    ++receives_used_;
  } else {
    garbled_ = true;
    fail("the peer sent a message that breaks the protocol");
  }
}

/// False if it breaks the protocol.
bool RingLink::take_message(std::uint32_t immediate) {
  const std::optional<Notice::Kind> kind = Flow::notice_in(immediate);
  return flow_.arrived(immediate) && (!kind || take_notice(*kind));
}

void RingLink::return_credit() {
  if (flow_.credit_is_due() && is_sound()) check_post(pair_.post(flow_.send(0)));
}

void RingLink::check_post(int error) {
  if (error == 0) return;
  // If the queue pair has failed, a completion says why.
  std::array<ibv_wc, 1> completion;
  while (pair_.poll(completion) > 0) book(completion[0]);
  fail(text("the adapter refused a request: {}", std::generic_category().message(std::abs(error))));
}

void RingLink::fail(std::string_view cause) {
  if (!failure_) failure_ = text("{} failed: {}", name(), cause);
}

void RingLink::look_at_side() {
  if (departure_) return;
  try {
    if (side_.receive(peer_written_)) departure_ = {Clock::now(), ""};
  } catch (const Error& error) {
    departure_ = {Clock::now(), error.what()};
  }
}

void RingLink::look_at_side_now_and_then() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + look_interval;
  look_at_side();
}

bool RingLink::more_may_arrive() const {
  return !failure_ && departure_ && departure_->cause.empty() && flow_.received() != peer_written_ &&
         Clock::now() < departure_->seen + patience_after_farewell;
}

void RingLink::throw_ending() {
  // What we send to a peer that has left fails too, but that is not the cause.
  look_at_side();
  if (!departure_) throw Error(ErrorKind::remote, failure_.value_or(""));
  if (!departure_->cause.empty()) {
    throw Error(ErrorKind::remote, text("{}, which ends {}", departure_->cause, name()));
  }
  while (poll()) continue;
  const std::uint32_t missing = peer_written_ - flow_.received();
  throw Error(ErrorKind::remote,
              text("the peer has closed {}{}", name(),
                   missing == 0 ? "" : text(", and its last {} bytes have not arrived", missing)));
}

std::string RingLink::name() const {
  return describe_link(port_.endpoint(), handshake_.peer().endpoint);
}

/// Destroying the queue pair drops what the peer has not acknowledged.
void RingLink::flush() {
  if (flow_.unacknowledged() == 0 || !is_sound()) return;
  if (flow_.needs_flush()) check_post(pair_.post_flush(flow_.id_of_all()));
  const Clock::time_point spin_until = Clock::now() + flush_spin;
  for (int naps = 0; flow_.unacknowledged() > 0 && is_sound() && naps < flush_naps;) {
    const std::uint32_t before = flow_.unacknowledged();
    poll();
    if (flow_.unacknowledged() < before) {
      naps = 0;
    } else if (Clock::now() > spin_until) {
      look_at_side();
      std::this_thread::sleep_for(flush_nap);
      ++naps;
    }
  }
}

}  // namespace tutti::verbs
