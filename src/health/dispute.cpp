#include "health/dispute.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/lateness.h"

namespace tutti::health {
namespace {

/// Empty for a message, whose history is its tag.
std::string advice_for(const Signature& call) {
  if (is_point_to_point(call.collective)) return {};
  const Advice advice = advice_in(call);
  std::string words = advice.shape == Advice::Shape::tree   ? "a tree"
                      : advice.shape == Advice::Shape::ring ? "a ring"
                                                            : "";
  if (advice.blocks != 0)
    words +=
        text("{}{} channel{}", words.empty() ? "" : " on ", advice.blocks, advice.blocks == 1 ? "" : "s");
  // A kernel knows what it did, and not whether it was advised to.
  if (!is_chained(call)) return "took " + words;
  return words.empty() ? "had no advice from a tuner plugin" : text("had a tuner plugin choose {}", words);
}

/// What the rank that signed `signature` did, in the respect in which it differs most from `other`. Empty if
/// they are the same call.
std::string differing_part(const Signature& signature, const Signature& other) {
  if (signature.collective != other.collective) return text("called {}", name_of(signature.collective));
  if (signature.count != other.count) return text("passed count {}", signature.count);
  if (signature.type != other.type) return text("passed type {}", name_of(signature.type));
  if (signature.op != other.op) return text("passed operator {}", name_of(signature.op));
  if (signature.root != other.root) return text("passed root {}", signature.root);
  if (signature.memory != other.memory) return text("passed {} memory", name_of(signature.memory));
  return advice_for(signature) != advice_for(other) ? advice_for(signature) : "";
}

/// What each rank passed to one collective.
using Votes = std::map<int, Signature>;

/// The ranks that made the same call.
struct Side {
  Signature call;
  std::vector<int> ranks;
};

/// Largest first, and of equals the one with the lowest rank.
std::vector<Side> sides_in(const Votes& votes) {
  std::vector<Side> sides;
  std::map<std::tuple<Collective, std::uint64_t, DataType, ReduceOp, int, Memory, std::string>, std::size_t>
      indices;
  for (const auto& [rank, call] : votes) {
    const auto key =
        std::tuple(call.collective, call.count, call.type, call.op, call.root, call.memory, advice_for(call));
    const std::size_t index = indices.try_emplace(key, sides.size()).first->second;
    if (index == sides.size()) sides.push_back({call});
    sides[index].ranks.push_back(rank);
  }
  std::stable_sort(sides.begin(), sides.end(), [](const Side& left, const Side& right) {
    return left.ranks.size() > right.ranks.size();
  });
  return sides;
}

/// By how far they lie before the focus. A rank that has run far ahead has forgotten the call, so what the
/// complaints quote counts too.
std::map<std::uint32_t, Votes> votes_in(const Evidence& evidence, const Focus& focus) {
  std::map<std::uint32_t, Votes> votes;
  const auto cast = [&](int rank, const Signature& call) {
    if (const std::uint32_t back = focus.sequence - call.sequence; back < Record::length)
      votes[back].emplace(rank, call);
  };
  const auto disputes = [](const Witness* witness) {
    return witness->complaint && witness->complaint->kind == Complaint::Kind::disagreement &&
           !is_point_to_point(witness->complaint->own.collective);
  };
  const std::vector<const Witness*> witnesses = evidence.witnesses();
  for (const Witness* witness : witnesses) {
    for (const Signature& call : witness->calls) cast(witness->rank, call);
    if (disputes(witness)) cast(witness->rank, witness->complaint->own);
  }
  for (const Witness* witness : witnesses) {
    if (disputes(witness)) cast(witness->complaint->accused, witness->complaint->theirs);
  }
  return votes;
}

std::string name_side(const Evidence& evidence, const Side& side) {
  const std::span<const int> others = std::span(side.ranks).subspan(1);
  const std::string first = evidence.describe(side.ranks.front());
  return others.empty() ? first
                        : text("{} and rank{} {}", first, others.size() == 1 ? "" : "s", list_of(others));
}

std::string describe_sides(const Evidence& evidence, const std::vector<Side>& sides, std::size_t votes) {
  constexpr std::size_t most_minorities = 3;
  const Side& largest = sides.front();
  std::string words;
  for (std::size_t index = 1; index < std::min(sides.size(), 1 + most_minorities); ++index) {
    words +=
        text("{} {}; ", name_side(evidence, sides[index]), differing_part(sides[index].call, largest.call));
  }
  const bool all_are_named = std::cmp_equal(votes, evidence.ranks()) && sides.size() <= 1 + most_minorities;
  const std::size_t size = largest.ranks.size();
  const std::string rest = size == sides[1].ranks.size() ? name_side(evidence, largest)
                           : all_are_named               ? text("the other {} ranks", size)
                                                         : text("{} other ranks", size);
  const std::string usual = differing_part(largest.call, sides[1].call);
  const bool is_method = !is_chained(largest.call) && usual == advice_for(largest.call);
  return text("{}{} {}{}", words, rest, usual,
              is_method ? "; a tuner plugin must give all ranks the same advice" : "");
}

Verdict rule_on_message(const Evidence& evidence, const Witness& receiver) {
  const Complaint& complaint = *receiver.complaint;
  const std::string sender = evidence.describe(complaint.accused);
  const std::string own = evidence.describe(receiver.rank);
  const std::string sent = differing_part(complaint.theirs, complaint.own);
  const std::string words =
      sent.empty() ? text("{} and {} have paired different messages: check the kinds of memory", sender, own)
                   : text("{} {} to send; {} {} to recv", sender, sent, own,
                          differing_part(complaint.own, complaint.theirs));
  return {{ErrorKind::invalid_usage, words}, complaint.call};
}

/// Shows the earlier of the two calls, and if their histories differ, all that the ranks remember before it.
Focus focus_for(const Complaint& complaint) {
  const Signature& theirs = complaint.theirs;
  const Signature& own = complaint.own;
  if (!is_chained(own)) return {};
  const bool is_behind = static_cast<std::int32_t>(own.sequence - theirs.sequence) < 0;
  return {.sequence = is_behind ? own.sequence : theirs.sequence,
          .depth = static_cast<std::uint16_t>(theirs.history == own.history ? 1 : Record::length),
          .memory = theirs.memory == own.memory ? own.memory : Memory::host};
}

}  // namespace

Ruling settle_dispute(const Evidence& evidence, const Witness& plaintiff, const Focus& focus, bool is_final) {
  const Complaint& complaint = *plaintiff.complaint;
  if (is_point_to_point(complaint.own.collective)) return {true, rule_on_message(evidence, plaintiff), focus};

  // Any complaint's focus leads to the first difference, so the first one stays.
  const Focus wanted = focus.depth != 0 ? focus : focus_for(complaint);
  if (wanted != focus && !is_final) return {true, std::nullopt, wanted};

  const std::map<std::uint32_t, Votes> votes = votes_in(evidence, wanted);
  // NOLINTNEXTLINE(modernize-loop-convert): clang 14 cannot compile the views of libstdc++ 12.
  for (auto entry = votes.rbegin(); entry != votes.rend(); ++entry) {
    const Votes& cast = entry->second;
    const std::vector<Side> sides = sides_in(cast);
    if (sides.size() == 1) continue;
    const auto may_yet_vote = [&](int rank) {
      return !cast.contains(rank) && evidence.fate(rank) == Fate::active;
    };
    if (!is_final && !evidence.ranks_that(may_yet_vote).empty()) return {true, std::nullopt, focus};

    const Signature& usual = sides.front().call;
    // A kernel's signatures have no numbers.
    const auto ahead = static_cast<std::int32_t>(usual.sequence - complaint.own.sequence);
    const CallName name{complaint.call.number + ahead, usual.collective};
    const std::string when = ahead == 0 ? "" : text("in {}, ", health::describe(name));
    return {true,
            Verdict{{ErrorKind::invalid_usage, when + describe_sides(evidence, sides, cast.size())}, name},
            focus};
  }
  if (!is_final) return {true, std::nullopt, focus};
  const std::string words = text("{} and {} have disagreed on a call that is too long ago to tell",
                                 evidence.describe(complaint.accused), evidence.describe(plaintiff.rank));
  return {true, Verdict{{ErrorKind::invalid_usage, words}, complaint.call}, focus};
}

}  // namespace tutti::health
