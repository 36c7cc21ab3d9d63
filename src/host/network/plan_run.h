#pragma once

#include <array>
#include <memory>
#include <optional>

#include "host/network/passage.h"
#include "host/network/schedule.h"
#include "reduce/reduce.h"

namespace tutti::host {

/// Runs a schedule on one call's buffers, any number of times.
///
/// The blocks are cut into pieces, and a few pieces make a round. Each queue takes its steps through one
/// round before it starts the next, and a step takes up a piece as soon as its prerequisites have finished
/// with it. So a piece is passed on while the next is still arriving. The order in every queue is that of the
/// plan, which the checker has proved free of deadlock for one piece; rounds change nothing in that.
class PlanRun {
 public:
  PlanRun(transport::Mesh& mesh, Schedule schedule, Conversion conversion,
          reduce::InstructionSet instruction_set);

  /// Messages bear `header`. It returns how much scratch memory it needs, in whole cache lines.
  std::size_t start(const Call& call, const Signature& header);
  void work_in(std::byte* scratch) { scratch_ = scratch; }

  /// Puts the messages of the call that was started into `bundles`. Once done, it must be done for every
  /// call.
  void join(Bundles& bundles);
  /// Whether the two are copies of one run.
  bool has_plan_of(const PlanRun& other) const { return schedule_ == other.schedule_; }

  Progress advance();

 private:
  struct Cursor {
    std::optional<Passage> passage;
    /// Towards a rank of the same node, for all but the first step of a small call. In a convoy, the next
    /// call's input would otherwise queue behind this one's result, which has yet to cross the network.
    std::optional<Passage> bypass;
    std::size_t round_start = 0;
    std::size_t position = 0;
  };

  void cut_into_pieces();
  Passage& passage_at(Cursor& cursor, std::size_t position) const {
    return position != 0 && is_small_ && cursor.bypass ? *cursor.bypass : *cursor.passage;
  }
  /// With its header.
  std::size_t message_bytes(const plan::Step& step, std::size_t piece) const;
  /// True if the queue is finished.
  bool advance_queue(int index, Progress& progress);
  void advance_head(const Schedule::Queue& queue, Cursor& cursor, Progress& progress);
  /// True if the step has finished the piece.
  bool advance_step(const Schedule::Queue& queue, Cursor& cursor, const plan::Step& step, std::size_t piece,
                    Progress& progress);
  bool may_start(const Schedule::Step& step, std::size_t piece) const;
  void leave_round(const Schedule::Step& step, std::size_t piece);
  void compute(Schedule::Action action, const plan::Step& step, std::size_t piece);
  void prepare(const std::byte* input, std::byte* copy, std::size_t count) const;

  /// In elements, for the block at `index` in a step.
  std::size_t length(const plan::Step& step, std::size_t index, std::size_t piece) const;
  std::byte* address(const plan::Block& block, std::size_t piece) const;

  std::shared_ptr<const Schedule> schedule_;
  Conversion conversion_;
  reduce::InstructionSet instruction_set_;
  int ranks_;

  Call call_;
  Signature header_;
  bool is_small_ = false;
  std::byte* scratch_ = nullptr;
  /// The type of the elements in scratch memory and on the wire.
  DataType carried_ = DataType::int8;
  /// In elements.
  std::size_t block_ = 0;
  std::size_t piece_ = 0;
  std::size_t pieces_ = 0;
  std::size_t round_ = 0;

  /// How many pieces each step has finished.
  std::vector<std::size_t> finished_;
  std::vector<Cursor> cursors_;
  std::vector<int> unfinished_queues_;
  /// Scratch memory has room for two rounds: the oldest that some step still needs it for, and the next.
  std::size_t oldest_round_ = 0;
  std::array<int, 2> steps_in_round_{};
  std::vector<const std::byte*> sources_;
};

}  // namespace tutti::host
