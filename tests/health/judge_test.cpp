// The rules by which evidence becomes a verdict, on cases that are hard to stage with real ranks.

#include "health/judge.h"

#include <bit>

#include <gtest/gtest.h>

#include "health/overlay.h"

namespace tutti::health {
namespace {

using namespace std::chrono_literals;
using Kind = Complaint::Kind;

/// Each rank is a node, and testifies unless it is removed.
class Judge : public testing::Test {
 protected:
  static constexpr int ranks = 6;

  Judge() {
    for (int rank = 0; rank < ranks; ++rank) witnesses[rank].rank = rank;
  }

  static net::Message cards() {
    net::Writer all;
    for (int rank = 0; rank < ranks; ++rank) {
      all.append(
          bootstrap::Card{.site = {static_cast<std::uint64_t>(rank)}, .host = "h", .pid = 10 + rank}.write());
    }
    return all.message();
  }

  Evidence evidence() const {
    Evidence all(roster);
    for (const auto& [rank, witness] : witnesses) {
      const net::Message written =
          Testimony{rank, {witness}, obituaries, rank == ranks - 1 ? verdict_of_last_node : std::nullopt}
              .write();
      net::Reader reader(written);
      all.add(Testimony::read(reader, roster));
    }
    return all;
  }

  Ruling ruling(bool is_final = true) const {
    return judge(evidence(), judge(evidence(), {}, false).focus, is_final);
  }
  std::string cause() const { return ruling().verdict.value().cause.what(); }

  void wait(int rank, std::vector<int> awaited, Duration lasted,
            Collective collective = Collective::receive) {
    witnesses[rank].waits[0] = {{7, collective}, lasted, false, std::move(awaited)};
  }

  static Signature call(std::uint32_t sequence, std::uint64_t count, std::uint32_t history = 1) {
    return {.sequence = sequence, .history = history, .count = count};
  }

