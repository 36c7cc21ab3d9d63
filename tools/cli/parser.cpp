#include "cli/parser.h"

#include <algorithm>
#include <charconv>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "result/phrases.h"
#include "result/usage_error.h"

namespace tutti::cli {
namespace {

CLI::Option* add_option(CLI::App& app, const std::string& names, const char* kind, const char* help,
                        const Flags::Take& take) {
  const auto take_all = [take](const CLI::results_t& words) {
    for (const std::string& given : words) take(given);
    return true;
  };
  return app.add_option(names, CLI::callback_t(take_all), help)->type_name(kind);
}

}  // namespace

std::string first_of(const std::string& names) {
  return names.substr(0, names.find(','));
}

int parse_number(const std::string& names, const std::string& given, int least, int most) {
  int value = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), value);
  if (error == std::errc() && *end == '\0' && value >= least && value <= most) return value;
  throw UsageError(
      text("{} must be a whole number from {} to {}, not '{}'", first_of(names), least, most, given));
}

void Flags::word(const std::string& names, const char* kind, const char* help, const Take& take) {
  add_option(*command_.app, names, kind, help, take)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group(section_);
}

void Flags::flag(const std::string& name, bool& target, const char* help) {
  const auto set = [&target] { target = true; };
  command_.app->add_flag_callback(name, set, help)->group(section_);
}

void Flags::argument(const char* name, const char* kind, Times times, const char* help, const Take& take) {
  CLI::Option* option = add_option(*command_.app, name, kind, help, take);
  option->required(times == Times::once || times == Times::at_least_once);
  if (times == Times::at_least_once || times == Times::any) option->expected(1, -1)->allow_extra_args();
}

void Flags::output(const char* names, result::Output& output) {
  begin_section("Output");
  flag("--json", output.json, "Print the result document instead of text");
  word(names, "FILE", "Also write the result as .json, .html, .csv or JUnit .xml; may be repeated",
       [&](const auto& name) { output.files.push_back(name); });
}

void Flags::take_program(std::vector<std::string>& program, bool without_separator) {
  command_.program = &program;
  command_.app->prefix_command(without_separator);
}

Parser::Parser()
    : app_(std::make_unique<CLI::App>(
          "Tutti: collective communication with NCCL's C ABI, and tools that say what is wrong", "tutti")) {
  app_->set_version_flag("--version", "tutti " TUTTI_COMMAND_VERSION, "Print the version and exit");
  app_->footer(
      "Examples:\n"
      "  tutti bench all_reduce -b 8 -e 128M -f 2\n"
      "  tutti validate --quick -o report.html\n"
      "  tutti run -- ./my_nccl_program\n\n"
      "Each command has its own --help. docs/troubleshooting.md explains each finding.");
  app_->require_subcommand(0, 1);
  app_->get_formatter()->column_width(28);
}

Parser::~Parser() = default;

Flags Parser::add(std::function<int()> run, const char* name, const char* summary, const char* footer) {
  return Flags(
      commands_.emplace_back(Command{app_->add_subcommand(name, summary)->footer(footer), std::move(run)}));
}

const Command& Parser::parse(const std::vector<std::string>& words) {
  // What follows "--" is another program's, and must reach it untouched.
  const bool takes_program = !words.empty() && std::ranges::any_of(commands_, [&](const Command& command) {
    return command.program != nullptr && command.app->get_name() == words[0];
  });
  const auto separator = takes_program ? std::ranges::find(words, "--") : words.end();
  try {
    app_->parse(std::vector<std::string>(std::make_reverse_iterator(separator), words.rend()));
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw UsageError(text("{}; see --help", error.what()));
  }

  const auto command =
      std::ranges::find_if(commands_, [](const Command& each) { return each.app->parsed(); });
  if (command == commands_.end()) {
    std::vector<std::string> names;
    for (const Command& each : commands_) names.push_back(each.app->get_name());
    throw UsageError(text("a command is needed: {}; see --help", result::listed(names, names.size())));
  }
  if (command->program != nullptr) {
    std::vector<std::string>& program = *command->program = command->app->remaining();
    if (!program.empty() && program[0].starts_with('-')) {
      throw UsageError(text("`{}` has no option {}; see --help", command->app->get_name(), program[0]));
    }
    if (separator != words.end())
      program.insert(program.end(), separator + (program.empty() ? 1 : 0), words.end());
  }
  return *command;
}

void Parser::check(const std::vector<std::string>& words) {
  try {
    parse(words);
  } catch (const CLI::Success&) {
    throw UsageError("--help would measure nothing");
  }
}

int Parser::run(const std::vector<std::string>& words) {
  try {
    return parse(words).run();
  } catch (const CLI::Success& request) {
    return app_->exit(request);
  }
}

}  // namespace tutti::cli
