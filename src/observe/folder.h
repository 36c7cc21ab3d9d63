#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace tutti::observe {

/// The two files that a process keeps in the inspector's folder. All functions throw an Error that names the
/// file and the cause.
class Folder {
 public:
  /// Makes the folder if need be, and takes a name that no other process has.
  explicit Folder(const std::string& path);

  /// Adds all of `lines`, or none.
  void append(std::string_view lines);

  /// A reader sees the old text or the new.
  void replace_metrics(std::string_view words) const;

 private:
  void write_all(const Descriptor& file, const std::string& name, std::string_view words) const;
  [[noreturn]] void refuse(const std::string& name) const;

  std::string path_;
  /// The program may change its working directory.
  Descriptor folder_;
  std::string stem_;
  Descriptor lines_;
};

}  // namespace tutti::observe
