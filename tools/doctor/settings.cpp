#include <cstdlib>

#include <unistd.h>

#include "base/configuration.h"
#include "base/text.h"
#include "doctor/sources.h"
#include "input/words.h"

namespace tutti::doctor {
namespace {

/// Of a file in nccl.conf's format, where they are not yet set.
void add_settings(const Tree& file, Node& node) {
  Definitions definitions;
  add_definitions(file.words(), definitions);
  for (const auto& [name, value] : definitions) {
    node.settings.try_emplace(
        name, Sourced{value, Evidence{file.path(), std::nullopt, text("{}={}", name, value)}});
  }
}

}  // namespace

void add_all_settings(const Tree& root, bool is_live, Node& node) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view line = *entry;
    const std::string name(line.substr(0, line.find('=')));
    const std::string lower = input::lower_case(name);
    if (name.size() == line.size() ||
        (!lower.starts_with("nccl_") && !name.starts_with("RCCL_") && !name.starts_with("TUTTI_")))
      continue;
    node.settings[name] = {std::string(input::trim(line.substr(name.size() + 1))),
                           {"environment", std::nullopt, std::string(line)}};
  }
  const char* home = std::getenv("HOME");
  if (is_live && !node.setting("NCCL_CONF_FILE").empty()) {
    add_settings(Tree(node.setting("NCCL_CONF_FILE")), node);
  } else if (is_live && home != nullptr) {
    add_settings(Tree(home) / ".nccl.conf", node);
  }
  add_settings(root / "etc/nccl.conf", node);
}

}  // namespace tutti::doctor
