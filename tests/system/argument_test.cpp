// Each bad argument of a call on a communicator gives NCCL's code, and a message with the name that nccl.h
// uses.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "support/checker.h"
#include "support/fixture.h"
#include "support/matrix.h"

namespace tutti::test {
namespace {

/// The arguments of any call of rank 0 of two. As they start out, they are good.
struct Arguments {
  void* send;
  void* receive;
  ncclComm_t comm;
  cudaStream_t stream;
  std::size_t count = 4;
  ncclDataType_t type = ncclFloat;
  ncclRedOp_t op = ncclSum;
  int root = 0;
};

/// A function, and its names for the arguments. One that it lacks is empty.
struct Function {
  const char* name;
  std::string_view send;
  std::string_view receive;
  std::string_view count;
  std::string_view op;
  std::string_view root;
  ncclResult_t (*call)(const Arguments&);
};

template <auto function>
ncclResult_t call_plain(const Arguments& given) {
  return function(given.send, given.receive, given.count, given.type, given.comm, given.stream);
}

template <auto function>
ncclResult_t call_reducing(const Arguments& given) {
  return function(given.send, given.receive, given.count, given.type, given.op, given.comm, given.stream);
}

template <auto function>
ncclResult_t call_rooted(const Arguments& given) {
  return function(given.send, given.receive, given.count, given.type, given.root, given.comm, given.stream);
}

template <auto function, void* Arguments::*buffer>
ncclResult_t call_with_one_buffer(const Arguments& given) {
  return function(given.*buffer, given.count, given.type, given.root, given.comm, given.stream);
}

template <auto function>
ncclResult_t call_varying(const Arguments& given) {
  const std::array<std::size_t, 2> counts = {given.count, given.count};
  const std::array<std::size_t, 2> offsets = {0, 4};
  return function(given.send, counts.data(), offsets.data(), given.receive, counts.data(), offsets.data(),
                  given.type, given.comm, given.stream);
}

ncclResult_t call_reduce(const Arguments& given) {
  return ncclReduce(given.send, given.receive, given.count, given.type, given.op, given.root, given.comm,
                    given.stream);
}

const std::vector<Function> functions = {
    {"ncclAllReduce", "sendbuff", "recvbuff", "count", "op", "", call_reducing<ncclAllReduce>},
    {"ncclReduce", "sendbuff", "recvbuff", "count", "op", "root", call_reduce},
    {"ncclReduceScatter", "sendbuff", "recvbuff", "recvcount", "op", "", call_reducing<ncclReduceScatter>},
    {"ncclBroadcast", "sendbuff", "recvbuff", "count", "", "root", call_rooted<ncclBroadcast>},
    {"ncclBcast", "buff", "", "count", "", "root", call_with_one_buffer<ncclBcast, &Arguments::send>},
    {"ncclAllGather", "sendbuff", "recvbuff", "sendcount", "", "", call_plain<ncclAllGather>},
    {"ncclGather", "sendbuff", "recvbuff", "count", "", "root", call_rooted<ncclGather>},
    {"ncclScatter", "sendbuff", "recvbuff", "count", "", "root", call_rooted<ncclScatter>},
    {"ncclAlltoAll", "sendbuff", "recvbuff", "count", "", "", call_plain<ncclAlltoAll>},
    {"ncclAllToAll", "sendbuff", "recvbuff", "count", "", "", call_plain<ncclAllToAll>},
    {"ncclAlltoAllv", "sendbuff", "recvbuff", "counts", "", "", call_varying<ncclAlltoAllv>},
    {"ncclAllToAllv", "sendbuff", "recvbuff", "counts", "", "", call_varying<ncclAllToAllv>},
    {"ncclSend", "sendbuff", "", "count", "", "peer", call_with_one_buffer<ncclSend, &Arguments::send>},
    {"ncclRecv", "", "recvbuff", "count", "", "peer", call_with_one_buffer<ncclRecv, &Arguments::receive>}};

void check_function(const Function& function, const Arguments& good, ncclComm_t freed) {
  SCOPED_TRACE(function.name);
  const auto expect_refusal = [&](std::string_view name, auto member, auto value) {
    if (name.empty()) return;
    Arguments bad = good;
    bad.*member = value;
    EXPECT_TRUE(fails_with(function.call(bad), ncclInvalidArgument, {name}));
  };
  expect_refusal("comm", &Arguments::comm, nullptr);
  expect_refusal("comm", &Arguments::comm, freed);
  expect_refusal(function.send, &Arguments::send, nullptr);
  expect_refusal(function.receive, &Arguments::receive, nullptr);
  expect_refusal(function.count, &Arguments::count, SIZE_MAX);
  expect_refusal(function.count, &Arguments::count, SIZE_MAX / sizeof(float) + 2);
  expect_refusal("datatype", &Arguments::type, ncclNumTypes);
  expect_refusal(function.op, &Arguments::op, ncclNumOps);
  expect_refusal(function.op, &Arguments::op, static_cast<ncclRedOp_t>(256));
  expect_refusal(function.root, &Arguments::root, -1);
  expect_refusal(function.root, &Arguments::root, 2);

  // An empty call is checked too, before it is dropped.
  Arguments empty = good;
  empty.count = 0;
  empty.type = ncclNumTypes;
  EXPECT_TRUE(fails_with(function.call(empty), ncclInvalidArgument, {"datatype"}));
}

void check_blocks_that_overflow_together(const Arguments& good) {
  Arguments bad = good;
  bad.count = SIZE_MAX / sizeof(float) / 2 + 1;
  EXPECT_TRUE(fails_with(call_plain<ncclAllGather>(bad), ncclInvalidArgument, {"sendcount"}));
  EXPECT_TRUE(fails_with(call_plain<ncclAlltoAll>(bad), ncclInvalidArgument, {"count"}));
  EXPECT_TRUE(fails_with(call_reducing<ncclReduceScatter>(bad), ncclInvalidArgument, {"recvcount"}));
}

void check_arrays_of_all_to_all_v(const Arguments& good) {
  const std::array<std::size_t, 2> fine = {0, 1};
  const std::array<std::size_t, 2> huge = {0, SIZE_MAX};
  const std::array<std::string_view, 4> names = {"sendcounts", "sdispls", "recvcounts", "rdispls"};
  for (std::size_t index = 0; index < names.size(); ++index) {
    for (const std::size_t* bad : {static_cast<const std::size_t*>(nullptr), huge.data()}) {
      std::array arrays = {fine.data(), fine.data(), fine.data(), fine.data()};
      arrays.at(index) = bad;
      EXPECT_TRUE(fails_with(ncclAlltoAllv(good.send, arrays[0], arrays[1], good.receive, arrays[2],
                                           arrays[3], good.type, good.comm, good.stream),
                             ncclInvalidArgument, {names.at(index)}));
    }
  }
}

void check_mixed_memory(const Arguments& good) {
  std::array<float, 8> pageable{};
  for (const Function& function : functions) {
    if (function.send.empty() || function.receive.empty()) continue;
    for (void* Arguments::*const member : {&Arguments::send, &Arguments::receive}) {
      Arguments bad = good;
      bad.*member = pageable.data();
      EXPECT_TRUE(fails_with(function.call(bad), ncclInvalidArgument, {"sendbuff", "recvbuff"}))
          << function.name;
    }
  }
}

void check_queries(ncclComm_t good, ncclComm_t freed) {
  int number = 0;
  ncclResult_t state = ncclSuccess;
  for (ncclComm_t bad : {static_cast<ncclComm_t>(nullptr), freed}) {
    EXPECT_TRUE(fails_with(ncclCommCount(bad, &number), ncclInvalidArgument, {"comm"}));
    EXPECT_TRUE(fails_with(ncclCommUserRank(bad, &number), ncclInvalidArgument, {"comm"}));
    EXPECT_TRUE(fails_with(ncclCommCuDevice(bad, &number), ncclInvalidArgument, {"comm"}));
    EXPECT_TRUE(fails_with(ncclCommGetAsyncError(bad, &state), ncclInvalidArgument, {"comm"}));
  }
  EXPECT_TRUE(fails_with(ncclCommCount(good, nullptr), ncclInvalidArgument, {"count"}));
  EXPECT_TRUE(fails_with(ncclCommUserRank(good, nullptr), ncclInvalidArgument, {"rank"}));
  EXPECT_TRUE(fails_with(ncclCommCuDevice(good, nullptr), ncclInvalidArgument, {"device"}));
  EXPECT_TRUE(fails_with(ncclCommGetAsyncError(good, nullptr), ncclInvalidArgument, {"asyncError"}));
  for (const auto end : {ncclCommFinalize, ncclCommDestroy, ncclCommAbort}) {
    EXPECT_TRUE(succeeds(end(nullptr)));
    EXPECT_TRUE(fails_with(end(freed), ncclInvalidArgument, {"comm"}));
  }
}

TUTTI_RANK_SUITE(BadArguments, any_memory, own_thread);

TEST_P(BadArguments, AreNamedAndLeaveTheCommunicatorWorking) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    ncclComm_t freed = Communicator(crew).get();
    const Region region(crew.plain_storage(), 256);
    if (crew.rank() == 0) {
      const Arguments good{region.data(), region.data() + 128, comm.get(), crew.ranks().front().stream.get()};
      for (const Function& function : functions) check_function(function, good, freed);
      check_blocks_that_overflow_together(good);
      check_arrays_of_all_to_all_v(good);
      check_queries(comm.get(), freed);
      if (!on_host()) check_mixed_memory(good);
      EXPECT_TRUE(succeeds(ncclAllReduce(nullptr, nullptr, 0, ncclFloat, ncclSum, comm.get(), good.stream)));
    }
    check_each(crew, comm, each_operation(crew.size(), 100));
  });
}

}  // namespace
}  // namespace tutti::test
