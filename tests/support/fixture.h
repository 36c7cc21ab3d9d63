#pragma once

#include <functional>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "support/launcher.h"
#include "support/library.h"

namespace tutti::test {

/// The parameter of a test, and the end of its name: host_processes, cuda_one_thread and so on. Filters on
/// these names choose what runs on the emulator, on a GPU and under ThreadSanitizer.
struct Arrangement {
  Memory memory;
  Start start;
};
std::ostream& operator<<(std::ostream& stream, const Arrangement& arrangement);

/// Leaves out CUDA in a build without it.
std::vector<Arrangement> arrangements(const std::vector<Memory>& memories, const std::vector<Start>& starts);

inline const std::vector<Memory> any_memory = {Memory::host, Memory::cuda};
inline const std::vector<Start> any_start = {Start::processes, Start::threads, Start::one_thread,
                                             Start::mixed};
/// For tests in which ranks go their own ways.
inline const std::vector<Start> own_thread = {Start::processes, Start::threads};

class RankTest : public testing::TestWithParam<Arrangement> {
 protected:
  /// Skips a test of CUDA memory on a machine without a GPU.
  void SetUp() override;

  static bool on_host() { return GetParam().memory == Memory::host; }
  static Job job(int ranks) {
    return {.ranks = ranks, .start = GetParam().start, .memory = GetParam().memory};
  }
  static void run(int ranks, const std::function<void(Crew&)>& body) { launch(job(ranks), body); }
};

/// Skipped unless it runs under with-hosts.
class HostsTest : public RankTest {
 protected:
  void SetUp() override;
};

/// Skipped unless it runs in softroce-vm.
class SoftRoceTest : public RankTest {
 protected:
  void SetUp() override;
};

/// For EXPECT_TRUE: `result` is `expected`, and the last error's text has each of `words`. A process has one
/// such text, so ranks that are threads need a barrier between failures with different words.
testing::AssertionResult fails_with(ncclResult_t result, ncclResult_t expected,
                                    std::initializer_list<std::string_view> words = {});

/// For EXPECT_TRUE: `result` is ncclRemoteError, and the first rank that the last error names is `culprit`.
testing::AssertionResult blames(ncclResult_t result, int culprit);

testing::AssertionResult succeeds(ncclResult_t result);

ncclResult_t async_error_of(ncclComm_t comm);

}  // namespace tutti::test

/// Has the tests of a fixture that is derived from RankTest run in each of the given arrangements.
#define TUTTI_ARRANGE(Suite, ...)                                                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(arrangements(__VA_ARGS__)), \
                           testing::PrintToStringParamName())

/// Declares a suite whose tests run in each of the given arrangements.
#define TUTTI_RANK_SUITE(Suite, ...) \
  using Suite = RankTest;            \
  TUTTI_ARRANGE(Suite, __VA_ARGS__)

/// Ends the rank unless a function of the library succeeds.
#define TUTTI_OK(call) ::tutti::test::Library::linked().require(call, "call " #call)
