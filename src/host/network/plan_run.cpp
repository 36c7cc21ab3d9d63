#include "host/network/plan_run.h"

#include <algorithm>
#include <numeric>

#include "host/copy.h"
#include "host/footprint.h"
#include "host/scaling.h"
#include "plan/blocks.h"
#include "plan/pieces.h"
#include "reduce/convert.h"

namespace tutti::host {

using Action = Schedule::Action;

PlanRun::PlanRun(transport::Mesh& mesh, Schedule schedule, Conversion conversion,
                 reduce::InstructionSet instruction_set)
    : schedule_(std::make_shared<Schedule>(std::move(schedule))),
      conversion_(conversion),
      instruction_set_(instruction_set),
      ranks_(mesh.map().ranks()),
      cursors_(schedule_->queues.size()) {
  for (std::size_t index = 0; index < cursors_.size(); ++index) {
    const Schedule::Queue& queue = schedule_->queues[index];
    if (queue.action != Action::send && queue.action != Action::receive) continue;
    const auto direction =
        queue.action == Action::send ? transport::Direction::out : transport::Direction::in;
    cursors_[index].passage.emplace(mesh, queue.peer, transport::Purpose::collectives, direction);
    if (queue.steps.size() > 1 && mesh.is_neighbour(queue.peer))
      cursors_[index].bypass.emplace(mesh, queue.peer, transport::Purpose::results, direction);
  }
}

std::size_t PlanRun::start(const Call& call, const Signature& header) {
  call_ = call;
  header_ = header;
  is_small_ = is_small(call, ranks_);
  carried_ = conversion_ == Conversion::widen ? DataType::float32 : call.signature.type;
  cut_into_pieces();

  finished_.assign(schedule_->steps.size(), 0);
  for (Cursor& cursor : cursors_) cursor.round_start = 0;
  unfinished_queues_.resize(cursors_.size());
  std::iota(unfinished_queues_.begin(), unfinished_queues_.end(), 0);
  oldest_round_ = 0;
  steps_in_round_.fill(schedule_->scratch_steps);
  return std::min(pieces_, 2 * round_) * schedule_->scratch_blocks * piece_ * size_of(carried_);
}

void PlanRun::join(Bundles& bundles) {
  for (std::size_t index = 0; index < cursors_.size(); ++index) {
    Cursor& cursor = cursors_[index];
    if (!cursor.passage) continue;
    const std::vector<int>& steps = schedule_->queues[index].steps;
    std::size_t bytes = 0;
    std::size_t bypassing = 0;
    for (std::size_t position = 0; position < steps.size(); ++position) {
      std::size_t& sum = &passage_at(cursor, position) == &*cursor.passage ? bytes : bypassing;
      for (std::size_t piece = 0; piece < pieces_; ++piece)
        sum += message_bytes(schedule_->steps[steps[position]].what, piece);
    }
    cursor.passage->join(bundles, bytes);
    if (cursor.bypass) cursor.bypass->join(bundles, bypassing);
  }
}

std::size_t PlanRun::message_bytes(const plan::Step& step, std::size_t piece) const {
  const std::size_t blocks = (step.kind == plan::Step::Kind::send ? step.sources : step.destinations).size();
  std::size_t elements = 0;
  for (std::size_t index = 0; index < blocks; ++index) elements += length(step, index, piece);
  return elements == 0 ? 0 : sizeof(Signature) + elements * size_of(carried_);
}

/// All ranks make the same cut.
void PlanRun::cut_into_pieces() {
  const std::size_t element = size_of(carried_);
  const std::size_t line = cache_line / element;
  block_ = call_.signature.count;
  if (plan::has_parts(call_.signature.collective))
    block_ = round_up(divide_up(block_, schedule_->parts), line);

  const plan::Pieces pieces = plan::pieces_for(block_ * element, schedule_->scratch_blocks);
  round_ = pieces.round;
  piece_ = std::min(round_up(block_, line), pieces.longest / element);
  pieces_ = divide_up(block_, piece_);
}

Progress PlanRun::advance() {
  Progress progress;
  std::erase_if(unfinished_queues_, [&](int index) { return advance_queue(index, progress); });
  progress.done = unfinished_queues_.empty();
  return progress;
}

bool PlanRun::advance_queue(int index, Progress& progress) {
  Cursor& cursor = cursors_[index];
  if (cursor.round_start < pieces_) advance_head(schedule_->queues[index], cursor, progress);
  if (cursor.round_start < pieces_ && cursor.passage) cursor.passage->push(progress);
  return cursor.round_start >= pieces_ && (!cursor.passage || cursor.passage->finish(progress)) &&
         (!cursor.bypass || cursor.bypass->finish(progress));
}

void PlanRun::advance_head(const Schedule::Queue& queue, Cursor& cursor, Progress& progress) {
  const int number = queue.steps[cursor.position];
  const Schedule::Step& step = schedule_->steps[number];
  const std::size_t piece = finished_[number];
  if (!may_start(step, piece) || !advance_step(queue, cursor, step.what, piece, progress)) return;

  progress.moved = true;
  if (++finished_[number] < std::min(cursor.round_start + round_, pieces_)) return;
  leave_round(step, piece);
  if (++cursor.position < queue.steps.size()) return;
  cursor.position = 0;
  cursor.round_start += round_;
}

bool PlanRun::may_start(const Schedule::Step& step, std::size_t piece) const {
  if (step.uses_scratch && piece >= (oldest_round_ + 2) * round_) return false;
  return std::all_of(step.prerequisites.begin(), step.prerequisites.end(),
                     [&](int earlier) { return finished_[earlier] > piece; });
}

void PlanRun::leave_round(const Schedule::Step& step, std::size_t piece) {
  if (!step.uses_scratch) return;
  int& steps = steps_in_round_[piece / round_ % 2];
  if (--steps != 0) return;
  steps = schedule_->scratch_steps;
  ++oldest_round_;
}

bool PlanRun::advance_step(const Schedule::Queue& queue, Cursor& cursor, const plan::Step& step,
                           std::size_t piece, Progress& progress) {
  if (!cursor.passage) {
    compute(queue.action, step, piece);
    return true;
  }
  Passage& passage = passage_at(cursor, cursor.position);
  if (passage.is_idle()) {
    const std::vector<plan::Block>& blocks = queue.action == Action::send ? step.sources : step.destinations;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const std::size_t elements = length(step, index, piece);
      if (elements == 0) continue;
      if (passage.is_idle()) passage.begin_message(header_);
      passage.add(address(blocks[index], piece), elements * size_of(carried_));
    }
  }
  // Both ends leave an empty message out.
  return passage.is_idle() || passage.advance(progress);
}

