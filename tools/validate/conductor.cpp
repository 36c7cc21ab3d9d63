#include "validate/conductor.h"

#include <array>
#include <cstring>

#include "base/text.h"
#include "input/words.h"
#include "result/environment.h"
#include "result/phrases.h"
#include "result/usage_error.h"
#include "validate/command.h"
#include "validate/steps/steps.h"
#include "validate/steps/troubles.h"
#include "validate/verdict/losses.h"
#include "validate/verdict/verdict.h"

namespace tutti::validate {
namespace {

using result::Check;
using result::Finding;

struct Step {
  enum class When : std::uint8_t { always, unless_left_out, with_train, with_soak };

  std::string_view name;
  Summary (*run)(Inquiry&);
  When when = When::unless_left_out;
};

constexpr std::array steps{Step{"inventory", take_inventory, Step::When::always},
                           Step{"nodes", measure_nodes},
                           Step{"pairs", measure_pairs},
                           Step{"library", measure_library_pairs},
                           Step{"collectives", sweep_collectives},
                           Step{"scaling", measure_scaling},
                           Step{"training", train_model, Step::When::with_train},
                           Step{"soak", soak_cluster, Step::When::with_soak},
                           Step{"counters", examine_again, Step::When::always}};

/// Empty if it is wanted.
std::string why_unwanted(const Step& step, const Options& options) {
  if (step.when == Step::When::with_train) return options.train ? "" : "give --train";
  if (step.when == Step::When::with_soak) return options.soak ? "" : "give --soak";
  const bool is_chosen = options.steps.empty() || std::ranges::count(options.steps, step.name) != 0;
  return is_chosen || step.when == Step::When::always ? "" : "it is not in --steps";
}

/// The part of the configuration that only this step can judge, if the user has set it.
const char* thresholds_of(const Step& step, const Standards& standards) {
  const auto has_limits = [&](const char* kind) { return standards.links.at(kind) != LinkLimits{}; };
  if (step.name == "nodes" && !standards.least_figures.empty()) return "nodes";
  if (step.name == "pairs" && (has_limits("tcp") || has_limits("rdma"))) return "pairs";
  if (step.name == "library" && has_limits("library")) return "pairs.library";
  if (step.name == "collectives" && !standards.least_busbw.empty()) return "collectives";
  if (step.name == "training" && standards.gates != trace::Gates{}) return "expected_results";
  return step.name == "soak" && standards.most_celsius ? "soak" : nullptr;
}

result::Properties parameters_of(const Options& options, const Standards& standards, Patience patience) {
  return {{"quick", options.quick},
          {"config", result::value_of(options.config)},
          {"baseline", result::value_of(options.baseline)},
          {"tolerance_percent", 100 * standards.tolerance},
          {"link_rate", result::value_of(standards.link_gigabits)},
          {"timeout", seconds_in(patience.work)}};
}

class Conductor {
 public:
  Conductor(Crew& crew, const Options& options, Patience patience)
      : crew_(crew),
        cluster_(crew, patience),
        standards_(read_standards(options)),
        baseline_(options.baseline ? std::optional(read_baseline(*options.baseline)) : std::nullopt),
        inquiry_{cluster_, options, standards_, baseline_, progress_, [this] { checkpoint(); }} {
    result::Document& document = inquiry_.document;
    document.findings_lead = true;
    document.parameters = parameters_of(options, standards_, patience);
    document.environment = result::communication_environment();
    for (const Step& step : steps)
      document.checks.push_back({std::string(step.name), Check::State::skipped, "not reached"});
  }

  int run() {
    std::optional<Finding> cut_short;
    std::optional<int> status;
    try {
      for (const Step& step : steps) {
        if (!is_cut_off(crew_)) take(step);
      }
    } catch (const Interruption& interruption) {
      status = 128 + interruption.signal;
      cut_short = {.id = "interrupted",
                   .message = text("signal {} ({}) ended it during the step {}", interruption.signal,
                                   strsignal(interruption.signal), step_),
                   .remedy =
                       "If a launcher sent it because a rank had died, give that its keep-going flags, "
                       "as `tutti job` does."};
    } catch (const UsageError&) {
      throw;
    } catch (const std::exception& error) {
      cut_short = {.id = "unfinished",
                   .message = text("the step {} could not go on: {}", step_, error.what())};
    }
    progress_.clear();
    return status.value_or(Verdict(inquiry_, crew_, std::move(cut_short)).present());
  }

 private:
  Check& check_of(const Step& step) {
    return *std::ranges::find(inquiry_.document.checks, step.name, &Check::id);
  }

  void take(const Step& step) {
    check_of(step).detail = why_unwanted(step, inquiry_.options);
    if (!check_of(step).detail.empty()) return;
    check_of(step).detail = "not finished";
    crew_.begin(step_ = step.name);
    progress_.begin(step_);
    const std::vector<Finding>& findings = inquiry_.document.findings;
    const std::size_t findings_before = findings.size();
    const std::size_t losses_before = crew_.losses().size();

    const bool can_run = step.when == Step::When::always || !inquiry_.living().empty();
    const Summary summary = can_run ? step.run(inquiry_) : skipped("no node can be measured");
    if (const char* setting = summary.has_run ? nullptr : thresholds_of(step, standards_))
      inquiry_.note(unmeasured(setting, text("the step {} did not run: {}", step.name, summary.words)));

    Check::State state = summary.has_run ? Check::State::passed : Check::State::skipped;
    for (const Finding& finding : std::span(findings).subspan(findings_before)) {
      if (finding.severity != result::Severity::info)
        state = std::max(
            state, finding.severity == result::Severity::error ? Check::State::failed : Check::State::warned);
    }
    check_of(step) = {step_, crew_.losses().size() > losses_before ? Check::State::failed : state,
                      summary.words};
    if (summary.has_run) progress_.say(text("{}; {}", name_of(check_of(step).state), summary.words));
    checkpoint();
  }

  /// It takes a tenth of the time at most.
  void checkpoint() {
    const Clock::time_point start = Clock::now();
    if (inquiry_.options.output.files.empty() || start < next_checkpoint_) return;
    try {
      Verdict(inquiry_, crew_,
              Finding{.id = "unfinished",
                      .message = text("this was saved during the step {}; it is still running, or was killed",
                                      step_)})
          .save();
    } catch (const UsageError& error) {
      progress_.say(error.what());
    }
    next_checkpoint_ = start + 10 * (Clock::now() - start);
  }

  Crew& crew_;
  Cluster cluster_;
  Standards standards_;
  std::optional<Baseline> baseline_;
  Progress progress_;
  Inquiry inquiry_;
  std::string step_;
  Clock::time_point next_checkpoint_;
};

}  // namespace

int conduct(Crew& crew, const Options& options, Patience patience) {
  check_outputs(options);
  return Conductor(crew, options, patience).run();
}

std::vector<std::string> parse_steps(std::string_view list) {
  std::vector<std::string> known;
  for (const Step& step : steps) {
    if (step.when == Step::When::unless_left_out) known.emplace_back(step.name);
  }
  std::vector<std::string> chosen;
  for (const std::string_view word : input::split(list, ",")) chosen.emplace_back(input::trim(word));
  // The inventory is always taken, so it stands for no other step.
  const auto is_known = [&](const std::string& name) {
    return name == "inventory" || std::ranges::count(known, name) != 0;
  };
  if (chosen.empty() || !std::ranges::all_of(chosen, is_known))
    throw UsageError(text("--steps '{}' is not a list of inventory, {}", list, result::listed(known)));
  return chosen;
}

}  // namespace tutti::validate
