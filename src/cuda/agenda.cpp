#include "cuda/agenda.h"

#include <algorithm>

namespace tutti::cuda {
namespace {

/// After this the call returns, as one on CUDA memory should, whatever the other ranks are waiting for.
constexpr Duration patience_for_proposals = std::chrono::seconds(1);

constexpr int age_bits = 20;
constexpr std::uint64_t greatest_age = (std::uint64_t{1} << age_bits) - 1;

}  // namespace

void Agenda::decline() {
  ++round_;
  decide(/*accepts=*/false);
}

void Agenda::propose(Mark mark, const std::byte* send, const Exposure* exposure) {
  Proposal& own = proposal_of(rank_, accepted_);
  for (int rank = 0; rank < ranks_ && send != nullptr; ++rank)
    own.addresses[rank] = exposure->address_for(rank, send);
  own.count = mark.count;
  own.kind = mark.kind;
  own.round = ++round_;
  proposed_at_ = Clock::now();
}

Progress Agenda::settle() {
  const Proposal& own = proposal_of(rank_, accepted_);
  RankSet awaited;
  bool agree = true;
  for (int rank = 0; rank < ranks_; ++rank) {
    const Proposal& theirs = proposal_of(rank, accepted_);
    if (theirs.round != round_) {
      awaited.add(rank);
    } else {
      agree = agree && theirs.count == own.count && theirs.kind == own.kind;
    }
  }
  const bool is_decided = *board_.decisions >> age_bits >= round_;
  if (!is_decided && agree && !awaited.empty() && Clock::now() - proposed_at_ < patience_for_proposals)
    return {.awaited = awaited};
  decide(agree && awaited.empty());
  return {.done = true};
}

void Agenda::decide(bool accepts) {
  std::uint64_t word = *board_.decisions;
  while (word >> age_bits < round_) {
    const std::uint64_t age = std::min((word & greatest_age) + round_ - (word >> age_bits), greatest_age);
    const std::uint64_t decided = round_ << age_bits | (accepts ? 0 : age);
    if (board_.decisions->compare_exchange_weak(word, decided)) word = decided;
  }
  // No later round can be accepted without this rank.
  const std::uint64_t age = word & greatest_age;
  is_accepted_ = age != greatest_age && (word >> age_bits) - age == round_;
  if (is_accepted_) ++accepted_;
}

}  // namespace tutti::cuda
