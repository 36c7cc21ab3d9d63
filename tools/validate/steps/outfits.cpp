#include "validate/steps/outfits.h"

#include <bit>

#include "base/sizes.h"
#include "base/text.h"
#include "result/phrases.h"
#include "result/usage_error.h"
#include "validate/statistics.h"
#include "validate/steps/census.h"

namespace tutti::validate {
namespace {

using result::Severity;

void set_aside(Inquiry& inquiry, int node, std::string subject, const std::string& why, std::string remedy) {
  inquiry.outfits.erase(node);
  inquiry.blame(node, {.id = "odd-node",
                       .subject = std::move(subject),
                       .message = text("{}, so it is not measured", why),
                       .remedy = std::move(remedy)});
}

/// Ranks can meet only through one library, on one kind of memory. Nodes that have GPUs are never the odd
/// ones beside nodes that have none.
void set_aside_misfits(Inquiry& inquiry) {
  const auto words_for = [](const Outfit& outfit) {
    return text("{} on {}", outfit.library, outfit.gpus > 0 ? "GPUs" : "host memory");
  };
  const bool has_gpus =
      std::ranges::any_of(inquiry.outfits, [](const auto& each) { return each.second.gpus > 0; });
  Census<std::string> census;
  for (const auto& [node, outfit] : inquiry.outfits) {
    if (outfit.gpus > 0 || !has_gpus) census.add(node, words_for(outfit));
  }
  for (const auto& [node, outfit] : std::map(inquiry.outfits)) {
    if (words_for(outfit) == census.commonest()) continue;
    set_aside(inquiry, node, "library",
              text("it has {}, where {} has {}", words_for(outfit),
                   inquiry.node(census.holders.at(census.commonest()).front()).name, census.commonest()),
              "Check its driver and its image, or name the library with --lib.");
  }
}

void set_aside_those_short_of_gpus(Inquiry& inquiry) {
  if (inquiry.outfit().is_tutti) return;
  std::map<int, std::string> reasons;
  for (const auto& [node, outfit] : inquiry.outfits) {
    if (inquiry.ranks_on(node, 1) <= outfit.gpus) continue;
    reasons[node] = text("{} needs a GPU for each of {} ranks, and {} has {}", outfit.library,
                         inquiry.ranks_on(node, 1), inquiry.node(node).name, outfit.gpus);
  }
  if (reasons.size() == inquiry.outfits.size()) throw UsageError(reasons.begin()->second);
  for (const auto& [node, why] : reasons)
    set_aside(inquiry, node, "gpus", why, "Look for Xid errors in its dmesg.");
}

/// The largest buffer for which each node has room: two a rank, and as much again for the library.
std::map<int, double> rooms_of(const Inquiry& inquiry) {
  std::map<std::string, int> sharers;
  for (const auto& [node, outfit] : inquiry.outfits)
    sharers[inquiry.node(node).hello.kernel] += inquiry.ranks_on(node, 1);
  std::map<int, double> rooms;
  for (const auto& [node, outfit] : inquiry.outfits) {
    const int ranks = sharers[inquiry.node(node).hello.kernel];
    rooms[node] = static_cast<double>(outfit.free_bytes) / 4 / std::max(ranks / std::max(outfit.gpus, 1), 1);
  }
  return rooms;
}

void choose_sizes(Inquiry& inquiry) {
  const std::map<int, double> rooms = rooms_of(inquiry);
  std::vector<double> all;
  all.reserve(rooms.size());
  for (const auto& [node, room] : rooms) all.push_back(room);
  const double usual = median(all);
  // Host memory is slower, and reaches its full speed sooner.
  const std::size_t divisor = inquiry.outfit().gpus > 0 ? 1 : 4;
  const auto fit = [&](std::size_t& bytes, const std::optional<std::size_t>& asked) {
    bytes = asked.value_or(
        std::max(std::bit_floor(std::min(bytes / divisor, static_cast<std::size_t>(usual))), MiB));
  };
  fit(inquiry.effort.probe_bytes, inquiry.standards.probe_bytes);
  fit(inquiry.effort.largest_bytes, inquiry.standards.largest_bytes);
  for (const auto& [node, room] : rooms) {
    if (room >= 0.75 * std::min(usual, static_cast<double>(inquiry.effort.largest_bytes))) continue;
    set_aside(
        inquiry, node, "free_memory",
        text("only {} of its memory is free", result::size_in_words(inquiry.outfits.at(node).free_bytes)),
        "Look for processes that an earlier job has left behind.");
  }
}

void describe_library(Inquiry& inquiry) {
  const Outfit& outfit = inquiry.outfit();
  result::Document& document = inquiry.document;
  document.facts.insert(document.facts.end(), {{"library", outfit.library}, {"device", outfit.device}});
  document.versions.emplace_back("library", outfit.library);
  document.parameters.insert(document.parameters.end(),
                             {{"library", outfit.library_path},
                              {"device", std::string(outfit.gpus > 0 ? "cuda" : "cpu")},
                              {"probe_bytes", static_cast<std::int64_t>(inquiry.effort.probe_bytes)},
                              {"largest_bytes", static_cast<std::int64_t>(inquiry.effort.largest_bytes)}});
  if (outfit.gpus > 0 && outfit.is_tutti && !inquiry.options.library) {
    inquiry.note(
        {.id = "library-not-found",
         .severity = Severity::info,
         .message = text("no other library is in the loader's path, so {} is measured", outfit.library),
         .remedy = "To measure the one that training will use, give --lib; PyTorch has its own in "
                   "site-packages/nvidia/nccl/lib."});
  }
}

}  // namespace

void settle_outfits(Inquiry& inquiry) {
  if (inquiry.outfits.empty()) return;
  set_aside_misfits(inquiry);
  set_aside_those_short_of_gpus(inquiry);
  choose_sizes(inquiry);
  describe_library(inquiry);
}

std::optional<result::Finding> judge_unused_gpus(const Inquiry& inquiry, int node, int installed) {
  const auto outfit = inquiry.outfits.find(node);
  if (outfit == inquiry.outfits.end() || outfit->second.gpus >= installed ||
      inquiry.options.memory == Memory::host)
    return std::nullopt;
  return result::Finding{
      .id = "gpus-not-measured",
      .severity = Severity::warning,
      .message =
          text("of its {}, this process can use {}", result::counted(installed, "GPU"), outfit->second.gpus),
      .remedy =
          "Start one process a node, with all of its GPUs. If it can use none, --device cuda "
          "says why; for AMD's, RCCL must be in the loader's path or in --lib."};
}

}  // namespace tutti::validate
