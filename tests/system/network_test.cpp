// What only several hosts show. These tests run under with-hosts, on 3 hosts with 2 rails.

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/poll.h"
#include "base/text.h"
#include "jobs.h"
#include "net/channel.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

using Hosts = HostsTest;
TUTTI_ARRANGE(Hosts, {Memory::host}, {Start::processes});

/// Changes the network of this process's host.
void ip(const std::string& words) {
  EXPECT_EQ(std::system(("PATH=$PATH:/usr/sbin ip " + words).c_str()), 0) << words;
}

// ---- Transports and interfaces ----

TEST_P(Hosts, TheLogNamesEachConnectionsTransport) {
  run(4, [](Crew& crew) {
    const std::string log = log_of_a_job(crew);
    if (crew.rank() != 0) return;
    EXPECT_TRUE(has(log, "rank 0 to rank 3, for collectives on host memory: shared memory"));
    EXPECT_TRUE(has(log, "rank 0 to rank 1, for collectives on host memory: TCP from 10.0.0.1:"));
  });
}

TEST_P(Hosts, ALoneRankStripesOverAllInterfaces) {
  run(2, [](Crew& crew) {
    const std::string log = log_of_a_job(crew);
    for (const int rail : {0, 1}) EXPECT_TRUE(has(log, text("TCP from 10.{}.0.{}:", rail, crew.rank() + 1)));
  });
}

TEST_P(Hosts, TheInterfaceCanBeChosen) {
  run(2, [](Crew& crew) {
    for (const char* choice : {"=eth1", "^eth0,lo"}) {
      crew.set_environment("NCCL_SOCKET_IFNAME", choice);
      const std::string log = log_of_a_job(crew);
      EXPECT_TRUE(has(log, "TCP from 10.1.0."));
      EXPECT_FALSE(has(log, "10.0.0."));
    }
  });
}

TEST_P(Hosts, SharedMemoryCanBeSwitchedOff) {
  launch({.ranks = 2, .hosts = 1}, [](Crew& crew) {
    crew.set_environment("NCCL_SHM_DISABLE", "1");
    crew.set_environment("TUTTI_DETERMINISTIC", "1");
    EXPECT_TRUE(has(log_of_a_job(crew), "TCP from 10.0.0.1:"));
  });
}

TEST_P(Hosts, SettingsAndTheLogCanBeInFiles) {
  const std::filesystem::path folder = text("{}tutti-conf-{}", testing::TempDir(), getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "nccl.conf")
      << "# cluster\r\nNCCL_DEBUG=INFO\r\nNCCL_SOCKET_IFNAME=eth0\r\nNCCL_DEBUG_FILE=" << folder.string()
      << "/%h.%p.log\r\n";
  Job configured = job(2);
  configured.prepare_process = [&](int) {
    set_own("NCCL_CONF_FILE", folder / "nccl.conf");
    set_own("NCCL_SOCKET_IFNAME", "eth1");
  };
  launch(configured, [&](Crew& crew) {
    EXPECT_EQ(output_of([&] { check_some_calls(crew, Communicator(crew)); }), "");
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::ostringstream log;
    log << std::ifstream(folder / text("{}.{}.log", host.data(), getpid())).rdbuf();
    EXPECT_TRUE(has(log.str(), "TCP from 10.1.0.")) << "the environment wins";
  });
  std::filesystem::remove_all(folder);
}

// ---- Row 13: one rank fails or differs ----

TEST_P(Hosts, Row13ARankThatCannotAllocateIsNamedByAll) {
  run(4, [](Crew& crew) {
    const ncclUniqueId id = shared_id(crew);
    // Rank 1 gets as far as making its window.
    if (const rlimit nothing{0, 0}; crew.rank() == 1) {
      signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &nothing);
    }
    const ncclResult_t result = try_start(crew, id);
    EXPECT_TRUE(crew.rank() == 1 ? fails_with(result, ncclSystemError, {"window"}) : blames(result, 1));
    EXPECT_TRUE(has(ncclGetLastError(nullptr), "cannot size the shared window"));
  });
}

