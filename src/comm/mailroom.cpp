#include "comm/mailroom.h"

#include <algorithm>
#include <set>

namespace tutti::comm {

/// All that concerns one peer.
struct Mailroom::Slot {
  /// Of its next message. It is whole when `header_bytes` is its size.
  Signature header;
  std::size_t header_bytes = 0;
  /// No more will come, so a receive from any peer does not wait for this one.
  bool is_closed = false;

  /// At most one of these two is there. The second may fill `parcel`.
  std::unique_ptr<Glance> glance;
  std::optional<Step> receive;
  std::optional<Parcel> parcel;

  bool has_header() const { return header_bytes == sizeof header; }
};

/// Waits for the signature of a peer's next message.
class Mailroom::Glance final : public Task {
 public:
  Glance(Communicator& communicator, int peer, Slot& slot)
      : communicator_(communicator), peer_(peer), slot_(slot) {
    communicator.supervise(*this, Call{.signature = {.collective = Collective::receive},
                                       .number = communicator.receives_from(peer) + 1});
    if (mesh != nullptr) connection_ = &mesh->connection(peer, transport::Purpose::messages);
  }
  ~Glance() override {
    if (connection_ != nullptr) connection_->stop_listening();
  }

  /// Whether it is a failure if the peer has left.
  bool is_needed = true;

  Progress advance() override {
    // What a rank has posted is visible once it is seen to have left.
    const health::Ledger& ledger = health->ledger();
    bool has_left = ledger.is_neighbour(peer_) && ledger.fate(peer_) != health::Fate::active;
    Progress progress;
    try {
      look(progress);
    } catch (const health::Symptom&) {
      if (is_needed) throw;
      has_left = true;
    }
    slot_.is_closed = has_left && !is_needed && !slot_.has_header();
    progress.done = slot_.has_header() || slot_.is_closed;
    return progress;
  }

 private:
  void look(Progress& progress) {
    if (connection_ != nullptr) {
      const iovec rest{reinterpret_cast<std::byte*>(&slot_.header) + slot_.header_bytes,
                       sizeof slot_.header - slot_.header_bytes};
      slot_.header_bytes += connection_->move(transport::Direction::in, {&rest, 1}, progress);
    } else if (const Signature* header = communicator_.node().next_message_from(peer_)) {
      slot_.header = *header;
      slot_.header_bytes = sizeof slot_.header;
    } else {
      progress.awaited.add(peer_);
    }
  }

  Communicator& communicator_;
  int peer_;
  Slot& slot_;
  transport::Connection* connection_ = nullptr;
};

/// Copies a parcel into the buffer of its receive.
class Mailroom::Handover final : public Task {
 public:
  Handover(Communicator& communicator, const Posting& posting, Parcel parcel)
      : job_(*posting.job),
        parcel_(std::move(parcel)),
        expected_(matching_send(posting.call.signature, communicator.rank())),
        copy_(posting.call.receive, parcel_.data.data(), parcel_.data.size(), 256 * KiB,
              host::Stores::plain) {
    expected_.sequence = parcel_.signature.sequence;
    communicator.supervise(*this, Call{.signature = posting.call.signature, .number = expected_.sequence});
  }

  Progress advance() override {
    if (parcel_.signature != expected_)
      throw health::disagreement_with(parcel_.peer, parcel_.signature, expected_);
    const Progress progress = copy_.advance();
    if (progress.done) --job_.unfinished;
    is_done = progress.done;
    return progress;
  }

  bool is_done = false;

