#pragma once

#include <cstddef>
#include <cstdint>

#include "base/call.h"
#include "base/rank_set.h"
#include "base/sizes.h"
#include "base/types.h"
#include "plan/node.h"

/// What the host and the kernels share: the layout of memory, and the parameters of each launch.
///
/// Nothing in a launch's parameters depends on earlier calls. Every count lives in device memory, so a
/// captured launch can be replayed.
namespace tutti::cuda {

/// A signature without its sequence number and history, which a graph would freeze.
struct Mark {
  std::uint64_t count;
  /// From the lowest byte up: collective, type, operator, four of root, and the method.
  std::uint64_t kind;

  /// The method is the number of lanes less one, and these two bits.
  static constexpr int method_shift = 56;
  static constexpr std::uint64_t two_shots = std::uint64_t{1} << 62;
  /// The flag has the addresses of the peer's buffers, and nothing is staged. Ranks may differ in this.
  static constexpr std::uint64_t exposed = std::uint64_t{1} << 63;

  TUTTI_SHARED Collective collective() const { return Collective(kind & 0xff); }
  TUTTI_SHARED DataType type() const { return DataType(kind >> 8 & 0xff); }
  TUTTI_SHARED ReduceOp op() const { return ReduceOp(kind >> 16 & 0xff); }
  TUTTI_SHARED int root() const { return static_cast<int>(kind >> 24); }
  TUTTI_SHARED bool is_exposed() const { return (kind & exposed) != 0; }
  TUTTI_SHARED bool agrees_with(Mark other) const {
    return count == other.count && ((kind ^ other.kind) & ~exposed) == 0;
  }
};

TUTTI_SHARED Mark make_mark(std::uint64_t count, Collective collective, DataType type, ReduceOp op,
                            int root) {
  return {count, std::uint64_t(collective) | std::uint64_t(type) << 8 | std::uint64_t(op) << 16 |
                     std::uint64_t(root) << 24};
}

inline Mark mark_of(const Signature& signature) {
  return make_mark(signature.count, signature.collective, signature.type, signature.op, signature.root);
}

/// A rank's buffers, at the addresses that they have for one of its peers.
struct Buffers {
  const std::byte* send;
  std::byte* receive;
};

/// A count that one peer raises in this rank's memory, so that waiting for it crosses no link.
struct alignas(cache_line) Flag {
  /// Publishes the mark, the buffers and the data that the peer has staged, and hands back what it has read;
  /// from raise_flag() to has_reached().
  std::uint64_t count;
  /// By the parity of the count, since the peer may be one ahead.
  Mark marks[2];
  /// With an exposed mark. The peer then waits for this rank, so there is only ever one.
  Buffers buffers;
  /// The count of an exposed mark whose peer has given up waiting, and may be using its buffers again.
  std::uint64_t withdrawn;
};
static_assert(sizeof(Flag) == cache_line);

/// What a rank can wait for.
enum Signal : int {
  /// The peer has come to a barrier of a collective.
  arrived,
  /// The peer has put a piece of a message into its mailbox here.
  filled,
  /// The peer has taken a piece out of this rank's mailbox there.
  emptied,
  /// In a collective of copy engines: the peer's buffer may be read, the peer has not given up, and the peer
  /// has read this rank's.
  offered,
  intact,
  released,
  /// Anything that one of the program's own kernels waits for.
  programmed,
  signal_count,
};
/// Each of the first three has flags and a gate, and each of the next three a latch.
inline constexpr int flag_kinds = offered;
inline constexpr int latch_kinds = programmed - offered;

/// The start of the memory that a rank shares with its peers. Its staging memory follows.
struct Flags {
  Flag flags[flag_kinds][plan::max_lanes][max_node_ranks];
  /// The marks of lane 0's barriers, by their counts, since a bundle puts a peer many ahead.
  Mark marks[max_node_ranks][plan::slot_count];
  std::uint64_t greetings[max_node_ranks];
};
inline constexpr std::size_t flags_bytes = round_up(sizeof(Flags), page_alignment);

/// How far a lane is with a collective.
struct Course {
  enum class Mode : std::uint32_t {
    staged,
    /// It has offered its buffers, and has yet to learn whether all ranks have.
    exposed,
    direct,
    finished,
    halted,
  };