void PlanRun::compute(Action action, const plan::Step& step, std::size_t piece) {
  const std::size_t count = length(step, 0, piece);
  if (count == 0) return;
  sources_.clear();
  for (const plan::Block& block : step.sources) sources_.push_back(address(block, piece));
  std::byte* destination = address(step.destinations.front(), piece);

  const Signature& signature = call_.signature;
  const bool averages = signature.op == ReduceOp::avg;
  if (action == Action::prepare) {
    prepare(sources_.front(), destination, count);
  } else if (action == Action::finish) {
    reduce::finish(signature.type, conversion_ == Conversion::widen, averages ? ranks_ : 1, sources_.front(),
                   destination, count);
  } else if (sources_.size() > 1) {
    const reduce::Kernel kernel =
        reduce::kernel_for(carried_, averages ? ReduceOp::sum : signature.op, instruction_set_);
    kernel({.sources = sources_, .destination = destination, .count = count});
  } else if (destination != sources_.front()) {
    copy(destination, sources_.front(), count * size_of(carried_));
  }
}

void PlanRun::prepare(const std::byte* input, std::byte* copy, std::size_t count) const {
  const DataType type = call_.signature.type;
  if (!call_.is_scaled()) return reduce::widen(type, input, copy, count);
  if (conversion_ == Conversion::scale) return copy_scaled(call_, copy, input, count * size_of(type));
  constexpr std::size_t run = 2048;
  std::array<std::byte, run * sizeof(std::uint16_t)> scaled;
  for (std::size_t first = 0; first < count; first += run) {
    const std::size_t length = clip(first, run, count);
    copy_scaled(call_, scaled.data(), input + first * size_of(type), length * size_of(type));
    reduce::widen(type, scaled.data(), copy + first * sizeof(float), length);
  }
}

std::size_t PlanRun::length(const plan::Step& step, std::size_t index, std::size_t piece) const {
  const std::size_t elements = clip(piece * piece_, piece_, block_);
  if (step.parts.empty()) return elements;
  return clip(step.parts[index] * block_ + piece * piece_, elements, call_.signature.count);
}

std::byte* PlanRun::address(const plan::Block& block, std::size_t piece) const {
  if (block.buffer == plan::Buffer::scratch) {
    return scratch_ +
           (piece % (2 * round_) * schedule_->scratch_blocks + block.index) * piece_ * size_of(carried_);
  }
  std::byte* buffer =
      block.buffer == plan::Buffer::input ? const_cast<std::byte*>(call_.send) : call_.receive;
  return buffer + (block.index * block_ + piece * piece_) * size_of(call_.signature.type);
}

}  // namespace tutti::host
