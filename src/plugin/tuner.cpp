#include "plugin/tuner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "base/uncancellable.h"

namespace tutti::plugin {
namespace {

constexpr std::string_view without_a_tuner = "Tutti chooses its algorithms by itself";

// These two may differ between the ranks of one call, and the advice must not.
constexpr int grouped = 1;
constexpr int registered = 0;

/// A shape that was not on offer stays out, whatever the plugin has written there.
Advice::Shape cheapest_in(const abi::CostTable& table, const abi::CostTable& offer) {
  Advice::Shape shape = Advice::Shape::none;
  float least = std::numeric_limits<float>::infinity();
  for (const int algorithm : {abi::tree, abi::ring}) {
    if (offer[algorithm].front() == abi::unavailable) continue;
    for (const float cost : table[algorithm]) {
      if (std::isnan(cost) || cost < 0 || cost >= least) continue;
      least = cost;
      shape = algorithm == abi::tree ? Advice::Shape::tree : Advice::Shape::ring;
    }
  }
  return shape;
}

}  // namespace

std::unique_ptr<Tuner> Tuner::open(const Settings::Plugins& names, const Subject& subject) {
  Search result = search(Kind::tuner, names, {2, 5});
  result.warn(without_a_tuner);
  if (result.found.empty()) return nullptr;
  auto tuner = std::make_unique<Tuner>(result.found.front());
  const int failure = tuner->start(subject);
  tuner->is_open_ = failure == 0;
  if (tuner->is_open_) return tuner;
  result.found.clear();
  result.trouble =
      text("the tuner plugin {} did not start: {}", tuner->library_.path, describe_failure(failure));
  result.warn(without_a_tuner);
  return nullptr;
}

int Tuner::start(const Subject& subject) {
  const Uncancellable uncancellable;
  if (library_.version < 5)
    return library_.as<abi::TunerV4>().open(subject.ranks, subject.nodes, logger, &context_);
  domains_ = {subject.nodes, subject.fewest_on_a_node, subject.most_on_a_node};
  return library_.as<abi::TunerV5>().open(&context_, subject.id, subject.ranks, subject.nodes, logger,
                                          &domains_, &constants_);
}

Tuner::~Tuner() {
  const Uncancellable uncancellable;
  if (is_open_) library_.as<abi::TunerV5>().close(context_);
}

int Tuner::ask(int function, std::size_t bytes, abi::CostTable& table, int& channels) {
  auto** costs = reinterpret_cast<float**>(&table);
  if (library_.version >= 4) {
    return library_.as<abi::TunerV4>().choose(context_, function, bytes, grouped, costs, abi::algorithms,
                                              abi::protocols, registered, &channels);
  }
  if (library_.version == 3) {
    return library_.as<abi::TunerV3>().choose(context_, function, bytes, grouped, costs, abi::algorithms,
                                              abi::protocols, &channels);
  }
  int algorithm = -1;
  int protocol = -1;
  const int result = library_.as<abi::TunerV2>().choose(context_, function, bytes, 0, 0, grouped, &algorithm,
                                                        &protocol, &channels);
  if (algorithm >= 0 && algorithm < abi::algorithms && protocol >= 0 && protocol < abi::protocols)
    table[algorithm][protocol] = 0;
  return result;
}

Advice Tuner::advise(Collective collective, std::size_t bytes, const Costs& costs) {
  alignas(float*) abi::CostTable table;
  for (auto& row : table) row.fill(abi::unavailable);
  // Tutti has one protocol, which stands for all of NCCL's.
  if (costs.tree) table[abi::tree].fill(static_cast<float>(*costs.tree * 1e6));
  if (costs.ring) table[abi::ring].fill(static_cast<float>(*costs.ring * 1e6));
  const abi::CostTable offer = table;

  const Uncancellable uncancellable;
  const std::lock_guard lock(mutex_);
  int channels = 0;
  if (const int failure = ask(abi::function_of(collective), bytes, table, channels); failure != 0) {
    if (!std::exchange(has_failed_, true)) {
      alert_once(text("the tuner plugin {} has failed: {}; whenever it does, {}", library_.path,
                      describe_failure(failure), without_a_tuner));
    }
    return {};
  }
  const auto has_changed = [&](int algorithm) {
    return offer[algorithm].front() != abi::unavailable && table[algorithm] != offer[algorithm];
  };
  return {has_changed(abi::tree) || has_changed(abi::ring) ? cheapest_in(table, offer) : Advice::Shape::none,
          static_cast<std::uint8_t>(std::clamp(channels, 0, 255))};
}

}  // namespace tutti::plugin
