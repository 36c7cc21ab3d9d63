#include "host/fusion.h"

#include <algorithm>

#include "host/footprint.h"

namespace tutti::host {
namespace {

/// What is sent ahead should still be in a core's cache when its turn comes.
constexpr std::size_t most_run_bytes = 256 * KiB;

}  // namespace

Fusion::Fusion(Node* node, Executor* executor, int ranks, std::span<const Call> calls)
    : node_(node), executor_(executor), ranks_(ranks) {
  calls_.reserve(calls.size());
  for (const Call& call : calls) {
    if (takes(call)) calls_.push_back(&call);
  }
}

Progress Fusion::advance() {
  if (done_ == length_) begin_run();
  const Progress progress = node_ != nullptr ? advance_on_node()
                            : length_ == 1   ? lone_run_->advance()
                                             : convoy_->advance();
  if (progress.done) ++done_;
  return progress;
}

std::size_t Fusion::length_of_run(std::span<const Call* const> calls) const {
  // Buffers usually follow one another, and then one comparison with all the earlier ones together will do.
  Footprint earlier;
  std::size_t bytes = 0;
  std::size_t length = 0;
  for (; length < std::min(calls.size(), longest_run); ++length) {
    const Call& call = *calls[length];
    // However short a block is, it may need a message and a step of its own.
    bytes += std::max(call.bytes(), cache_line) * blocks_in(call.signature, ranks_);
    if (!is_small(call, ranks_) || bytes > most_run_bytes) break;

    const Footprint own(call, ranks_);
    const auto collides = [&](const Call* other) { return own.collides_with({*other, ranks_}); };
    if (own.collides_with(earlier) && std::ranges::any_of(calls.first(length), collides)) break;
    earlier.add(own);
  }
  return std::max<std::size_t>(length, 1);
}

void Fusion::begin_run() {
  const auto rest = std::span(calls_).subspan(next_run_);
  length_ = length_of_run(rest);
  next_run_ += length_;
  posted_ = done_ = 0;

  if (node_ != nullptr) {
    if (!operations_)
      operations_ =
          std::make_unique_for_overwrite<std::optional<Operation>[]>(std::min(calls_.size(), longest_run));
    for (std::size_t index = 0; index < length_; ++index) operations_[index].emplace(*node_, *rest[index]);
  } else if (length_ == 1) {
    lone_run_ = &executor_->start(*rest.front(), rest.front()->signature);
  } else {
    convoy_ = &executor_->start_together(rest.first(length_));
  }
}

Progress Fusion::advance_on_node() {
  // Whom a later call waits for is not yet anybody's business.
  Progress ahead;
  while (length_ > 1 && posted_ < length_ && operations_[posted_]->post(ahead)) ++posted_;
  Progress progress = operations_[done_]->advance();
  progress.moved = progress.moved || ahead.moved;
  return progress;
}

}  // namespace tutti::host
