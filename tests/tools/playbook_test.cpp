#include "validate/verdict/playbook.h"

#include <gtest/gtest.h>

#include "base/sizes.h"
#include "validate/steps/standings.h"

namespace tutti::validate {
namespace {

/// From 64 KiB, each size four times the one before.
result::Run run_with(const std::vector<double>& bandwidths, double scatter = 0.01) {
  result::Run run{.collective = "all_reduce", .ranks = 16};
  for (std::size_t bytes = 64 * KiB; const double busbw : bandwidths) {
    const double time_us = static_cast<double>(bytes) / busbw / 1e3;
    run.rows.push_back({.bytes = bytes, .out_of_place = {{time_us, scatter * time_us, busbw, busbw}}});
    bytes *= 4;
  }
  return run;
}

std::string message_of(const std::optional<result::Finding>& finding) {
  return finding ? finding->id + ": " + finding->message : "";
}

TEST(Standings, ANodeThatASlowControlHasAcquittedStaysSo) {
  Standings::Peers peers;
  for (int node = 0; node < 5; ++node) peers.parts[{node, ""}].value = node == 4 ? 40 : 100;
  EXPECT_EQ(peers.expected(), 100);
  peers.add_control(45);
  peers.add_control(110);
  EXPECT_EQ(peers.expected(), 45);
}

TEST(Playbook, MoreThanFivePercentOfScatterIsNoise) {
  EXPECT_EQ(message_of(judge_noise(run_with({1, 2, 3, 4}, 0.049))), "");
  EXPECT_EQ(message_of(judge_noise(run_with({1, 2}, 0.5))), "");
  EXPECT_EQ(message_of(judge_noise(run_with({1, 2, 3, 4}, 0.08))),
            "noisy-measurement: the times of all_reduce at large sizes scatter by 8%, and 5% is noise");
}

TEST(Playbook, RingAndTreeMustBeCloseAtSomeLargeSize) {
  const result::Run ring = run_with({1, 4, 10, 30, 48});
  EXPECT_EQ(message_of(judge_ring_and_tree(ring, run_with({4, 12, 25, 28, 20}))), "");
  EXPECT_EQ(message_of(judge_ring_and_tree(ring, run_with({1, 4, 4, 10, 12}))),
            "ring-tree-gap: ring and tree differ 2.5-fold even where they are closest: 10 and 4 GB/s at "
            "1 MiB");
  EXPECT_EQ(message_of(judge_ring_and_tree(ring, run_with({1, 4, 4}))), "");
}

TEST(Playbook, BandwidthThatFallsForGoodIsTheBisectionLimit) {
  const auto judge = [](const std::vector<Scaled>& points) { return message_of(judge_scaling(points)); };
  EXPECT_EQ(judge({{2, 48}, {4, 47}, {8, 46}, {16, 44}}), "");
  EXPECT_EQ(judge({{2, 48}, {4, 20}, {8, 46}}), "");
  EXPECT_EQ(judge({{2, 48}}), "");
  EXPECT_EQ(judge({{2, 48}, {4, 47}, {8, 46}, {16, 24}, {20, 23}}),
            "bisection-limit: bus bandwidth holds at 46 GB/s up to 8 nodes, and falls to 24 on 16");
}

TEST(Playbook, TheLatencyOfALongRingIsNoBisectionLimit) {
  // 50 GB/s, and 20 us more.
  const auto row = [](double bytes) {
    const double time_us = bytes / 50e3 + 20;
    return result::Row{.out_of_place = {{.time_us = time_us, .busbw = bytes / time_us / 1e3}}};
  };
  const std::vector rows{row(250e3), row(1e6)};
  EXPECT_NEAR(busbw_without_latency(rows), 50, 1e-6);
  EXPECT_FALSE(
      judge_scaling(std::vector<Scaled>{{2, 48}, {512, rows[1].main().busbw, busbw_without_latency(rows)}}));
}

TEST(Playbook, AThresholdIsMetMissedOrNotEvaluated) {
  result::Run run = run_with({1, 4, 10});
  run.rows.back().bytes -= 64;
  const auto findings = judge_thresholds(run, {{256 * KiB, 4}, {MiB, 12}, {64 * MiB, 1}});
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(message_of(findings[0]),
            "below-threshold: all_reduce reaches 10 GB/s at 1 MiB on 16 ranks, and 12 is required");
  EXPECT_EQ(findings[1].id, "threshold-not-evaluated");
}

TEST(Playbook, TrainingMayLoseATenthOfItsComputeToTheNetwork) {
  EXPECT_EQ(message_of(judge_training_scaling({1, 0.9}, {2, 0.82})), "");
  EXPECT_EQ(message_of(judge_training_scaling({1, 0.9}, {2, 0.8})),
            "training-scaling: compute has 90% of the time on one node, and 80% on 2");
}

TEST(Playbook, SlowTrainingOnAFullLinkIsTheSoftwares) {
  EXPECT_FALSE(judge_slow_training(0.84));
  EXPECT_TRUE(message_of(judge_slow_training(0.85)).starts_with("software-bound"));
}

}  // namespace
}  // namespace tutti::validate
