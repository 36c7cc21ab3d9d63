#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"
#include "plugin/logger.h"

namespace tutti::plugin {

enum class Kind : std::uint8_t { network, tuner, profiler };

/// The versions of an interface that the caller knows.
struct Versions {
  int oldest;
  int newest;
};

/// A plugin that is loaded. It is never unloaded, since it may have threads and exit handlers of its own.
struct Library {
  std::string path;
  /// The newest that both sides know.
  int version;
  /// What it exports for that version, such as `ncclNetPlugin_v11`.
  const void* table;

  template <typename Table>
  const Table& as() const {
    return *static_cast<const Table*>(table);
  }
};

struct Search {
  /// In the order of preference. Only NCCL_NET_PLUGIN can name several.
  std::vector<Library> found;
  /// Why a plugin is not among them: it is missing, cannot be loaded, or is too old or too new. Empty if none
  /// was asked for and none is installed.
  std::string trouble;
  /// The user named a plugin of this kind.
  bool asked = false;

  void add_trouble(const std::string& more);

  /// Tells of the trouble, if there is any, and of what happens `instead`: on standard error if the plugin
  /// was asked for, and otherwise in the log.
  void warn(std::string_view instead) const;
};

/// Looks where NCCL does. The name `x` stands for the file `x`, or else `libnccl-<kind>-x.so`; no name for
/// `libnccl-<kind>.so`; `STATIC_PLUGIN` for the program itself; and `none` for none. A tuner or profiler
/// without a file of its own may be in the network plugin's.
Search search(Kind kind, const Settings::Plugins& names, Versions known);

}  // namespace tutti::plugin