  Mode mode;
  std::uint32_t segment;
};

/// Device memory that only this rank uses, for one lane.
struct alignas(line_pair) LaneState {
  std::uint64_t barriers;
  /// Set when the lane gives up; lane 0's also when any other does, or one of the program's kernels. It then
  /// does nothing ever again, so no peer can take a later call's data for this one's.
  std::uint64_t halted;
  Course course;
  /// On lane 0, by nanoseconds(): when the present call began, and when it came to its first barrier.
  std::uint64_t began_at;
  std::uint64_t arrived_at;
  /// On lane 0: how many calls have been timed.
  std::uint64_t laps;
  /// Lane 0's barriers after the latest bundle whose share this block has staged. It publishes that share to
  /// block 0.
  std::uint64_t bundled;
  std::uint64_t pieces_sent[max_node_ranks];
  std::uint64_t pieces_received[max_node_ranks];
};

/// A peer's mark that is not this rank's.
struct Disagreement {
  /// 0, or the word of the call that found it. It publishes the marks.
  std::uint64_t call;
  Mark theirs;
  Mark own;
};

/// A word that streams wait for, until either half is not 0.
struct alignas(8) Latch {
  /// A peer's stream sets it, and this rank's clears it once it has passed.
  std::uint32_t set;
  /// Set by the host, for good.
  std::uint32_t forced;
};

/// How long a call took. The host copies these while they are being written, and `check` tells it which are
/// whole.
struct alignas(cache_line) Lap {
  static constexpr std::uint64_t capacity = 16384;

  /// Counts from 1.
  std::uint64_t serial;
  Mark mark;
  std::uint64_t number;
  std::uint64_t began;
  std::uint64_t ended;
  std::uint64_t blocks;
  std::uint64_t check;

  TUTTI_SHARED std::uint64_t checksum() const {
    return serial * 3 + mark.count * 5 + mark.kind * 7 + number * 11 + began * 13 + ended * 17 + blocks * 19;
  }
};

/// Pinned host memory, through which a rank's host and its kernels speak.
struct alignas(line_pair) Control {
  /// Set by the host, after it has published the reason, to end every wait.
  std::uint64_t stop;
  /// The bits of a RankSet, set by the host: ranks that will raise no more flags.
  std::uint64_t departed;

  /// What kernels have found wrong with each peer. They then wait for `stop`, so that their streams go on
  /// only once there is a verdict to be asked for. A departure is 0, or the word of the call that found it.
  alignas(line_pair) std::uint64_t departures[max_node_ranks];
  Disagreement disagreements[max_node_ranks];
  /// Set by the greeting kernel if what a peer wrote cannot be read.
  std::uint32_t greeting_failed;

  /// Where processes take turns on a GPU, a waiting kernel would burn its whole turn. The stream then waits
  /// for a gate to be 1 before it starts the kernel. A gate is open when lane 0's next wait for that flag
  /// would end at once. It only saves time: the kernel still checks the flags, so a gate that opens too early
  /// does no harm.
  alignas(line_pair) std::uint32_t gates[flag_kinds][max_node_ranks];

  /// From `offered` on. That of `intact` starts set, and is cleared only by the peer's host.
  alignas(line_pair) Latch latches[latch_kinds][max_node_ranks];

  /// What lane 0, or the stream before it, is waiting for, so that the host can name a rank that is late. The
  /// GPU writes the call's word at the start of a wait and 0 at its end, and the host adds `seen`, to tell it
  /// from the next.
  static constexpr std::uint64_t seen = std::uint64_t{1} << 63;
  alignas(line_pair) std::uint64_t waits[signal_count][max_node_ranks];

  /// The latest collectives that had to wait, as health::Delay: the microseconds above the sequence number.
  static constexpr int delay_count = 128;
  std::uint64_t delays[delay_count];

  Latch& latch(Signal signal, int peer) { return latches[signal - offered][peer]; }
};

/// A communicator, as one rank's kernels see it.
struct Team {
  /// Each rank's Flags and staging memory.
  std::byte* areas[max_node_ranks];
  /// Each rank's.
  Control* controls;
  LaneState* lane_states;
  /// In device memory. Null unless calls are timed.
  Lap* laps;
  /// Added to every count in a flag.
  std::uint64_t first_step;
  /// Where in an area the slots and the mailboxes start.
  std::uint32_t slots;
  std::uint32_t mailboxes;
  std::uint32_t slot_bytes;
  std::uint32_t lane_bytes;
  std::uint32_t spare_bytes;
  std::uint32_t peer_lane_bytes;
  int peer_lanes;
  int rank;
  int ranks;
  bool gated;
  /// Copy engines do some calls. One of those that fails halts no lane, so each launch first looks at `stop`.
  bool uses_engines;

