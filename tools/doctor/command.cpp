#include "doctor/command.h"

#include <algorithm>

#include "base/text.h"
#include "doctor/checks.h"
#include "doctor/inventory.h"
#include "doctor/load.h"
#include "doctor/sources.h"
#include "input/files.h"
#include "result/environment.h"
#include "result/usage_error.h"

namespace tutti::doctor {

Node look_at(const Options& options) {
  const Tree root(options.root.value_or("/"));
  if (options.root && !(root / "sys").exists() && !(root / "proc").exists()) {
    throw UsageError(text("{} {}", *options.root,
                          root.exists() ? "has neither sys nor proc in it; --root takes the folder above them"
                                        : "does not exist"));
  }
  Node node = read_tree(root);
  const bool is_live = root.target() == "/";
  if (is_live) add_live_facts(node);
  add_all_settings(root, is_live, node);
  add_affinities(node);
  return node;
}

result::Document diagnose(const Options& options) {
  result::Document document = result::document_of("doctor");
  std::vector<Node> nodes;
  std::vector<result::Finding> others;
  for (const std::string& path : options.paths) {
    if ((Tree(path) / "sys/class").exists())
      throw UsageError(text("{0} holds a copy of /sys; give it as --root {0}", path));
  }
  if (!options.paths.empty()) {
    others = input::read_files(options.paths, [&](input::Lines& lines) {
      std::ranges::move(read_saved(lines), std::back_inserter(nodes));
    });
    for (const Node& node : nodes) examine({node, options.port_gigabits}, true, document);
  }
  if (options.paths.empty() || options.root || !options.program.empty()) {
    const Counters before = options.program.empty() ? Counters() : look_at(options).counters;
    if (!options.program.empty()) {
      if (auto failure = run_program(options.program, options.output.json))
        others.push_back(std::move(*failure));
    }
    examine({nodes.emplace_back(look_at(options)), options.port_gigabits,
             options.program.empty() ? nullptr : &before},
            false, document);
    document.environment = result::communication_environment();
  }
  result::add_findings(document, std::move(others));
  add_inventory(nodes, document);
  document.parameters = {{"root", result::value_of(options.root)},
                         {"port_rate", result::value_of(options.port_gigabits)}};
  return document;
}

int run(const Options& options) {
  result::check_writable(options.output);
  result::check_not_read(options.output, options.paths);
  const result::Document document = diagnose(options);
  result::present(document, options.output);
  return result::exit_status(document);
}

}  // namespace tutti::doctor
