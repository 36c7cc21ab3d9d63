#include "health/record.h"

#include <algorithm>

#include "base/text.h"
#include "health/stall.h"

namespace tutti::health {

std::optional<Signature> Record::at(std::uint64_t number) const {
  const Entry& entry = entries_[number % length];
  Words words{};
  for (std::size_t index = 0; index < words.size(); ++index) {
    words[index] = entry[index].load(std::memory_order_acquire);
  }
  const bool whole = words[0] != 0 && entry[0].load(std::memory_order_relaxed) == words[0];
  return whole ? std::optional(std::bit_cast<Signature>(words)) : std::nullopt;
}

std::vector<Signature> latest_calls(const Record& collectives, const Record& messages, std::size_t most) {
  std::vector<Signature> calls;
  std::uint64_t collective = collectives.latest();
  std::uint64_t message = messages.latest();
  while (calls.size() < most) {
    const auto before = collectives.find(static_cast<std::uint32_t>(collective));
    const auto between = message == 0 ? std::nullopt : messages.at(message);
    if (between && (!before || between->history == place_after(collective))) {
      calls.push_back(*between);
      --message;
    } else if (before) {
      calls.push_back(*before);
      --collective;
    } else {
      break;
    }
  }
  std::reverse(calls.begin(), calls.end());
  return calls;
}

std::string describe(CallName call) {
  if (call.word() == programmed_wait.word()) return "a wait in the program's kernel";
  return call.number == 0 ? "set-up" : text("{} #{}", name_of(call.collective), call.number);
}

std::string describe(const Signature& call) {
  const Collective kind = call.collective;
  std::string words = text("{} #{} ({} {}", name_of(kind), call.sequence, call.count, name_of(call.type));
  if (reduces(kind)) words += text(", {}", name_of(call.op));
  if (is_point_to_point(kind)) {
    words += text(", {} {}", kind == Collective::send ? "to" : "from", call.root);
  } else if (!all_need_all(kind)) {
    words += text(", root {}", call.root);
  }
  return words + (call.memory == Memory::cuda ? ", CUDA)" : ")");
}

std::vector<Delay> Delays::all() const {
  std::vector<Delay> delays;
  for (const std::atomic<Delay>& entry : entries_) {
    if (const Delay delay = entry.load(std::memory_order_relaxed); delay.microseconds != 0)
      delays.push_back(delay);
  }
  return delays;
}

void WaitSlot::post(const Wait& wait) {
  const std::size_t count = std::min(wait.awaited.size(), awaited_.size());
  for (std::size_t index = 0; index < count; ++index)
    awaited_[index].store(wait.awaited[index], std::memory_order_relaxed);
  if (count < awaited_.size()) awaited_[count].store(-1, std::memory_order_relaxed);
  call_.store(wait.call.word(), std::memory_order_relaxed);
  lasted_.store(wait.lasted, std::memory_order_relaxed);
  posted_at_.store(Clock::now(), std::memory_order_release);
}

std::optional<Wait> WaitSlot::read() const {
  const Clock::time_point posted_at = posted_at_.load(std::memory_order_acquire);
  if (posted_at == Clock::time_point()) return std::nullopt;
  const Duration age = Clock::now() - posted_at;
  Wait wait{CallName::in(call_.load(std::memory_order_relaxed)),
            lasted_.load(std::memory_order_relaxed) + age, age > longest_gap};
  for (const std::atomic<int>& entry : awaited_) {
    const int rank = entry.load(std::memory_order_relaxed);
    if (rank < 0) break;
    wait.awaited.push_back(rank);
  }
  return wait;
}

}  // namespace tutti::health
