// Links over real verbs, on the guest's rxe0.

#include <filesystem>
#include <fstream>
#include <vector>

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sizes.h"
#include "error_of.h"
#include "guest.h"
#include "transport/striped_link.h"

namespace tutti::verbs {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const Options rxe0{.hca = "=rxe0", .retry_count = 6};
const std::string link_name =
    "the RDMA link from rxe0:1 (RoCE v2, GID 1) at 192.0.2.1 to rxe0:1 (RoCE v2, GID 1) at 192.0.2.1";

std::size_t pinned_kib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmPin:";) continue;
  std::size_t amount = SIZE_MAX;
  status >> amount;
  return amount;
}

/// Both ends in one thread.
struct Pair {
  Pair(Fabric& fabric, std::size_t first_ring, std::size_t second_ring, std::size_t largest = 100'000,
       std::pair<LinkPointer, LinkPointer> side = side_channel())
      : first(fabric.connect(0, std::move(side.first), first_ring), largest),
        second(fabric.connect(0, std::move(side.second), second_ring), largest) {}

  void exchange(std::size_t forth, std::size_t back) {
    until([&] {
      const bool first_done = first.exchange(forth, back);
      return second.exchange(back, forth) && first_done;
    });
  }

  Talker first;
  Talker second;
};

/// The other end in a process of its own, with its own fabric.
struct Apart {
  Apart(std::size_t ring, const std::function<void(Talker&)>& other_end)
      : child([&] {
          side.first.reset();
          Fabric own(rxe0);
          Talker talker(own.connect(0, std::move(side.second), ring));
          other_end(talker);
        }),
        near(fabric.connect(0, std::move(side.first), ring)) {
    side.second.reset();
  }

  std::pair<LinkPointer, LinkPointer> side = side_channel();
  Child child;
  Fabric fabric{rxe0};
  Talker near;
};

TEST(Fabric, DescribesItsPort) {
  EXPECT_TRUE(machine_has_hardware());
  const Fabric fabric(rxe0);
  ASSERT_EQ(fabric.ports(), 1);
  EXPECT_EQ(fabric.describe(0), "rxe0:1 (RoCE v2, GID 1)");
  EXPECT_EQ(fabric.bytes_per_second(0), 2.5e9 / 8);
  EXPECT_EQ(Fabric({.hca = "rxe0:1", .gid_index = 0}).describe(0), "rxe0:1 (RoCE v2, GID 0)");
}

TEST(Fabric, SaysWhyItHasNoPort) {
  const auto refusal = [](const Options& options) {
    return error_of(ErrorKind::system, [&] { const Fabric fabric(options); });
  };
  EXPECT_THAT(refusal({.hca = "mlx5"}), HasSubstr("NCCL_IB_HCA=mlx5 selects no port of rxe0"));
  EXPECT_THAT(refusal({.hca = "rxe0:2"}), HasSubstr("NCCL_IB_HCA=rxe0:2 selects no port"));
  EXPECT_EQ(refusal({.hca = "rxe0", .gid_index = 9}),
            "rxe0:1: it has no GID at NCCL_IB_GID_INDEX=9; unset that to use GID 1 (RoCE v2, 192.0.2.1)");
}

/// Root may lock any amount.
void become_a_user_who_may_lock(std::size_t bytes) {
  const rlimit limit{bytes, bytes};
  constexpr uid_t nobody = 65534;
  if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || setuid(nobody) != 0) throw_errno("give up privileges");
}

TEST(Fabric, NamesALowLimitOnLockedMemory) {
  for (const std::size_t kib : {0, 64}) {
    const Child child([&] {
      become_a_user_who_may_lock(kib * KiB);
      EXPECT_THAT(error_of(ErrorKind::system, [] { const Fabric fabric(rxe0); }),
                  AllOf(HasSubstr("rxe0:1: cannot register 1024 KiB"),
                        HasSubstr("the locked-memory limit is " + std::to_string(kib) + " KiB")));
    });
  }
}

TEST(Link, NamesTheLimitOnLockedMemoryThatItWouldPass) {
  const Child child([] {
    become_a_user_who_may_lock(3 * MiB);
    Fabric fabric(rxe0);
    Pair pair(fabric, 512 * KiB, 512 * KiB);
    EXPECT_THAT(error_of(ErrorKind::system, [&] { fabric.connect(0, side_channel().first, 1 * MiB); }),
                AllOf(HasSubstr("rxe0:1 (RoCE v2, GID 1): cannot register"), HasSubstr("limit is 3072 KiB")));
    pair.exchange(1000, 1000);
  });
}

TEST(Link, CarriesStreamsBothWaysInOneThread) {
  Fabric fabric(rxe0);
  Pair(fabric, 0, 0, 8).exchange(3000, 2000);
  Pair(fabric, 4 * KiB, 4 * KiB).exchange(300'001, 200'003);
  Pair(fabric, 1 * MiB, 5000).exchange(300'001, 200'003);
  Pair(fabric, 256 * KiB, 256 * KiB, 1 * MiB).exchange(5'000'011, 3'000'017);
}