  bootstrap::Roster roster{cards(), ranks};
  std::map<int, Witness> witnesses;
  std::vector<Testimony::Obituary> obituaries;
  std::optional<Verdict> verdict_of_last_node;
};

TEST_F(Judge, WaitsForRanksThatHaveYetToMakeADisputedCall) {
  witnesses[0].complaint = {Kind::disagreement, 1, call(7, 50), call(7, 777), {}, {7}};
  EXPECT_FALSE(ruling(false).verdict);
  EXPECT_EQ(cause(), "rank 1 (h, pid 11) passed count 50; rank 0 (h, pid 10) passed count 777");
  witnesses[2].calls = {call(7, 50)};
  EXPECT_EQ(cause(), "rank 0 (h, pid 10) passed count 777; 2 other ranks passed count 50");
  for (const int rank : {3, 4}) witnesses[rank].calls = {call(7, 50)};
  witnesses[5].calls = {call(7, 9)};
  ASSERT_TRUE(ruling(false).verdict);
  EXPECT_EQ(cause(),
            "rank 0 (h, pid 10) passed count 777; rank 5 (h, pid 15) passed count 9; the other 4 ranks "
            "passed count 50");
}

TEST_F(Judge, CountsTheSidesOfKernelsThatTookDifferentMethods) {
  const Signature usual = call(0, 50, bits_of({Advice::Shape::tree, 1}));
  const Signature odd = call(0, 50, bits_of({Advice::Shape::ring, 4}));
  witnesses[3].complaint = {Kind::disagreement, 0, usual, odd, {}, {7}};
  EXPECT_FALSE(ruling(false).verdict);
  for (const int rank : {0, 1, 2, 4, 5})
    witnesses[rank].complaint = {Kind::disagreement, 3, odd, usual, {}, {7}};
  ASSERT_TRUE(ruling(false).verdict);
  EXPECT_EQ(
      cause(),
      "rank 3 (h, pid 13) took a ring on 4 channels; the other 5 ranks took a tree on 1 channel; a tuner "
      "plugin must give all ranks the same advice");
}

TEST_F(Judge, FindsTheFirstDifferenceAcrossTheWrapOfTheSequence) {
  for (auto& [rank, witness] : witnesses) {
    witness.calls = {call(1, 5, rank == 4 ? 3 : 5), call(0xffffffff, rank == 4 ? 8 : 5)};
  }
  witnesses[0].complaint = {Kind::disagreement, 4, call(1, 5, 3), call(1, 5, 5), {}, {0x100000001}};
  EXPECT_EQ(cause(),
            "in all_reduce #4294967295, rank 4 (h, pid 14) passed count 8; the other 5 ranks passed count 5");
}

TEST_F(Judge, PrefersADeathToItsEchoes) {
  witnesses[0].complaint = {Kind::lateness, 1};
  witnesses[1].complaint = {Kind::absence, 2};
  witnesses[2].fate = Fate::aborted;
  EXPECT_EQ(cause(), "rank 2 (h, pid 12) aborted its communicator before doing its part");
  witnesses.erase(4);
  witnesses.erase(5);
  obituaries = {{5, Fate::dead}, {4, Fate::gone}, {4, Fate::dead}};
  EXPECT_EQ(cause(), "rank 4 (h, pid 14) was killed or crashed; also dead: 5");
}

TEST_F(Judge, BelievesARanksOwnNodeOverAnObituary) {
  obituaries = {{3, Fate::dead}};
  witnesses[0].complaint = {Kind::absence, 3, {}, {}, decltype(Complaint::detail)("reset")};
  EXPECT_FALSE(ruling(false).verdict) << "it may be in the middle of dying";
  EXPECT_EQ(cause(), "rank 3 (h, pid 13) is running, but its link to rank 0 (h, pid 10) has failed: reset");
}

TEST_F(Judge, BlamesTheSmallerSideOfAPartition) {
  witnesses[0].complaint = {Kind::silence, 5};
  for (const int rank : {5, 4, 3}) witnesses.erase(rank);
  EXPECT_EQ(ruling().verdict->cause.culprit(), 5);
  EXPECT_EQ(ruling().verdict->lost, (std::vector{3, 4, 5}));
  witnesses.erase(2);
  EXPECT_EQ(ruling().verdict->cause.culprit(), 0);
}

TEST_F(Judge, FollowsOnlyWaitsThatLastOrShareTheCall) {
  witnesses[0].complaint = {Kind::lateness, 1};
  wait(0, {1}, 9s, Collective::all_reduce);
  wait(1, {2}, 5ms, Collective::all_reduce);
  wait(2, {3}, 3s);
  wait(3, {4}, 5ms);
  EXPECT_EQ(ruling().verdict->late, std::vector{3});
  witnesses[2].waits[0]->is_stale = true;
  EXPECT_EQ(ruling().verdict->late, std::vector{2});
  EXPECT_EQ(explain_waits(evidence(), 8s),
            "rank 2 (h, pid 12) has not done its part in 9.0 s: it has made no call");
  EXPECT_EQ(explain_waits(evidence(), 10s), "");
}

TEST_F(Judge, NamesAStoppedRankBeforeOneThatIsOnlyAbsent) {
  witnesses[0].complaint = {Kind::lateness, 1};
  wait(0, {1, 5}, 2s);
  witnesses[5].is_stopped = true;
  EXPECT_EQ(cause(),
            "rank 5 (h, pid 15) has not done its part in 2.0 s: its process is stopped; also awaited: 1 (the "
            "limit is "
            "TUTTI_TIMEOUT)");
}

TEST_F(Judge, DoesNotBlameARankThatHasStoppedWaitingBecauseOfAVerdict) {
  witnesses[0].complaint = {Kind::lateness, 1};
  wait(0, {1, 5}, 2s);
  EXPECT_EQ(ruling().verdict->late, (std::vector{1, 5}));
  verdict_of_last_node = {{ErrorKind::timeout, "rank 1 is late"}, {}, {1}};
  EXPECT_EQ(cause(), "rank 1 is late");
  EXPECT_EQ(ruling().verdict->late, std::vector{1});
}

TEST(Overlay, HasLogarithmicallyManyLinksAndBothEndsExpectEach) {
  for (const int ranks : {2, 3, 9, 10, 100, 1024, 1 << 20}) {
    for (const int rank : {0, ranks / 3, ranks - 1}) {
      const std::set<int> peers = links_of(rank, ranks);
      EXPECT_LE(peers.size(), 2 * std::bit_width(static_cast<unsigned>(ranks - 1)) + 2);
      EXPECT_TRUE(peers.contains((rank + 1) % ranks) && !peers.contains(rank));
      for (const int peer : peers) EXPECT_TRUE(links_of(peer, ranks).contains(rank));
    }
  }
}

}  // namespace
}  // namespace tutti::health