TEST_P(Hosts, Row13ARankWithoutAnInterfaceIsNamedByAll) {
  run(3, [](Crew& crew) {
    if (crew.rank() == 2) set_own("NCCL_SOCKET_IFNAME", "ib7");
    const ncclResult_t result = try_start(crew, shared_id(crew));
    EXPECT_TRUE(crew.rank() == 2 ? fails_with(result, ncclInvalidUsage) : blames(result, 2));
    EXPECT_TRUE(has(ncclGetLastError(nullptr), "NCCL_SOCKET_IFNAME=\"ib7\"; those that are up: lo"));
  });
}

TEST_P(Hosts, Row13ARankThatLacksARequiredTransportIsNamedByAll) {
  run(3, [](Crew& crew) {
    if (crew.rank() == 1) set_own("NCCL_NET", "IB");
    EXPECT_TRUE(fails_with(try_start(crew, shared_id(crew)), ncclInvalidUsage,
                           {"rank 0 (", "cannot use RDMA: NCCL_IB_DISABLE"}));
  });
}

TEST_P(Hosts, Row13ARankWithOtherAlgorithmsIsNamedByAll) {
  run(3, [](Crew& crew) {
    if (crew.rank() == 2) set_own("TUTTI_DETERMINISTIC", "1");
    EXPECT_TRUE(
        fails_with(try_start(crew, shared_id(crew)), ncclInvalidUsage, {"rank 2 (", "TUTTI_DETERMINISTIC"}));
  });
}

TEST_P(Hosts, Row13AMissingRankIsNamedByAll) {
  run(3, [](Crew& crew) {
    crew.set_environment("TUTTI_TIMEOUT", "2");
    const ncclUniqueId id = shared_id(crew);
    ncclComm_t comm = nullptr;
    EXPECT_TRUE(blames(ncclCommInitRank(&comm, 4, id, crew.rank()), 3));
    crew.barrier();
  });
}

// ---- Row 15: strangers ----

/// Where this process listens for TCP.
std::vector<net::Address> own_listeners() {
  std::vector<net::Address> addresses;
  for (int descriptor = 0; descriptor < 256; ++descriptor) {
    int listens = 0;
    socklen_t length = sizeof listens;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length) != 0 || listens == 0) continue;
    sockaddr_storage native{};
    length = sizeof native;
    getsockname(descriptor, reinterpret_cast<sockaddr*>(&native), &length);
    if (native.ss_family == AF_INET)
      addresses.push_back(net::Address::from(reinterpret_cast<sockaddr&>(native)));
  }
  return addresses;
}

/// Says `words`, stops talking, and returns when the listener has dropped the connection.
void be_dropped(const net::Address& address, const net::Message& words) {
  const net::Socket socket = net::Socket::dial(address);
  const iovec output{const_cast<std::byte*>(words.data()), words.size()};
  ASSERT_TRUE(eventually([&] { return socket.write({&output, 1}) == words.size(); }));
  socket.hang_up();
  std::array<std::byte, 256> answer{};
  const iovec input{answer.data(), answer.size()};
  EXPECT_THROW(eventually([&] { return socket.read({&input, 1}) > answer.size(); }), net::Disconnection);
}

/// Returns the connections that stay silent.
std::vector<net::Socket> pester_own_listeners() {
  std::vector<net::Socket> silent;
  const std::vector<net::Address> addresses = own_listeners();
  EXPECT_FALSE(addresses.empty());
  for (const net::Address& address : addresses) {
    silent.push_back(net::Socket::dial(address));
    net::Socket::dial(address);
    const net::Message greeting = net::Handshake(net::Credentials{}).greeting();
    net::Message newer = greeting;
    newer[4] = std::byte{99};
    const std::string output = output_of([&] {
      be_dropped(address, net::Message(3));
      be_dropped(address, net::Message(greeting.size(), std::byte{'x'}));
      be_dropped(address, newer);
      be_dropped(address, net::Writer().append(greeting).put(Token{1, 2}).message());
    });
    for (const char* words :
         {"cut off after 3 of", "is not Tutti", "speaks protocol 99", "different secrets"}) {
      EXPECT_TRUE(has(output, words));
    }
  }
  return silent;
}

