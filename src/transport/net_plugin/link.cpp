#include "net_plugin/link.h"

namespace tutti::net_plugin {
namespace {

using namespace std::chrono_literals;
using transport::Direction;

/// A send that has been stuck for this long is announced to the peer's steward.
constexpr Duration patience_with_receiver = 250us;

/// The side channel can overtake the data, and a plugin may need many calls to bring a message out.
constexpr Duration patience_after_farewell = 1s;
constexpr Duration patience_after_silent_end = 100ms;
constexpr int least_tries = 32;

/// More time than this between two tries is time in which this process did not run.
constexpr Duration longest_gap = 100ms;

}  // namespace

PluginLink::PluginLink(Plugin& plugin, const Device& device, Steward& steward,
                       std::unique_ptr<transport::Link> side, std::size_t slot_bytes, Duration patience)
    : plugin_(plugin),
      device_(device),
      steward_(steward),
      patience_(patience),
      side_(std::move(side)),
      own_{.slot_bytes = std::min(slot_bytes, device.largest_message)},
      out_(plugin, Direction::out),
      in_(plugin, Direction::in) {}

PluginLink::~PluginLink() {
  if (!is_ward_) return;
  const std::lock_guard lock(steward_.mutex());
  steward_.remove(*this);
  try {
    if (step_ == Step::complete && !departure_ && !is_telling_) side_.send(Note{out_.completed(), 1});
  } catch (const Error&) {
    // The peer is gone, and needs no farewell.
  }
  out_.close();
  in_.close();
  if (listener_ != nullptr) plugin_.close_listener(listener_);
}

// ---- The caller's part ----

std::unique_lock<std::mutex> PluginLink::enter() {
  std::unique_lock lock(steward_.mutex(), std::try_to_lock);
  if (!lock) return lock;
  if (!is_ward_) steward_.add(*this);
  is_ward_ = true;
  if (failure_to_connect_) throw Error(*failure_to_connect_);
  if (step_ != Step::complete) lock.unlock();
  return lock;
}

std::size_t PluginLink::write(std::span<const iovec> pieces) {
  const auto lock = enter();
  if (!lock) return 0;
  if (departure_) throw_ending(out_);
  out_.advance();
  transport::Cursor cursor(pieces);
  const std::size_t moved = out_.fill(cursor);
  push();
  if (out_.failure()) throw_ending(out_);
  return moved;
}

bool PluginLink::is_safely_sent() {
  if (!needs_pushing_) return true;
  const auto lock = enter();
  if (!lock) return false;
  push();
  if (out_.failure() && !departure_) throw_ending(out_);
  // A peer that has read all may leave before its acknowledgement has got through.
  if (needs_pushing_ && departure_ && is_beyond_hope(out_, out_drought_, patience_after_silent_end))
    needs_pushing_ = false;
  return !needs_pushing_;
}

/// Many plugins send nothing until the receive is posted. If the peer's program is not there to post it, its
/// steward does, so that a small send need not wait for its receive.
void PluginLink::push() {
  out_.advance();
  needs_pushing_ = !out_.is_idle();
  if (!needs_pushing_ || departure_) return;
  if (!is_telling_ && told_.messages < out_.due() && out_drought_.lengthen(out_) >= patience_with_receiver) {
    told_.messages = out_.due();
    is_telling_ = true;
  }
  try {
    if (is_telling_) is_telling_ = !side_.send(told_);
  } catch (const Error&) {
    // The steward finds out why, after the notes that came before.
  }
}

std::size_t PluginLink::read(std::span<const iovec> pieces) {
  const auto lock = enter();
  if (!lock) return 0;
  transport::Cursor cursor(pieces);
  const bool said_farewell = departure_ && departure_->empty();
  if (!said_farewell) in_.expect_bytes(cursor.left());
  in_.advance();
  if (const std::size_t moved = in_.drain(cursor); moved > 0) {
    // The peer fills the slots that this has freed while the caller does other work.
    in_.advance();
    return moved;
  }

  const Duration patience = said_farewell ? patience_after_farewell : patience_after_silent_end;
  if (in_.failure() || (said_farewell && in_.completed() >= heard_.messages) ||
      (departure_ && is_beyond_hope(in_, in_drought_, patience))) {
    throw_ending(in_);
  }
  return 0;
}

Duration PluginLink::Drought::lengthen(const Lane& lane) {
  const Clock::time_point now = Clock::now();
  if (tries == 0 || lane.completed() != completed) *this = {now, lane.completed()};
  tries = std::min(tries + 1, least_tries);
  return now - since;
}

bool PluginLink::is_beyond_hope(const Lane& lane, Drought& drought, Duration patience) {
  return lane.failure() || (drought.lengthen(lane) >= patience && drought.tries == least_tries);
}

void PluginLink::throw_ending(const Lane& lane) const {
  // What we send to a peer that has left fails too, but that is not the cause.
  if (!departure_) throw Error(ErrorKind::remote, text("on {}, {}", device_.name, lane.failure()->what()));
  throw Error(ErrorKind::remote, departure_->empty() ? "the peer has closed " + name()
                                                     : text("{}, which ends {}", *departure_, name()));
}

std::string PluginLink::name() const {
  return text("the link through the network plugin {} on {}", plugin_.name(), device_.name);
}

// ---- The steward's part ----

Steward::State PluginLink::attend(Interests& interests) {
  using State = Steward::State;
  if (failure_to_connect_ || departure_) return State::resting;
  bool moved = false;
  try {
    for (; step_ != Step::complete && take_step(); moved = true)
      step_ = static_cast<Step>(static_cast<int>(step_) + 1);
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    failure_to_connect_.emplace(known != nullptr ? known->kind() : ErrorKind::system,
                                text("cannot connect on {}: {}", device_.name, error.what()));
    return State::resting;
  }

  if (step_ == Step::complete) moved = hear_notes() || moved;
  if (departure_) return State::resting;
  const bool listens = step_ == Step::hear_greeting || step_ >= Step::hear_report;
  if (listens) interests.push_back({side_.descriptor(Direction::in), POLLIN, 0});
  if (!listens) return moved ? State::moved : State::polling;

  const std::uint64_t before = in_.completed();
  if (before >= heard_.messages || in_.failure()) return State::resting;
  in_.advance();
  return moved || in_.completed() != before ? State::moved : State::polling;
}

bool PluginLink::take_step() {
  switch (step_) {
    case Step::listen:
      listener_ = plugin_.listen(device_, own_.handle);
      if (listener_ != nullptr) return true;
      throw Error(ErrorKind::system, text("the network plugin {} gave no listener", plugin_.name()));
    case Step::greet:
      return side_.send(own_);
    case Step::hear_greeting:
      if (!side_.receive(peer_)) return false;
      if (peer_.protocol == Greeting::current_protocol && peer_.slot_bytes != 0) return true;
      throw Error(ErrorKind::remote,
                  "the peer's greeting is bad; do all ranks run the same version of Tutti?");
    case Step::connect:
      return connect();
    // An end that sent and closed at once could otherwise fail the other's connecting.
    case Step::report:
      return side_.send(Note{});
    case Step::hear_report:
      return side_.receive(hearing_);
    case Step::complete:
      break;
  }
  return false;
}

bool PluginLink::connect() {
  const std::size_t slot_bytes = std::min(own_.slot_bytes, peer_.slot_bytes);
  if (!out_.is_open()) out_.open(plugin_.connect(device_, peer_.handle), slot_bytes);
  if (!in_.is_open()) in_.open(plugin_.accept(listener_), slot_bytes);
  if (in_.is_open() && out_.is_open()) {
    plugin_.close_listener(std::exchange(listener_, nullptr));
    return true;
  }

  const Clock::time_point now = Clock::now();
  connecting_ += std::min(now - std::exchange(tried_at_, now), longest_gap);
  if (connecting_ < patience_) return false;
  throw Error(
      ErrorKind::remote,
      text("the network plugin {} has made no connection in {:g} s (TUTTI_PEER_TIMEOUT), although TCP "
           "gets through; check that its network joins the two hosts",
           plugin_.name(), seconds_in(patience_)));
}

/// Whether there were any.
bool PluginLink::hear_notes() {
  bool any = false;
  try {
    for (; !departure_ && side_.receive(hearing_); any = true) {
      heard_ = hearing_;
      in_.expect_messages(heard_.messages);
      if (heard_.is_farewell != 0) departure_ = "";
    }
  } catch (const Error& error) {
    departure_ = error.what();
  }
  return any;
}

}  // namespace tutti::net_plugin