TEST(Link, CarriesAStreamOneWay) {
  Fabric fabric(rxe0);
  Pair(fabric, 64 * KiB, 64 * KiB, 4).exchange(2000, 0);
  Pair(fabric, 4 * KiB, 4 * KiB).exchange(0, 300'000);
}

TEST(Link, CarriesStreamsBetweenProcesses) {
  constexpr std::size_t total = 2'000'003;
  const auto talk = [](Talker& talker) { until([&] { return talker.exchange(total, total); }); };
  Apart apart(32 * KiB, talk);
  talk(apart.near);
  EXPECT_EQ(apart.near.read_to_the_end(), "the peer has closed " + link_name);
  EXPECT_EQ(apart.near.read, total);
}

/// Moves a buffer in pieces of random sizes, each either in place or not.
struct Mover {
  Mover(const Fabric& fabric, transport::Direction way, std::size_t bytes)
      : direction(way),
        buffer(bytes),
        home(fabric.register_memory(buffer)),
        random(1 + static_cast<int>(way)) {}

  bool advance(transport::Link& link) {
    const bool sends = direction == transport::Direction::out;
    if (done == buffer.size()) return sends ? link.is_safely_sent() : link.is_safely_read();
    if (done == end) {
      end = std::min(buffer.size(), done + 1 + random() % (200'000 >> random() % 12));
      is_in_place = random() % 3 != 0;
    }
    const iovec rest{&buffer[done], end - done};
    done += !is_in_place ? link.move(direction, {&rest, 1})
            : sends      ? link.lend(rest, home)
                         : link.fetch(rest, home);
    return false;
  }

  transport::Direction direction;
  std::vector<std::byte> buffer;
  transport::Hold home;
  std::minstd_rand random;
  std::size_t done = 0;
  std::size_t end = 0;
  bool is_in_place = false;
};

TEST(Link, MixesLoansWithCopiesHoweverEachEndCutsTheStream) {
  Fabric fabric(rxe0);
  for (const int stripes : {1, 2}) {
    std::array<std::vector<LinkPointer>, 2> parts;
    for (int stripe = 0; stripe < stripes; ++stripe) {
      auto [first, second] = side_channel();
      parts[0].push_back(fabric.connect(0, std::move(first), 16 * KiB));
      parts[1].push_back(fabric.connect(0, std::move(second), 64 * KiB));
    }
    const auto join = [](std::vector<LinkPointer> links) -> LinkPointer {
      if (links.size() == 1) return std::move(links.front());
      return std::make_unique<transport::StripedLink>(std::move(links));
    };
    const std::array ends{join(std::move(parts[0])), join(std::move(parts[1]))};

    // Each end sends the same bytes to the other.
    constexpr std::size_t bytes = 1'000'000;
    Mover sender(fabric, transport::Direction::out, bytes);
    std::ranges::generate(sender.buffer, [&] { return static_cast<std::byte>(sender.random() >> 8); });
    Mover other_sender(fabric, transport::Direction::out, bytes);
    std::ranges::copy(sender.buffer, other_sender.buffer.begin());
    Mover receiver(fabric, transport::Direction::in, bytes);
    Mover other_receiver(fabric, transport::Direction::in, bytes);
    until([&] {
      const std::array finished{sender.advance(*ends[0]), receiver.advance(*ends[1]),
                                other_sender.advance(*ends[1]), other_receiver.advance(*ends[0])};
      return std::ranges::count(finished, false) == 0;
    });
    EXPECT_TRUE(receiver.buffer == sender.buffer && other_receiver.buffer == sender.buffer);
    // Some loans were fetched, and some declined.
    EXPECT_GT(ends[1]->moved_in_place().received, 0);
    EXPECT_GT(ends[0]->moved_in_place().sent, ends[1]->moved_in_place().received);
  }
}

TEST(Link, LendsMoreThanOneReadTakes) {
  Fabric fabric(rxe0);
  Pair pair(fabric, 0, 0);
  Mover sender(fabric, transport::Direction::out, 4 * MiB + 1);
  Mover receiver(fabric, transport::Direction::in, sender.buffer.size());
  sender.buffer.front() = sender.buffer.back() = std::byte{1};
  sender.is_in_place = receiver.is_in_place = true;
  sender.end = receiver.end = sender.buffer.size();
  until([&] {
    const bool has_sent = sender.advance(*pair.first.link);
    return receiver.advance(*pair.second.link) && has_sent;
  });
  EXPECT_TRUE(receiver.buffer == sender.buffer);
  EXPECT_EQ(pair.second.link->moved_in_place().received, sender.buffer.size());
}

TEST(Link, WaitsForAPeerThatConnectsLaterOverASlowSideChannel) {
  Fabric fabric(rxe0);
  auto [first_side, second_side] = side_channel(1);
  Talker first(fabric.connect(0, std::move(first_side), 0));
  for (int call = 0; call < 10; ++call) first.exchange(100, 100);
  EXPECT_EQ(first.written, 0);
  Talker second(fabric.connect(0, std::move(second_side), 0));
  until([&] {
    first.write_to(100);
    return second.read_to(100);
  });
}

TEST(Link, DeliversAFullRingWithNoFurtherCallOnTheWriter) {
  Fabric fabric(rxe0);
  Pair pair(fabric, 8 * KiB, 8 * KiB);
  pair.exchange(0, 1);
  until([&] { return pair.first.write_to(8 * KiB); });
  pair.first.write_to(SIZE_MAX);
  EXPECT_EQ(pair.first.written, 8 * KiB);
  until([&] { return pair.second.read_to(8 * KiB); });
}

TEST(Link, DeliversAllFromAWriterThatLeavesAtOnce) {
  Fabric fabric(rxe0);
  for (const std::size_t size : {1 * MiB, 3 * KiB, std::size_t{1}}) {
    Pair pair(fabric, 1 * MiB, 1 * MiB, 1 * MiB);
    until([&] {
      pair.second.idle();
      return pair.first.write_to(size);
    });
    pair.first.link.reset();
    EXPECT_EQ(pair.second.read_to_the_end(), "the peer has closed " + link_name);
    EXPECT_EQ(pair.second.read, size);
    EXPECT_EQ(pair.second.write_to_the_end(), "the peer has closed " + link_name);
  }
}

TEST(Link, DeliversAllFromAProcessThatLeavesAtOnce) {
  constexpr std::size_t total = 1'500'000;
  Apart apart(512 * KiB, [](Talker& talker) { until([&] { return talker.write_to(total); }); });
  EXPECT_EQ(apart.near.read_to_the_end(), "the peer has closed " + link_name);
  EXPECT_EQ(apart.near.read, total);
}

TEST(Link, ReportsAKilledPeer) {
  for (const bool reading : {true, false}) {
    Apart apart(16 * KiB, [](Talker& talker) { until([&] { return talker.exchange(SIZE_MAX, SIZE_MAX); }); });
    until([&] { return apart.near.exchange(10'000, 10'000); });
    apart.child.kill();
    EXPECT_EQ(reading ? apart.near.read_to_the_end() : apart.near.write_to_the_end(),
              "the socket was closed, which ends " + link_name);
  }
}

TEST(Link, ReportsAPeerThatLeavesBeforeItConnects) {
  Fabric fabric(rxe0);
  Talker talker(fabric.connect(0, side_channel().first, 0));
  EXPECT_EQ(talker.read_to_the_end(), "the socket was closed");
  EXPECT_EQ(talker.write_to_the_end(), "the socket was closed");
}

TEST(Link, RefusesAGarbledGreeting) {
  Fabric fabric(rxe0);
  EXPECT_THAT(error_with_forged_peer(fabric, [](Greeting& greeting) { greeting.ring_bytes = 7; }),
              HasSubstr("bad ring size"));
}

TEST(Link, ReportsWhyThePeerCouldNotConnect) {
  Fabric fabric(rxe0);
  EXPECT_THAT(error_with_forged_peer(
                  fabric, [](Greeting&) {}, ENETUNREACH),
              HasSubstr("cannot set up " + link_name + ": at the peer's end, Network is unreachable"));
}

TEST(Link, WorksFromAnotherNetworkNamespace) {
  const Child child([] {
    if (unshare(CLONE_NEWNET) != 0) throw_errno("make a namespace");
    Fabric fabric(rxe0);
    Pair(fabric, 0, 0).exchange(10'000, 10'000);
  });
}

TEST(Link, AllocatesNothingOnceConnected) {
  Fabric fabric(rxe0);
  Pair pair(fabric, 4 * KiB, 4 * KiB, 1000);
  pair.exchange(1, 1);
  const std::size_t before = allocations();
  until([&] {
    pair.first.write_to(50'000);
    return pair.second.read_to(50'000);
  });
  EXPECT_EQ(allocations(), before);
}

TEST(Link, SurvivesAChildThatDestroysItsCopy) {
  auto fabric = std::make_unique<Fabric>(rxe0);
  auto pair = std::make_unique<Pair>(*fabric, 16 * KiB, 16 * KiB);
  pair->exchange(1000, 1000);
  until([&] { return pair->first.write_to(2000); });
  Child([&] {
    pair.reset();
    fabric.reset();
  }).wait();
  pair->exchange(100'000, 100'000);
}

TEST(Link, GivesBackItsMemoryAndDescriptors) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  {
    Fabric fabric(rxe0);
    {
      Pair pair(fabric, 64 * KiB, 64 * KiB);
      pair.exchange(1000, 1000);
      EXPECT_EQ(pinned_kib(), 4 * (64 + 4));
    }
    EXPECT_EQ(pinned_kib(), 0);
  }
  EXPECT_EQ(descriptors(), before);
}

}  // namespace
}  // namespace tutti::verbs