TEST_P(Hosts, Row15StrangersAreDroppedAndDisturbNobody) {
  run(3, [](Crew& crew) {
    crew.set_environment("NCCL_SOCKET_IFNAME", "eth0");
    const ncclUniqueId id = shared_id(crew);
    std::vector<net::Socket> silent;
    if (crew.rank() == 0) silent = pester_own_listeners();
    crew.barrier();
    ncclComm_t handle = nullptr;
    TUTTI_OK(ncclCommInitRank(&handle, crew.size(), id, crew.rank()));
    const Communicator comm(crew, {handle});
    if (crew.rank() != 0) silent = pester_own_listeners();
    check_some_calls(crew, comm);
  });
}

TEST_P(Hosts, OnlyHoldersOfTheSecretJoinAtAnAddress) {
  run(3, [](Crew& crew) {
    crew.set_environment("NCCL_COMM_ID", "10.0.0.1:29400");
    ncclComm_t handle = nullptr;
    if (crew.rank() == 2) {
      set_own("TUTTI_SECRET", "guess");
      EXPECT_TRUE(fails_with(ncclCommInitRank(&handle, 3, {}, 2), ncclInvalidUsage,
                             {"10.0.0.1:29400", "TUTTI_SECRET"}));
    }
    set_own("TUTTI_SECRET", "known to members");
    // One communicator after another, at the same address.
    for (int round = 0; round < 5; ++round) {
      ncclUniqueId id{};
      TUTTI_OK(ncclGetUniqueId(&id));
      const std::string output = output_of([&] { TUTTI_OK(ncclCommInitRank(&handle, 3, id, crew.rank())); });
      EXPECT_FALSE(has(output, "anyone"));
      check_each(crew, Communicator(crew, {handle}), {{.count = 100}});
    }
  });
}

TEST_P(Hosts, AnAddressWithoutASecretWarnsOnce) {
  run(2, [](Crew& crew) {
    crew.set_environment("NCCL_COMM_ID", "[fd00::1]:29401");
    for (const bool first : {true, false}) {
      const std::string output = output_of([&] { EXPECT_TRUE(succeeds(try_start(crew, {}))); });
      EXPECT_EQ(static_cast<bool>(has(output, "TUTTI_SECRET")), first && crew.rank() == 0) << output;
    }
  });
}

// ---- Row 16: IPv6 ----

TEST_P(Hosts, Row16AGlobalAddressBeatsALinkLocalOne) {
  run(2, [](Crew& crew) {
    crew.set_environment("NCCL_SOCKET_FAMILY", "AF_INET6");
    const std::string log = log_of_a_job(crew);
    EXPECT_TRUE(has(log, "TCP from [fd00::"));
    EXPECT_FALSE(has(log, "fe80"));
  });
}

TEST_P(Hosts, Row16LoopbackAloneServes) {
  launch({.ranks = 2, .hosts = 1}, [](Crew& crew) {
    set_own("NCCL_HOSTID", std::to_string(crew.rank()));
    crew.set_environment("NCCL_SOCKET_FAMILY", "AF_INET6");
    crew.set_environment("NCCL_SOCKET_IFNAME", "lo");
    crew.set_environment("NCCL_COMM_ID", "[::1]:29402");
    crew.set_environment("TUTTI_DETERMINISTIC", "1");
    EXPECT_TRUE(has(log_of_a_job(crew), "TCP from [::1]:"));
  });
}

TEST_P(Hosts, Row16LinkLocalAddressesAloneServe) {
  run(2, [](Crew& crew) {
    ip(text("address delete fd00:1::{}/64 dev eth1", crew.rank() + 1));
    crew.set_environment("NCCL_SOCKET_FAMILY", "AF_INET6");
    crew.set_environment("NCCL_SOCKET_IFNAME", "eth1");
    EXPECT_TRUE(has(log_of_a_job(crew), text("TCP from [fe80::1:{}%eth1]:", crew.rank() + 1)));
    crew.barrier();
    ip(text("address add fd00:1::{}/64 dev eth1 nodad", crew.rank() + 1));
  });
}

TEST_P(Hosts, Row16AMixtureWorksOrFailsClearly) {
  run(3, [](Crew& crew) {
    if (crew.rank() == 1) set_own("NCCL_SOCKET_FAMILY", "AF_INET6");
    check_some_calls(crew, Communicator(crew));
    if (crew.rank() == 2) set_own("NCCL_SOCKET_FAMILY", "AF_INET");
    EXPECT_TRUE(fails_with(try_start(crew, shared_id(crew)), ncclInvalidUsage,
                           {"rank 1 (", "has only IPv6 and rank 2 (", "has only IPv4"}));
  });
}