 private:
  Job& job_;
  Parcel parcel_;
  Signature expected_;
  host::LocalCopy copy_;
};

Mailroom::Mailroom(Communicator& communicator, std::mutex& admission)
    : communicator_(communicator), admission_(admission) {}

Mailroom::~Mailroom() = default;

bool Mailroom::Posting::takes(int peer, const Signature& message) const {
  return (call.peer() == peer || call.peer() == Job::any_peer) && call.signature.history == message.history;
}

Mailroom::Slot& Mailroom::slot_of(int peer) {
  std::unique_ptr<Slot>& slot = slots_[peer];
  if (!slot) slot = std::make_unique<Slot>();
  return *slot;
}

void Mailroom::add_tasks(std::vector<Task*>& tasks) {
  handovers_.remove_if([](const Handover& handover) { return handover.is_done; });
  for (const auto& [peer, slot] : slots_) settle(*slot);
  hand_over_parcels();
  for (const auto& [peer, slot] : slots_) {
    if (slot->has_header()) begin_receive(peer, *slot);
  }
  renew_glances();

  for (Handover& handover : handovers_) tasks.push_back(&handover);
  for (const auto& [peer, slot] : slots_) {
    if (slot->receive) tasks.push_back(&*slot->receive);
    if (slot->glance) tasks.push_back(slot->glance.get());
  }
}

void Mailroom::settle(Slot& slot) {
  if (slot.has_header() || slot.is_closed) slot.glance.reset();
  if (!slot.receive || !slot.receive->is_done()) return;
  slot.receive.reset();
  if (slot.parcel) parcels_.push_back(*std::exchange(slot.parcel, std::nullopt));
}

void Mailroom::hand_over_parcels() {
  parcels_.remove_if([this](Parcel& parcel) {
    const auto posting = std::ranges::find_if(
        posted_, [&](const Posting& each) { return each.takes(parcel.peer, parcel.signature); });
    if (posting == posted_.end()) return false;
    if (posting->call.peer() == Job::any_peer) posting->job->source = parcel.peer;
    handovers_.emplace_back(communicator_, *posting, std::move(parcel));
    posted_.erase(posting);
    return true;
  });
}

void Mailroom::begin_receive(int peer, Slot& slot) {
  const Signature& header = slot.header;
  const auto posting =
      std::ranges::find_if(posted_, [&](const Posting& each) { return each.takes(peer, header); });
  const auto looks_past = [&](const Posting& each) { return each.takes(peer, each.call.signature); };
  Posting taken{};
  if (posting != posted_.end()) {
    taken = *posting;
    posted_.erase(posting);
    if (taken.call.peer() == Job::any_peer) taken.job->source = peer;
  } else if (std::ranges::any_of(posted_, looks_past)) {
    taken.call.signature = {
        .history = header.history,
        .count = std::min<std::uint64_t>(header.count, PTRDIFF_MAX / size_of(header.type)),
        .collective = Collective::receive,
        .type = std::min(header.type, DataType::float8_e5m2)};
    slot.parcel = {peer, header, std::vector<std::byte>(taken.call.bytes())};
    taken.call.receive = slot.parcel->data.data();
  } else {
    return;
  }
  taken.call.signature.root = peer;
  {
    const std::lock_guard lock(admission_);
    communicator_.admit(taken.call);
  }
  slot.receive.emplace(communicator_, taken.job, taken.call, header);
  slot.header_bytes = 0;
}

void Mailroom::renew_glances() {
  std::set<int> needed;
  for (const Posting& posting : posted_) needed.insert(posting.call.peer());
  std::set<int> wanted;
  if (needed.erase(Job::any_peer) != 0) {
    const int rank = communicator_.rank();
    for (int peer = 0; peer < communicator_.ranks(); ++peer) {
      if (peer != rank && !slot_of(peer).is_closed) wanted.insert(peer);
    }
    // All have left, and the wait for one of them then ends in the right error.
    if (wanted.empty()) needed.insert((rank + 1) % communicator_.ranks());
  }
  wanted.insert(needed.begin(), needed.end());

  for (const int peer : wanted) slot_of(peer);
  for (const auto& [peer, slot] : slots_) {
    if (!wanted.contains(peer)) {
      slot->glance.reset();
    } else if (!slot->receive) {
      if (!slot->glance) slot->glance = std::make_unique<Glance>(communicator_, peer, *slot);
      slot->glance->is_needed = needed.contains(peer);
      if (slot->glance->is_needed) slot->is_closed = false;
    }
  }
}

bool Mailroom::is_receiving() const {
  return !handovers_.empty() ||
         std::ranges::any_of(slots_, [](const auto& entry) { return entry.second->receive.has_value(); });
}

void Mailroom::clear() {
  posted_.clear();
  handovers_.clear();
  slots_.clear();
}

}  // namespace tutti::comm
