#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/carver.h"
#include "health/health.h"
#include "host/copy.h"
#include "plan/node.h"
#include "reduce/reduce.h"
#include "transport/shm/ring.h"
#include "transport/shm/trays.h"

namespace tutti::host {

/// One rank's end of a set of rings whose steps are counted together.
struct Bus {
  /// The rings to read, indexed by their writers.
  const shm::Ring* rings;
  shm::Cursor* cursor;
  shm::Outbox outbox;
  std::uint64_t next_step;
  /// Null on a bus between two ranks.
  shm::Trays* trays = nullptr;
};

/// What a rank has learnt about another at start-up.
struct Peer {
  pid_t pid = 0;
  bool can_read_us = false;
};

/// All that the operations of one rank on host memory work with.
class Node {
 public:
  struct Layout {
    Layout(Carver& carver, int ranks);

    /// Each rank has two rings for collectives, then one towards each rank.
    shm::Slot* slots;
    shm::Cursor* cursors;
    std::byte* collective_bulk;
    /// For inputs, and then for results.
    std::byte* trays;
    std::byte* peer_bulk;
  };

  Node(const Layout& layout, int rank, std::vector<Peer> peers, health::Health& health,
       const plan::HostTuning& tuning, reduce::InstructionSet instruction_set, std::uint64_t first_step);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  RankSet others() const { return others_; }
  const plan::HostTuning& tuning() const { return tuning_; }

  /// Carries what ranks put into a collective.
  Bus& inputs() { return inputs_; }
  /// Carries the reduced slices of a two-shot collective. Being a bus of its own, it never queues behind
  /// inputs.
  Bus& results() { return results_; }
  /// Carries sends; only its outbox is used.
  Bus& link_to(int peer);
  /// Carries receives; its outbox is not used.
  Bus& link_from(int peer);

  reduce::Kernel kernel_for(const Signature& signature) const {
    return kernels_[static_cast<int>(signature.type)][static_cast<int>(signature.op)];
  }

  /// Room for one piece each, for the collective under way.
  std::byte* scaled_piece() { return spare_pieces(); }
  std::byte* result_piece() { return spare_pieces() + plan::longest_piece; }

  /// The signature of the next message from `peer`, or null if it has not come. No receive from it may be
  /// under way.
  const Signature* next_message_from(int peer) const {
    const shm::Slot* slot = incoming_rings_[peer].find(links_from_[peer].next_step);
    return slot != nullptr ? &slot->signature : nullptr;
  }

  /// Whether `readers` can copy straight from this rank's memory.
  bool can_be_read_by(RankSet readers) const { return able_readers_.contains(readers); }

  /// How to copy a piece of `bytes` into a post, and one into an output of `output_bytes` in all.
  Stores stores_to_post(std::size_t bytes, bool on_trays) const {
    return bytes >= tuning_.string_move_from ? Stores::string : on_trays ? Stores::plain : Stores::claiming;
  }
  Stores stores_to_deliver(std::size_t bytes, std::size_t output_bytes) const {
    if (output_bytes >= tuning_.streaming_from) return Stores::streaming;
    // With no lines to take back from other cores, a string move needs much longer to make up for its start.
    return bytes / 16 >= tuning_.string_move_from ? Stores::string : Stores::plain;
  }

  /// Puts the collectives' part of the window on huge pages, the first time that a call needs more than the
  /// slots.
  void prepare_for(std::size_t post_bytes) {
    if (!has_huge_pages_ && post_bytes > plan::inline_bytes) ask_for_huge_pages();
  }

  /// The post of `writer` in `step`, or null if it is not there yet. Throws if it does not bear `signature`.
  const shm::Slot* find(const Bus& bus, int writer, std::uint64_t step, const Signature& signature) const {
    const shm::Slot* slot = bus.rings[writer].find(step);
    if (slot != nullptr && slot->signature != signature) refuse(writer, *slot, signature);
    return slot;
  }

  /// Copies from an address that `writer` has posted. Throws if the writer stopped waiting meanwhile.
  void read_from(int writer, std::byte* destination, std::uint64_t address, std::size_t bytes) const;

 private:
  [[noreturn]] static void refuse(int writer, const shm::Slot& slot, const Signature& expected);
  Bus collective_bus(int index, std::vector<shm::Ring>& rings, shm::Trays& trays) const;
  shm::Trays trays_of(int index) const;
  void ask_for_huge_pages();
  shm::Ring peer_ring(int writer, int reader) const;
  std::byte* spare_pieces() {
    spare_pieces_.resize(2 * plan::longest_piece / cache_line);
    return reinterpret_cast<std::byte*>(spare_pieces_.data());
  }

  struct alignas(cache_line) Line {
    std::array<std::byte, cache_line> bytes;
  };

  Layout layout_;
  int rank_;
  int ranks_;
  std::vector<Peer> peers_;
  RankSet others_;
  RankSet able_readers_;
  health::Health& health_;
  plan::HostTuning tuning_;
  std::uint64_t first_step_;
  bool has_huge_pages_ = false;
  std::array<std::array<reduce::Kernel, extended_op_count>, data_type_count> kernels_{};
  std::vector<Line> spare_pieces_;

  std::vector<shm::Ring> input_rings_;
  std::vector<shm::Ring> result_rings_;
  std::vector<shm::Ring> incoming_rings_;
  shm::Trays input_trays_;
  shm::Trays result_trays_;
  Bus inputs_;
  Bus results_;
  std::vector<Bus> links_to_;
  std::vector<Bus> links_from_;
};

}  // namespace tutti::host
