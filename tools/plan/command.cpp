#include "plan_command/command.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "plan_command/forecast.h"
#include "plan_command/table.h"
#include "result/environment.h"
#include "result/usage_error.h"

namespace tutti::plan_command {
namespace {

plan::Preferences preferences_of_environment(std::vector<result::Finding>& findings) {
  try {
    std::vector<std::string> warnings;
    const Settings settings = read_settings();
    const plan::Preferences preferences =
        plan::read_preferences(settings.algorithms, settings.deterministic, warnings);
    for (std::string& warning : warnings) {
      findings.push_back({.id = "algorithm-ignored",
                          .severity = result::Severity::warning,
                          .subject = "NCCL_ALGO",
                          .message = std::move(warning)});
    }
    return preferences;
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

int run(const Options& options) {
  result::check_writable(options.output);
  result::Document document = result::document_of("plan");
  const result::Forecast& forecast =
      document.forecast.emplace(make_forecast(options, preferences_of_environment(document.findings)));
  const std::vector<std::size_t> sizes = sizes_of(options);
  document.parameters = {{"collective", forecast.collective},
                         {"nodes", std::int64_t{forecast.nodes}},
                         {"ranks_per_node", std::int64_t{options.ranks_per_node}},
                         {"minbytes", static_cast<std::int64_t>(sizes.front())},
                         {"maxbytes", static_cast<std::int64_t>(sizes.back())},
                         {"stepfactor", std::int64_t{options.step_factor}}};
  document.environment = result::communication_environment();

  if (!options.output.json) result::print(to_table(forecast));
  result::publish(document, options.output);
  return result::exit_status(document);
}

}  // namespace tutti::plan_command
