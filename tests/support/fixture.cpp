#include "support/fixture.h"

#include <array>
#include <filesystem>

#include "base/error.h"
#include "support/effort.h"
#include "support/gpu.h"
#include "support/hosts.h"
#include "support/library.h"

namespace tutti::test {
namespace {

testing::AssertionResult unexpected(ncclResult_t result) {
  return testing::AssertionFailure() << "result " << result << " (" << ncclGetErrorString(result)
                                     << "), last error: " << ncclGetLastError(nullptr);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Arrangement& arrangement) {
  constexpr std::array starts = {"processes", "threads", "one_thread", "mixed"};
  return stream << (arrangement.memory == Memory::host ? "host_" : "cuda_")
                << starts.at(static_cast<std::size_t>(arrangement.start));
}

std::vector<Arrangement> arrangements(const std::vector<Memory>& memories, const std::vector<Start>& starts) {
  std::vector<Arrangement> all;
  for (const Memory memory : memories) {
    for (const Start start : starts) {
      if (with_cuda || memory == Memory::host) all.push_back({memory, start});
    }
  }
  return all;
}

void RankTest::SetUp() {
  if (on_host() || machine_has_gpu()) return;
  ASSERT_FALSE(gpu_required()) << "TUTTI_TEST_REQUIRE_GPU is set, and CUDA finds no device";
  GTEST_SKIP() << "this machine has no GPU";
}

void HostsTest::SetUp() {
  if (!hosts_are_namespaces()) GTEST_SKIP() << "this test needs tests/support/with-hosts";
}

void SoftRoceTest::SetUp() {
  if (!std::filesystem::exists("/sys/class/infiniband/rxe0")) GTEST_SKIP() << "this test needs softroce-vm";
}

testing::AssertionResult fails_with(ncclResult_t result, ncclResult_t expected,
                                    std::initializer_list<std::string_view> words) {
  if (result != expected) return unexpected(result) << "; expected result " << expected;
  const std::string message = ncclGetLastError(nullptr);
  if (message.empty()) return unexpected(result) << "; expected a message";
  for (const std::string_view word : words) {
    if (message.find(word) == std::string::npos) return unexpected(result) << "; expected the word " << word;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult blames(ncclResult_t result, int culprit) {
  if (result == ncclRemoteError && Error(ErrorKind::remote, ncclGetLastError(nullptr)).culprit() == culprit) {
    return testing::AssertionSuccess();
  }
  return unexpected(result) << "; expected a remote error that names rank " << culprit << " first";
}

testing::AssertionResult succeeds(ncclResult_t result) {
  return result == ncclSuccess ? testing::AssertionSuccess() : unexpected(result);
}

ncclResult_t async_error_of(ncclComm_t comm) {
  ncclResult_t state = ncclInternalError;
  Library::linked().require(ncclCommGetAsyncError(comm, &state), "ask for the asynchronous error");
  return state;
}

}  // namespace tutti::test