// ---- Row 17: host names ----

TEST_P(Hosts, Row17HostsOfOneNameThatResolvesToLoopbackStillMeet) {
  const std::string table = text("{}tutti-hosts-{}", testing::TempDir(), getpid());
  Job renamed = job(3);
  renamed.prepare_process = [&](int rank) {
    // As on Debian, a host knows its own name as 127.0.1.1.
    const std::string own = text("{}-{}", table, rank);
    std::ofstream(own) << "127.0.1.1 twin\n" << (rank == 0 ? "127.0.1.1" : "10.0.0.1") << " head\n";
    if (unshare(CLONE_NEWUTS | CLONE_NEWNS) != 0 || sethostname("twin", 4) != 0 ||
        mount(own.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr) != 0) {
      throw_errno("rename the host");
    }
    std::filesystem::remove(own);
  };
  launch(renamed, [](Crew& crew) {
    for (const char* address : {"", "head:29403"}) {
      crew.set_environment("NCCL_COMM_ID", address);
      const std::string log = log_of_a_job(crew);
      EXPECT_TRUE(has(log, "TCP from 10.0.0."));
      EXPECT_FALSE(has(log, "shared memory"));
      EXPECT_FALSE(has(log, "127.0."));
    }
  });
}

// ---- Failures ----

TEST_P(Hosts, AllSurvivorsNameAKilledRank) {
  run(5, [](Crew& crew) {
    crew.set_environment("NCCL_ALGO", "ring");
    const Communicator comm(crew);
    const Cases cases = {{.count = 100'000}};
    Checker checker(crew, cases);
    checker.check(comm, cases);
    crew.barrier();
    if (crew.rank() == 2) crew.die();
    EXPECT_TRUE(blames(checker.try_issue(comm), 2));
    crew.barrier();
  });
}

TEST_P(Hosts, AHostThatFallsSilentIsNamedButALateOneIsNot) {
  run(2, [](Crew& crew) {
    crew.set_environment("TUTTI_PEER_TIMEOUT", "1");
    crew.set_environment("NCCL_SOCKET_IFNAME", "eth0");
    std::vector<float> values(20'000'000);
    // Rank 0 waits with nothing sent, with a little, and with all that the connection holds.
    for (const std::size_t sent : {std::size_t{0}, std::size_t{1}, values.size()}) {
      Communicator comm(crew);
      const auto send_and_wait = [&] {
        const ncclResult_t result = ncclBcast(values.data(), sent, ncclFloat, 0, comm.get(), nullptr);
        return result != ncclSuccess ? result
                                     : ncclBcast(values.data(), 1, ncclFloat, 1, comm.get(), nullptr);
      };
      if (crew.rank() == 1 && sent == values.size())
        std::this_thread::sleep_for(std::chrono::milliseconds(2500));
      EXPECT_TRUE(succeeds(send_and_wait()));
      crew.barrier();
      if (crew.rank() == 1) ip("route add blackhole 10.0.0.1");
      crew.barrier();
      if (crew.rank() == 0) {
        EXPECT_TRUE(blames(send_and_wait(), 1));
      }
      crew.barrier();
      if (crew.rank() == 1) ip("route delete blackhole 10.0.0.1");
    }
  });
}

TEST_P(Hosts, AFullTableOfDescriptorsHarmsNoRunningJob) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    check_some_calls(crew, comm);
    const std::vector<net::Address> listeners = own_listeners();
    const std::string output = output_of([&] {
      rlimit limit{};
      getrlimit(RLIMIT_NOFILE, &limit);
      const rlimit none{0, limit.rlim_max};
      const Descriptor caller(socket(AF_INET, SOCK_STREAM, 0));
      setrlimit(RLIMIT_NOFILE, &none);
      sockaddr_storage native{};
      const socklen_t length = listeners.back().to_native(native);
      EXPECT_EQ(connect(caller.get(), reinterpret_cast<sockaddr*>(&native), length), 0);
      EXPECT_TRUE(eventually([] { return lseek(STDERR_FILENO, 0, SEEK_END) > 0; }));
      setrlimit(RLIMIT_NOFILE, &limit);
    });
    EXPECT_TRUE(has(output, "ulimit -n"));
    check_some_calls(crew, comm);
  });
}

