#include "support/failure.h"

#include <thread>

#include "support/fixture.h"
#include "support/process.h"

namespace tutti::test {

ncclResult_t await_failure(ncclComm_t comm) {
  ncclResult_t state = ncclSuccess;
  eventually([&] { return (state = async_error_of(comm)) != ncclSuccess && state != ncclInProgress; });
  return state;
}

ncclResult_t await_result(ncclResult_t result, ncclComm_t comm) {
  eventually([&] { return result != ncclInProgress || (result = async_error_of(comm)) != ncclInProgress; });
  return result;
}

ncclResult_t outcome(Crew& crew, Checker& checker, const Communicator& comm) {
  const ncclResult_t result = checker.try_issue(comm);
  EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
  return result == ncclSuccess ? async_error_of(comm.get()) : result;
}

ncclResult_t outcome_without_peer(Crew& crew, Checker& checker, const Communicator& comm) {
  const ncclResult_t result = outcome(crew, checker, comm);
  if (result == ncclSuccess) checker.verify();
  crew.barrier();
  return result == ncclSuccess ? outcome(crew, checker, comm) : result;
}

void end_a_waiting_call(Crew& crew, Checker& checker, const Communicator& comm, std::string_view words,
                        const std::function<void(ncclComm_t)>& end) {
  const bool on_host = crew.memory() == Memory::host;
  if (!on_host) checker.issue(comm);
  std::thread ender([&, handle = comm.get()] {
    if (on_host) crew.await_sleep_of(crew.rank());
    end(handle);
  });
  if (on_host) {
    EXPECT_TRUE(fails_with(checker.try_issue(comm), ncclInvalidUsage, {words}));
  }
  ender.join();
}

void abort_a_waiting_call(Crew& crew, Checker& checker, Communicator& comm) {
  end_a_waiting_call(crew, checker, comm, "was aborted",
                     [](ncclComm_t handle) { TUTTI_OK(ncclCommAbort(handle)); });
  comm.forget();
  EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
}

std::string last_cause() {
  const std::string words = ncclGetLastError(nullptr);
  return words.substr(words.find(": ", words.find(" failed")) + 2);
}

void expect_same_cause(Crew& crew, int witness) {
  const std::string own = last_cause();
  ncclUniqueId note{};
  own.copy(note.internal, sizeof note.internal - 1);
  EXPECT_STREQ(crew.share(note, witness).internal, note.internal) << "on rank " << crew.rank();
}

void limit_waits(Crew& crew, const char* seconds) {
  check_each(crew, Communicator(crew), {{.count = 1}});
  crew.set_environment("TUTTI_TIMEOUT", seconds);
}

}  // namespace tutti::test
