#include "plugin/library.h"

#include <array>
#include <cerrno>
#include <mutex>
#include <system_error>

#include <dlfcn.h>
#include <link.h>
#include <strings.h>

#include "base/log.h"
#include "base/split.h"
#include "base/text.h"
#include "base/uncancellable.h"

namespace tutti::plugin {
namespace {

struct Convention {
  const char* noun;
  const char* variable;
  const char* stem;
  const char* symbol;
};

const Convention& convention_of(Kind kind) {
  static constexpr std::array<Convention, 3> conventions{{
      {"network", "NCCL_NET_PLUGIN", "libnccl-net", "ncclNetPlugin"},
      {"tuner", "NCCL_TUNER_PLUGIN", "libnccl-tuner", "ncclTunerPlugin"},
      {"profiler", "NCCL_PROFILER_PLUGIN", "libnccl-profiler", "ncclProfiler"},
  }};
  return conventions[static_cast<std::size_t>(kind)];
}

bool is_word(const std::string& name, const char* word) {
  return strcasecmp(name.c_str(), word) == 0;
}

/// The empty name stands for the default.
std::vector<std::string> names_in(Kind kind, const std::string& setting) {
  if (is_word(setting, "none")) return {};
  if (kind != Kind::network || setting.empty()) return {setting};
  const std::vector<std::string_view> names = split(setting, ",");
  return {names.begin(), names.end()};
}

struct File {
  void* handle = nullptr;
  std::string path;
  /// Why there is no handle.
  std::string trouble;
  bool exists = true;
};

File open(const Convention& convention, const std::string& name) {
  if (is_word(name, "STATIC_PLUGIN")) return {dlopen(nullptr, RTLD_NOW), "in the program itself", ""};
  const bool is_path = name.find('/') != std::string::npos;
  std::vector<std::string> files{name.empty() ? text("{}.so", convention.stem) : name};
  if (!name.empty() && !is_path && !(name.starts_with("lib") && name.ends_with(".so")))
    files.push_back(text("{}-{}.so", convention.stem, name));

  std::string refusal;
  for (const std::string& file : files) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      const link_map* map = nullptr;
      const bool mapped = dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0;
      return {handle, mapped ? map->l_name : file, ""};
    }
    // The loader begins with the name of what it lacks, which may be a library that the plugin needs.
    const std::string cause = dlerror();
    if (!cause.starts_with(file + ": ") || !cause.ends_with(std::generic_category().message(ENOENT)))
      refusal = text("the {} plugin {} cannot be loaded: {}", convention.noun, file, cause);
  }
  if (!refusal.empty()) return {nullptr, "", refusal};
  const std::string where = is_path ? "there is no such file"
                                    : text("there is no {}{} in LD_LIBRARY_PATH or the system's folders",
                                           files.front(), files.size() > 1 ? " or " + files.back() : "");
  return {nullptr, "",
          text("the {} plugin of {}={} is missing: {}", convention.noun, convention.variable, name, where),
          false};
}

/// Adds the plugin in `file`, or why it is of no use. False if the file has no version of the interface.
bool take(Search& search, const Convention& convention, const File& file, Versions known) {
  constexpr int highest_conceivable = 99;
  const auto table_of = [&](int version) {
    return dlsym(file.handle, text("{}_v{}", convention.symbol, version).c_str());
  };
  for (int version = known.newest; version >= known.oldest; --version) {
    if (const void* table = table_of(version)) {
      search.found.push_back({file.path, version, table});
      log(LogLevel::info,
          text("loaded the {} plugin {}, at version {}", convention.noun, file.path, version));
      return true;
    }
  }
  for (int version = highest_conceivable; version > 0; --version) {
    if (table_of(version) == nullptr) continue;
    search.add_trouble(text("the {} plugin {} is too {}: it has {}_v{}, and Tutti knows versions {} to {}",
                            convention.noun, file.path, version > known.newest ? "new" : "old",
                            convention.symbol, version, known.oldest, known.newest));
    return true;
  }
  return false;
}

}  // namespace

Search search(Kind kind, const Settings::Plugins& names, Versions known) {
  const Uncancellable uncancellable;
  // Orders what one thread's loading has written before another's reading, in a way that ThreadSanitizer
  // sees.
  static std::mutex loading;
  const std::lock_guard lock(loading);
  const Convention& convention = convention_of(kind);
  const std::string& setting = kind == Kind::network ? names.network
                               : kind == Kind::tuner ? names.tuner
                                                     : names.profiler;
  Search search;
  if (is_word(setting, "none")) return search;
  search.asked = !setting.empty();

  bool opened = false;
  for (const std::string& name : names_in(kind, setting)) {
    const File file = open(convention, name);
    opened = opened || file.handle != nullptr;
    if (file.handle == nullptr) {
      if (search.asked || file.exists) search.add_trouble(file.trouble);
    } else if (!take(search, convention, file, known)) {
      search.add_trouble(text("the {} plugin {} exports none of {}_v{} to _v{}", convention.noun, file.path,
                              convention.symbol, known.oldest, known.newest));
    }
  }
  if (opened || kind == Kind::network) return search;

  for (const std::string& name : names_in(Kind::network, names.network)) {
    const File file = open(convention_of(Kind::network), name);
    if (file.handle != nullptr && take(search, convention, file, known)) break;
  }
  return search;
}

void Search::add_trouble(const std::string& more) {
  trouble += (trouble.empty() ? "" : "; ") + more;
}

void Search::warn(std::string_view instead) const {
  if (trouble.empty()) return;
  const std::string message =
      text("{}; {}", trouble, found.empty() ? instead : "using " + found.front().path);
  if (asked) {
    alert_once(message);
  } else {
    log(LogLevel::warn, message);
  }
}

}  // namespace tutti::plugin
