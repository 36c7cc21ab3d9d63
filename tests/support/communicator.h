#pragma once

#include <functional>
#include <vector>

#include "support/crew.h"
#include "support/library.h"

namespace tutti::test {

/// A new id from rank 0. Collective.
ncclUniqueId shared_id(Crew& crew, const Library& library = Library::linked());

/// A communicator of all the job's ranks: the handles of one crew. Making and destroying it are collective.
class Communicator {
 public:
  explicit Communicator(Crew& crew, const Library& library = Library::linked());

  /// Takes over handles that the test has made, one for each of the crew's ranks.
  Communicator(Crew& crew, std::vector<ncclComm_t> handles);

  Communicator(const Communicator&) = delete;
  ~Communicator();

  const Library& library() const { return library_; }
  ncclComm_t of(const Rank& rank) const { return handles_.at(rank.slot); }

  /// The handle of the crew's first rank.
  ncclComm_t get() const { return handles_.front(); }

  /// Runs `calls` for each of the crew's ranks, inside a group if there are several. Gives the first error.
  ncclResult_t for_each_rank(const std::function<ncclResult_t(Rank&)>& calls) const;

  /// Free the crew's handles now, whatever the other ranks do.
  void destroy();
  void abort();

  /// For a handle that the test has freed itself.
  void forget() { handles_.clear(); }

 private:
  Crew& crew_;
  const Library& library_;
  std::vector<ncclComm_t> handles_;
};

/// One that is made with `config`, by crews of one rank. Collective.
Communicator configured_communicator(Crew& crew, ncclConfig_t config);

}  // namespace tutti::test
