#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "support/checker.h"

/// For tests in which a communicator fails.
namespace tutti::test {

/// Asks until the state is neither of the two that may yet change. It is success only if that never comes.
ncclResult_t await_failure(ncclComm_t comm);

/// Asks until the state is no longer ncclInProgress, if `result` is that.
ncclResult_t await_result(ncclResult_t result, ncclComm_t comm);

/// How the crew's prepared call ends. On a GPU that is known only once the stream has run it. Its guard zones
/// must be whole.
ncclResult_t outcome(Crew& crew, Checker& checker, const Communicator& comm);

/// For a peer that has ended in the middle of the prepared call. It may have done its part, and then the
/// output must be right and the next call fails. Collective.
ncclResult_t outcome_without_peer(Crew& crew, Checker& checker, const Communicator& comm);

/// Makes the crew's prepared call, which no peer joins, and runs `end` on another thread while it waits. On
/// host memory the call must fail with `words`.
void end_a_waiting_call(Crew& crew, Checker& checker, const Communicator& comm, std::string_view words,
                        const std::function<void(ncclComm_t)>& end);

/// The same with an abort, after which `comm` is gone and the call's guard zones must be whole.
void abort_a_waiting_call(Crew& crew, Checker& checker, Communicator& comm);

/// The last error, without the words about the call that met it.
std::string last_cause();

/// Checks that last_cause() is the same on all that call this as on `witness`. Collective.
void expect_same_cause(Crew& crew, int witness);

/// Sets TUTTI_TIMEOUT for the communicators to come. Their start-up is under it too, so the
/// processes first get over what is slow only once. Collective.
void limit_waits(Crew& crew, const char* seconds);

}  // namespace tutti::test
