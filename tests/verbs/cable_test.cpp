// Two more devices in the guest, at the ends of a virtual cable that can be cut.

#include <algorithm>
#include <vector>

#include "base/sizes.h"
#include "error_of.h"
#include "guest.h"

namespace tutti::verbs {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Cable : public testing::Test {
 protected:
  // The MTUs differ, and the names sort wrongly as text.
  static void SetUpTestSuite() {
    shell(R"(set -e
      ip link add left mtu 1500 type veth peer name right mtu 9000
      for end in left right; do echo 1 >/proc/sys/net/ipv4/conf/$end/accept_local; done
      printf 'link set %s up\naddress add 198.51.100.%s/24 dev %s\n' left 1 left right 2 right | ip -batch -
      rdma link add cable10 type rxe netdev right
      rdma link add cable2 type rxe netdev left)");
  }

  static void TearDownTestSuite() {
    shell("rdma link delete cable2; rdma link delete cable10; ip link delete left");
  }

  void TearDown() override {
    left.link.reset();
    right.link.reset();
    if (impaired_) shell("tc qdisc delete dev left root");
  }

  /// Makes packets from the left end suffer, in netem's words.
  void impair(const std::string& how) {
    shell("tc qdisc add dev left root netem " + how);
    impaired_ = true;
  }

  void connect(int timeout, int retry_count = 6) {
    fabric = std::make_unique<Fabric>(
        Options{.hca = "cable", .traffic_class = 106, .timeout = timeout, .retry_count = retry_count});
    auto [left_side, right_side] = side_channel();
    left.link = fabric->connect(0, std::move(left_side), 256 * KiB);
    right.link = fabric->connect(1, std::move(right_side), 256 * KiB);
    exchange(1);
  }

  void exchange(std::size_t total) {
    until([&] {
      const bool left_done = left.exchange(total, total);
      return right.exchange(total, total) && left_done;
    });
  }

  std::unique_ptr<Fabric> fabric;
  Talker left{nullptr};
  Talker right{nullptr};

 private:
  bool impaired_ = false;
};

TEST_F(Cable, JoinsTwoDevicesWithDifferentMtus) {
  connect(20);
  ASSERT_EQ(fabric->ports(), 2);
  EXPECT_THAT(fabric->describe(0), HasSubstr("cable2:1 (RoCE v2"));
  EXPECT_THAT(fabric->describe(1), HasSubstr("cable10:1 (RoCE v2"));
  exchange(1'000'000);
}

TEST_F(Cable, LosesNoDataWhenItLosesPackets) {
  connect(14, 7);
  impair("loss 3%");
  exchange(300'000);
}

TEST_F(Cable, WhenSlowStillDeliversWhatALeavingWriterWrote) {
  connect(20);
  // That is more packets than Soft-RoCE sends before it waits for an acknowledgement.
  impair("delay 2ms");
  until([&] { return left.write_to(250'000); });
  left.link.reset();
  EXPECT_THAT(right.read_to_the_end(), HasSubstr("the peer has closed"));
  EXPECT_EQ(right.read, 250'000);
}

TEST_F(Cable, WhenCutGivesAnErrorThatNamesBothEnds) {
  connect(14, 2);
  impair("loss 100%");
  EXPECT_THAT(left.write_to_the_end(),
              AllOf(HasSubstr("from cable2:1"), HasSubstr("at 198.51.100.1 to cable10:1"),
                    HasSubstr("at 198.51.100.2 failed: transport retry counter exceeded (status 12"),
                    HasSubstr("NCCL_IB_RETRY_CNT=2, NCCL_IB_TIMEOUT=14")));
}

TEST_F(Cable, WhenCutDoesNotHoldALeavingWriter) {
  constexpr int never = 0;
  connect(never);
  impair("loss 100%");
  until([&] { return left.write_to(1001); });
  left.link.reset();
  EXPECT_THAT(right.read_to_the_end(), HasSubstr("its last 1000 bytes have not arrived"));
}

TEST_F(Cable, BringsNothingMoreOfAFetchThatIsRecalled) {
  connect(20);
  std::vector<std::byte> lent(64 * KiB, std::byte{1});
  std::vector<std::byte> fetched(lent.size());
  const transport::Hold lent_home = fabric->register_memory(lent);
  const transport::Hold fetched_home = fabric->register_memory(fetched);
  until([&] {
    left.link->lend({lent.data(), lent.size()}, lent_home);
    return right.link->loan_ahead() == lent.size();
  });

  impair("delay 300ms");
  EXPECT_EQ(right.link->fetch({fetched.data(), fetched.size()}, fetched_home), 0);
  right.link->recall();
  std::ranges::fill(fetched, std::byte{2});
  // What a second link sends now comes after the answers to that read.
  auto [left_side, right_side] = side_channel();
  Talker writer(fabric->connect(0, std::move(left_side), 0));
  Talker reader(fabric->connect(1, std::move(right_side), 0));
  until([&] { return writer.write_to(1), reader.read_to(1); });
  EXPECT_EQ(std::ranges::count(fetched, std::byte{2}), fetched.size());
  EXPECT_THAT(right.write_to_the_end(), HasSubstr("its call was given up"));
}

TEST_F(Cable, WithNobodyAtThePeersAddressFailsToConnect) {
  Fabric alone({.hca = "cable2"});
  EXPECT_THAT(error_with_forged_peer(alone, [](Greeting& greeting) { greeting.endpoint.gid.bytes[15] = 9; }),
              AllOf(HasSubstr("198.51.100.9: at this end"), HasSubstr("cannot reach each other")));
}

TEST_F(Cable, WhenUnpluggedLeavesItsPortsOut) {
  shell("ip link set left down; ip link set right down");
  EXPECT_EQ(error_of(ErrorKind::system, [] { const Fabric unplugged({.hca = "cable"}); }),
            "cable2:1, cable10:1: the port is down");
  EXPECT_EQ(Fabric({}).ports(), 1);
  shell("ip link set left up; ip link set right up");
}

}  // namespace
}  // namespace tutti::verbs
