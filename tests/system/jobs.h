#pragma once

#include <cstdlib>
#include <string>

#include "support/checker.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"

/// For the tests of how ranks choose and use a network.
namespace tutti::test {

inline testing::AssertionResult has(const std::string& output, std::string_view words) {
  if (output.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << words << "\" in:\n" << output;
}

inline void check_some_calls(Crew& crew, const Communicator& comm) {
  check_each(crew, comm, each_operation(crew.size(), 200'000));
}

/// Makes a communicator and uses it. Returns what this process has logged.
inline std::string log_of_a_job(Crew& crew) {
  crew.set_environment("NCCL_DEBUG", "INFO");
  return output_of([&] { check_some_calls(crew, Communicator(crew)); });
}

inline ncclResult_t try_start(Crew& crew, ncclUniqueId id) {
  ncclComm_t comm = nullptr;
  const ncclResult_t result = ncclCommInitRank(&comm, crew.size(), id, crew.rank());
  EXPECT_EQ(comm != nullptr, result == ncclSuccess);
  crew.barrier();
  TUTTI_OK(ncclCommDestroy(comm));
  return result;
}

/// For this process alone.
inline void set_own(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

}  // namespace tutti::test
