#pragma once

#include "base/sizes.h"
#include "host/node.h"

namespace tutti::host {

/// Who reads what of a post.
struct Pattern {
  /// Each reader gets the block of its rank. Otherwise all get the buffer's one block.
  bool personal = false;
  /// Every rank posts to all others, and reads from all others.
  bool mutual = false;
};

/// How a buffer of equal blocks passes over a bus: in each step, one piece of every block. All ranks make the
/// same cut, so they count the same steps.
class Cut {
 public:
  /// Takes the bus's next steps. The buffer ends at `total_bytes`, which may leave the last blocks short or
  /// empty.
  Cut(Bus& over, int ranks, Pattern pattern, std::size_t block_bytes, std::size_t piece_bytes,
      std::size_t total_bytes = plan::never)
      : bus(over),
        personal(pattern.personal),
        on_trays(pattern.mutual && plan::suits_trays(ranks, personal, block_bytes)),
        block(block_bytes),
        piece(piece_bytes),
        steps(block <= piece ? 1 : divide_up(block, piece)),
        first_step(std::exchange(bus.next_step, bus.next_step + steps)),
        peers_(ranks - 1),
        total_(total_bytes),
        first_position_(on_trays ? bus.trays->book(block, piece) : 0) {}

  /// Where, in the buffer, the piece of block `index` starts, and how long it is.
  std::size_t offset(std::uint64_t step, int index) const { return index * block + step * piece; }
  std::size_t length(std::uint64_t step, int index) const {
    return clip(offset(step, index), longest(step), total_);
  }

  /// Makes room for this rank's post, and gives its start. Null if there is no room yet.
  std::byte* reserve(std::uint64_t step, Progress& progress) const {
    if (on_trays && !bus.trays->are_free(end_of(step))) return nullptr;
    const std::size_t bytes = on_trays ? 0 : personal ? peers_ * spacing(step) : longest(step);
    return bus.outbox.reserve(first_step + step, bytes, progress);
  }
  void publish(std::uint64_t step, const Signature& signature) const {
    bus.outbox.publish(first_step + step, signature);
  }

  /// Where the piece for `reader` is, if the post of `writer` starts at `post`.
  template <typename Byte>
  Byte* place(Byte* post, std::uint64_t step, int writer, int reader) const {
    if (on_trays) return bus.trays->between(writer, reader, first_position_ + step * piece);
    return personal ? post + (reader - (reader > writer)) * spacing(step) : post;
  }

  /// This rank needs nothing more from the steps before `end`.
  void release(std::uint64_t end) const {
    if (on_trays) bus.trays->take(end_of(end - 1));
    bus.cursor->release(first_step + end);
  }

  Bus& bus;
  const bool personal;
  const bool on_trays;
  const std::size_t block;
  const std::size_t piece;
  const std::uint64_t steps;
  const std::uint64_t first_step;

 private:
  std::size_t longest(std::uint64_t step) const { return clip(step * piece, piece, block); }

  /// How far apart the pieces for different readers are in one post. Readers of large ones share no cache
  /// line.
  std::size_t spacing(std::uint64_t step) const {
    return longest(step) < cache_line ? longest(step) : round_up(longest(step), cache_line);
  }

  std::uint64_t end_of(std::uint64_t step) const {
    return first_position_ + step * piece + round_up(longest(step), line_pair);
  }

  std::size_t peers_;
  std::size_t total_;
  std::uint64_t first_position_;
};

/// The cut of a collective's input, of which each block goes whole.
inline Cut cut_input(Node& node, const Call& call, const plan::Shape& shape, bool may_use_trays = true) {
  node.prepare_for(call.bytes() * (shape.send_blocks ? node.ranks() - 1 : 1));
  const bool mutual = may_use_trays && shape.senders == shape.receivers;
  return {node.inputs(),
          node.ranks(),
          {shape.send_blocks, mutual},
          call.bytes(),
          shape.send_blocks || (mutual && node.ranks() == 2) ? node.tuning().personal_piece
                                                             : node.tuning().common_piece};
}

}  // namespace tutti::host
