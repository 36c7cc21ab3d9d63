#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "support/call.h"
#include "support/communicator.h"
#include "support/registration.h"

namespace tutti::test {

/// Memory for a crew's calls, and the three steps of checking them, which a test may pull apart.
/// Making and destroying it are collective, so that nothing is allocated or freed while a kernel waits.
class Checker {
 public:
  enum class Pace : std::uint8_t { one_at_a_time, all_at_once };

  /// Has room for `cases`, or others no larger.
  Checker(Crew& crew, const Cases& cases, Pace pace, Storage storage);

  /// On device memory if the crew has GPUs, else on pageable memory.
  Checker(Crew& crew, const Cases& cases, Pace pace = Pace::all_at_once);

  Checker(const Checker&) = delete;
  ~Checker();

  /// Registers the memory with `comm`. The first call on a communicator does so by itself, as the
  /// environment says.
  ncclResult_t register_with(const Communicator& comm, Registering how);
  /// The memory is not registered again.
  void deregister();

  /// Writes the inputs, through each rank's present stream, and forgets the cases before, which must have
  /// been waited for. Of several cases, none may be at its region's end.
  void prepare(const Cases& cases);

  /// Makes the calls of one prepared case, and gives the first error.
  ncclResult_t try_issue(const Communicator& comm, std::size_t index = 0);

  /// Make the calls of one prepared case, or of each in turn. They must succeed.
  void issue(const Communicator& comm, std::size_t index);
  void issue(const Communicator& comm);

  /// The same for all cases, in one group.
  void issue_in_one_group(const Communicator& comm);

  /// Waits for the calls, and fails the test for each that is wrong.
  void verify() const;

  /// All three steps.
  void check(const Communicator& comm, const Cases& cases);

  const Call& call(const Rank& rank, std::size_t index = 0) const {
    return lanes_.at(rank.slot).calls.at(index);
  }

 private:
  struct Lane {
    Region first;
    Region second;
    std::vector<Call> calls;
  };

  Crew& crew_;
  /// One for each of the crew's ranks.
  std::vector<Lane> lanes_;
  std::vector<ncclComm_t> known_comms_;
  std::list<Registration> registrations_;
};

/// Checks one case after another. Collective.
void check_each(Crew& crew, const Communicator& comm, const Cases& cases);

/// Checks them all in one group. Collective.
void check_in_one_group(Crew& crew, const Communicator& comm, const Cases& cases);

}  // namespace tutti::test