  /// The rank `distance` places after this one, round the circle.
  TUTTI_SHARED int after(int distance) const {
    return rank + distance - (rank + distance < ranks ? 0 : ranks);
  }
};

/// How a buffer of blocks is dealt out: in each round, every lane handles one piece of every block.
struct Cut {
  std::uint64_t block;
  /// The buffer ends here, which may leave the last blocks short or empty.
  std::uint64_t total;
  std::uint32_t rounds;
  std::uint32_t lanes;
  std::uint32_t piece;

  TUTTI_SHARED std::uint64_t offset(std::uint64_t round, unsigned lane, int index) const {
    return index * block + (round * lanes + lane) * piece;
  }
  TUTTI_SHARED std::uint32_t length(std::uint64_t round, unsigned lane, int index) const {
    const std::size_t in_block = clip(offset(round, lane, 0), piece, block);
    return static_cast<std::uint32_t>(clip(offset(round, lane, index), in_block, total));
  }
};

/// One rank's part in a collective.
struct Job {
  Mark mark;
  Buffers own;
  /// The bits of RankSets.
  std::uint64_t senders;
  std::uint64_t receivers;
  Cut cut;
  bool reduces;
  bool two_shot;
  bool send_blocks;
  bool receive_blocks;
  /// It is staged in a slot, and so a peer may do it as part of a bundle.
  bool slotted;

  TUTTI_SHARED bool is_sender(int rank) const { return (senders >> rank & 1) != 0; }
  TUTTI_SHARED bool is_receiver(int rank) const { return (receivers >> rank & 1) != 0; }
};

/// Barriers divide a collective into segments. Where streams do the waiting, it is launched several times,
/// and each launch but the last runs one segment at most.
struct Stretch {
  bool begins = true;
  bool ends = true;
};

struct CollectiveLaunch {
  Team team;
  Job job;
  /// For reports. A graph's replays keep the number that it was captured with.
  CallName call;
  Factor factor;
  /// Of the staged method.
  std::uint32_t barriers;
  Stretch stretch;

  /// The rank offers its buffers. If all do, they work in each other's, as `direct_cut` says.
  bool exposes;
  /// In that case each rank reduces one slice, and writes it to all receivers.
  bool pushes;
  Cut direct_cut;
  Buffers views[max_node_ranks];
};

/// A slotted Job in less room.
struct Parcel {
  Mark mark;
  Buffers own;
  std::uint64_t number;
  std::uint16_t piece;
  bool all_send;
  bool all_receive;
  bool reduces;
  bool send_blocks;
  bool receive_blocks;

  TUTTI_SHARED CallName call() const { return {number, mark.collective()}; }
};

/// Small collectives that share one launch and one exchange of flags.
struct BundleLaunch {
  /// A peer may be a whole bundle ahead, and still be read from.
  static constexpr int capacity = plan::slot_count / 2;

  Team team;
  Stretch stretch;
  int count;
  Parcel parcels[capacity];
};
static_assert(sizeof(BundleLaunch) <= 4 * KiB, "the limit on a kernel's parameters");

/// Times a call that has no kernel.
struct StampLaunch {
  Team team;
  Mark mark;
  std::uint64_t number;
  bool begins;
};

/// One send or receive. Its pieces go round its first `lanes` lanes.
struct Transfer {
  /// For an exposed send, the address that the buffer has for the peer.
  std::byte* buffer;
  std::uint64_t bytes : 48;
  std::uint64_t lanes : 8;
  std::uint64_t peer : 8;
  std::uint32_t piece : 24;
  std::uint32_t type : 6;
  std::uint32_t exposed : 1;
  std::uint32_t sends : 1;
  std::uint32_t sequence;

  TUTTI_SHARED CallName call() const { return {sequence, sends ? Collective::send : Collective::receive}; }
};
static_assert(plan::device_peer_staging / 2 < 1 << 24, "the longest piece");

/// A channel is a run of transfers in one direction with one peer. They go in order, and channels go side by
/// side.
struct TransferLaunch {
  static constexpr int capacity = 2 * max_node_ranks;

  Team team;
  int channels;
  std::uint8_t channel_starts[capacity + 1];
  Transfer transfers[capacity];
};
static_assert(sizeof(TransferLaunch) <= 4 * KiB, "the limit on a kernel's parameters");

struct CopyLaunch {
  static constexpr std::uint32_t piece = 64 * KiB;

  std::byte* destination;
  const std::byte* source;
  std::uint64_t bytes;
};

/// A scaled sum on a communicator of one rank.
struct ScaleLaunch {
  CopyLaunch copy;
  Factor factor;
  DataType type;
};

/// Each rank writes to every area, and once all have, checks what it and they wrote.
struct GreetingLaunch {
  Team team;
  bool checks;
};

}  // namespace tutti::cuda
