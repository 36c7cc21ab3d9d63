#include "host/node.h"

#include <system_error>

#include "base/pages.h"
#include "base/text.h"
#include "transport/shm/peer_memory.h"

namespace tutti::host {
namespace {

constexpr std::size_t collective_buses = 2;

/// Trays of one size would otherwise compete for the same few sets of a cache.
std::size_t tray_spacing(int ranks) {
  return plan::tray_bytes(ranks) + 5 * line_pair;
}

std::size_t bytes_of_trays(int ranks) {
  return static_cast<std::size_t>(ranks) * (ranks - 1) * tray_spacing(ranks);
}

/// The same goes for the slots that a rank watches together.
constexpr std::size_t slot_spacing = shm::Ring::slot_count + 1;

}  // namespace

Node::Layout::Layout(Carver& carver, int ranks) {
  const std::size_t count = ranks;
  const std::size_t rings = (collective_buses + count) * count;
  cursors = carver.take<shm::Cursor>(rings);
  slots = carver.take<shm::Slot>(rings * slot_spacing, page_alignment);
  collective_bulk = carver.take<std::byte>(collective_buses * count * plan::collective_ring_bytes, huge_page);
  // Only between two ranks do results suit trays.
  trays = carver.take<std::byte>(bytes_of_trays(ranks) * (ranks == 2 ? 2 : 1));
  peer_bulk = carver.take<std::byte>(count * (count - 1) * plan::peer_ring_bytes(ranks), huge_page);
}

Node::Node(const Layout& layout, int rank, std::vector<Peer> peers, health::Health& health,
           const plan::HostTuning& tuning, reduce::InstructionSet instruction_set, std::uint64_t first_step)
    : layout_(layout),
      rank_(rank),
      ranks_(static_cast<int>(peers.size())),
      peers_(std::move(peers)),
      others_(RankSet::all(ranks()).without(rank)),
      health_(health),
      tuning_(tuning),
      first_step_(first_step),
      input_trays_(trays_of(0)),
      result_trays_(trays_of(1)),
      inputs_(collective_bus(0, input_rings_, input_trays_)),
      results_(collective_bus(1, result_rings_, result_trays_)) {
  for (int type = 0; type < data_type_count; ++type) {
    for (int op = 0; op < extended_op_count; ++op) {
      kernels_[type][op] = reduce::kernel_for(DataType(type), ReduceOp(op), instruction_set);
    }
  }

  incoming_rings_.reserve(ranks());
  for (int peer = 0; peer < ranks(); ++peer) {
    if (peers_[peer].can_read_us) able_readers_.add(peer);
    incoming_rings_.push_back(peer_ring(peer, rank));
    shm::Cursor* of_own_rings = layout.cursors + (collective_buses + rank) * ranks();
    shm::Cursor* of_its_rings = layout.cursors + (collective_buses + peer) * ranks();
    const shm::Outbox outbox(peer_ring(rank, peer), of_own_rings, RankSet::only(peer), first_step);
    links_to_.push_back({nullptr, nullptr, outbox, first_step});
    links_from_.push_back({incoming_rings_.data(), of_its_rings + rank, outbox, first_step});
  }
}

Bus& Node::link_to(int peer) {
  return links_to_[peer];
}

Bus& Node::link_from(int peer) {
  return links_from_[peer];
}

Bus Node::collective_bus(int index, std::vector<shm::Ring>& rings, shm::Trays& trays) const {
  const std::size_t first = static_cast<std::size_t>(index) * ranks();
  for (std::size_t ring = first; ring < first + ranks(); ++ring) {
    rings.push_back({layout_.slots + ring * slot_spacing,
                     layout_.collective_bulk + ring * plan::collective_ring_bytes,
                     plan::collective_ring_bytes});
  }
  shm::Cursor* cursors = layout_.cursors + first;
  return {rings.data(), cursors + rank_, shm::Outbox(rings[rank_], cursors, others_, first_step_),
          first_step_, &trays};
}

shm::Trays Node::trays_of(int index) const {
  return {layout_.trays + index * bytes_of_trays(ranks()), tray_spacing(ranks()), 2 * tuning_.personal_piece,
          ranks()};
}

void Node::ask_for_huge_pages() {
  has_huge_pages_ = true;
  if (ranks_ == 1) return;
  // Each rank starts at a place of its own, so they share the work.
  const std::size_t pages = (layout_.peer_bulk - layout_.collective_bulk) / huge_page;
  for (std::size_t page = 0; page < pages; ++page)
    map_as_huge_page(layout_.collective_bulk + (page + pages * rank_ / ranks_) % pages * huge_page);
}

shm::Ring Node::peer_ring(int writer, int reader) const {
  if (writer == reader) return {};
  const std::size_t capacity = plan::peer_ring_bytes(ranks());
  const std::size_t ring = (collective_buses + writer) * ranks() + reader;
  const std::size_t bulk = static_cast<std::size_t>(writer) * (ranks() - 1) + reader - (reader > writer);
  return {layout_.slots + ring * slot_spacing, layout_.peer_bulk + bulk * capacity, capacity};
}

void Node::read_from(int writer, std::byte* destination, std::uint64_t address, std::size_t bytes) const {
  const int problem = shm::read_from_process(peers_[writer].pid, destination, address, bytes);
  // The writer stops waiting only when it fails, aborts or dies, and may then have reused the buffer, or its
  // pid.
  health_.probe(RankSet::only(writer));
  // A process loses its memory well before its lock.
  if (problem == ESRCH) health_.ledger().set_fate(writer, health_.ledger().fate_at_end(writer));
  health_.check();
  if (health_.departed().contains(writer)) throw health::absence_of(writer);
  if (problem == 0) return;
  throw Error(
      ErrorKind::system,
      text("the send buffer of {} cannot be copied to the receive buffer of {}: {}; if both are valid, set "
           "TUTTI_SINGLE_COPY=never",
           health_.describe(writer), health_.describe(rank_), std::generic_category().message(problem)));
}

void Node::refuse(int writer, const shm::Slot& slot, const Signature& expected) {
  throw health::disagreement_with(writer, slot.signature, expected);
}

}  // namespace tutti::host