TEST_P(Hosts, AnIdServesAgainAtOnce) {
  run(3, [](Crew& crew) {
    const ncclUniqueId id = shared_id(crew);
    for (int round = 0; round < 20; ++round) {
      ncclComm_t handle = nullptr;
      TUTTI_OK(ncclCommInitRank(&handle, crew.size(), id, crew.rank()));
      TUTTI_OK(ncclCommDestroy(handle));
    }
    crew.barrier();
  });
}

TEST_P(Hosts, RanksThatNeverMeetStillFindThatTheyDisagree) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    // Each waits for another to send.
    float value = 0;
    EXPECT_TRUE(fails_with(ncclBcast(&value, 1, ncclFloat, (crew.rank() + 1) % 3, comm.get(), nullptr),
                           ncclInvalidUsage, {"passed root"}));
    crew.barrier();
  });
}

TEST_P(Hosts, AMessageOfAnotherSizeIsRefused) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    std::array<float, 8> values{};
    if (crew.rank() == 0) {
      TUTTI_OK(ncclSend(values.data(), 3, ncclFloat, 1, comm.get(), nullptr));
    } else {
      EXPECT_TRUE(fails_with(ncclRecv(values.data(), 8, ncclFloat, 0, comm.get(), nullptr), ncclInvalidUsage,
                             {"passed count 3", "passed count 8"}));
    }
    crew.barrier();
  });
}

// ---- Start-up at scale ----

ncclResult_t start_with_ids(Crew& crew, ncclComm_t& handle, int ranks, int count) {
  std::vector<ncclUniqueId> ids(count);
  for (int index = 0; index < count; ++index) {
    const int maker = index % crew.size();
    if (crew.rank() == maker) TUTTI_OK(ncclGetUniqueId(&ids[index]));
    ids[index] = crew.share(ids[index], maker);
  }
  const ncclResult_t result =
      ncclCommInitRankScalable(&handle, ranks, crew.rank(), count, ids.data(), nullptr);
  crew.barrier();
  return result;
}

TEST_P(Hosts, SeveralIdsShareTheStartUp) {
  run(7, [](Crew& crew) {
    ncclComm_t handle = nullptr;
    for (const int count : {1, 2, 3, 7, 9}) {
      TUTTI_OK(start_with_ids(crew, handle, crew.size(), count));
      check_each(crew, Communicator(crew, {handle}), each_operation(crew.size(), 100));
    }
    EXPECT_TRUE(fails_with(ncclCommInitRankScalable(&handle, 1, 0, 0, nullptr, nullptr), ncclInvalidArgument,
                           {"nId"}));
    EXPECT_TRUE(fails_with(ncclCommInitRankScalable(&handle, 1, 0, 1, nullptr, nullptr), ncclInvalidArgument,
                           {"commIds"}));
    crew.set_environment("TUTTI_TIMEOUT", "2");
    EXPECT_TRUE(blames(start_with_ids(crew, handle, crew.size() + 1, 2), crew.size()));
  });
}

TEST_P(Hosts, ASimulatedGroupIsNotRun) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    std::vector<float> values(1'000'000, 1);
    const auto predict = [&](std::size_t count, int calls) {
      ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
      TUTTI_OK(ncclGroupStart());
      for (int call = 0; call < calls; ++call) {
        TUTTI_OK(ncclAllReduce(values.data(), values.data(), count, ncclFloat, ncclSum, comm.get(), nullptr));
      }
      TUTTI_OK(ncclGroupSimulateEnd(&info));
      return info.estimatedTime;
    };
    if (crew.rank() == 0) {
      EXPECT_GT(predict(1, 1), 1);
      EXPECT_GT(predict(values.size(), 1), 10 * predict(1, 1));
      EXPECT_FLOAT_EQ(predict(1000, 3), 3 * predict(1000, 1));
      EXPECT_EQ(values.front(), 1);
      TUTTI_OK(ncclGroupStart());
      EXPECT_TRUE(fails_with(ncclGroupSimulateEnd(nullptr), ncclInvalidArgument, {"simInfo"}));
    }
    check_some_calls(crew, comm);
  });
}

}  // namespace
}  // namespace tutti::test
