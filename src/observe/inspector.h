#pragma once

#include <memory>
#include <string>

#include "observe/record.h"
#include "plugin/subject.h"

namespace tutti::observe {

/// One rank's way into the files of TUTTI_INSPECT. Any thread may call it. A thread that all ranks of the
/// process share does the formatting and the writing.
class Inspector {
 public:
  /// Null, after a warning, if `folder` cannot be used.
  static std::unique_ptr<Inspector> open(const std::string& folder, const plugin::Subject& subject);

  struct Journal;
  class Scribe;

  Inspector(Scribe& scribe, std::shared_ptr<Journal> journal)
      : scribe_(scribe), journal_(std::move(journal)) {}
  Inspector(const Inspector&) = delete;
  Inspector& operator=(const Inspector&) = delete;
  ~Inspector();

  /// It allocates nothing and wakes nobody. If there is no room, the record is counted as lost.
  void add(const Record& record);
  void add_lost(std::uint64_t records);

  /// Returns when the files hold all that has been added.
  void flush();

 private:
  Scribe& scribe_;
  std::shared_ptr<Journal> journal_;
};

}  // namespace tutti::observe
