// Checks that only other tools' output allows.

#include <algorithm>

#include "base/text.h"
#include "doctor/checks.h"
#include "input/words.h"
#include "result/link_share.h"
#include "result/phrases.h"

namespace tutti::doctor {
namespace {

using Tool = Complaint::Tool;

constexpr double most_jitter_us = 10;
constexpr double least_bytes_to_fill_a_link = 32768;

const char* remedy_for(std::string_view failure) {
  if (input::contains(failure, "allocate MR"))
    return "Make the locked-memory limit unlimited. For GPU memory, load nvidia_peermem.";
  if (input::contains(failure, "Couldn't connect"))
    return "Start the server first, and open its TCP port in the firewall.";
  if (input::contains(failure, "status 4:"))
    return "With GPU memory, that is most often ACS or the IOMMU. `tutti doctor` as root shows both.";
  return "Run `tutti doctor` at both ends. On RoCE, give both the same kind of GID (-x) and the fabric's "
         "traffic class (--tclass).";
}

}  // namespace

Outcome check_fabric(const Case& subject) {
  const std::vector<Complaint>& complaints = subject.node.complaints;
  if (!subject.node.tools.contains(Tool::ibdiagnet)) return skipped("needs ibdiagnet's output");
  Outcome outcome{"ibdiagnet"};
  const auto is_summary = [](const Complaint& each) { return input::contains(each.words, "finished with"); };
  for (const bool is_error : {true, false}) {
    const auto is_wanted = [&](const Complaint& each) {
      return each.tool == Tool::ibdiagnet && each.is_error == is_error;
    };
    // What names a port comes before what only counts.
    for (const bool summary : {false, true}) {
      std::vector<std::string> stages;
      std::vector<Evidence> evidence;
      const auto report = [&](const std::string& words, std::vector<Evidence> sources) {
        outcome.report(
            is_error ? "fabric-error" : "fabric-warning", is_error ? Severity::error : Severity::warning, "",
            "ibdiagnet: " + words,
            "ibdiagnet2.log has every port, and ibnetdiscover tells which cable a GUID and port stand for.",
            std::move(sources));
      };
      for (const Complaint& complaint : complaints) {
        if (!is_wanted(complaint) || is_summary(complaint) != summary) continue;
        if (!summary) report(complaint.words, {complaint.source});
        stages.push_back(complaint.words);
        if (evidence.size() < 3) evidence.push_back(complaint.source);
      }
      if (summary && !stages.empty()) report(result::listed(stages), evidence);
    }
  }
  return outcome;
}

Outcome check_transfers(const Case& subject) {
  const Node& node = subject.node;
  if (!node.tools.contains(Tool::perftest)) return skipped("needs perftest's output");
  Outcome outcome{"completion, and the tail of latency"};
  std::vector<std::string> lines;
  std::vector<Evidence> evidence;
  for (const Complaint& complaint : node.complaints) {
    if (complaint.tool != Tool::perftest || lines.size() == 3) continue;
    lines.push_back(complaint.words);
    evidence.push_back(complaint.source);
  }
  if (!lines.empty()) {
    const std::string words = result::listed(lines);
    outcome.report("perftest-failed", Severity::error, "", "the test failed: " + words, remedy_for(words),
                   evidence);
  } else if (std::ranges::none_of(node.transfers,
                                  [](const Transfer& each) { return each.gigabits || each.typical_us; })) {
    outcome.report("perftest-failed", Severity::error, "", "the test stops before its first result",
                   remedy_for(""), {node.last_line});
  }
  for (const Transfer& transfer : node.transfers) {
    if (!transfer.typical_us || !transfer.p99_us ||
        *transfer.p99_us - transfer.typical_us->value <= most_jitter_us)
      continue;
    outcome.report("latency-jitter", Severity::warning, transfer.device,
                   text("one message in a hundred takes {} us, and a typical one {} us", *transfer.p99_us,
                        transfer.typical_us->value),
                   "That suggests congestion. Pin the test to a core near the adapter, and run it under "
                   "`tutti doctor --`.",
                   {transfer.typical_us->source});
  }
  return outcome;
}

Outcome check_bandwidth(const Case& subject) {
  Outcome outcome = skipped("needs a test of bandwidth with large messages, and --port-rate");
  for (const Transfer& transfer : subject.node.transfers) {
    if (!subject.port_gigabits || !transfer.gigabits || transfer.largest_bytes < least_bytes_to_fill_a_link)
      continue;
    const double share = transfer.gigabits->value / *subject.port_gigabits;
    outcome.ran = true;
    outcome.detail = text("against {} Gbit/s", *subject.port_gigabits);
    if (share >= result::doubtful_share) continue;
    outcome.report("below-link-rate", share < result::faulty_share ? Severity::error : Severity::warning,
                   transfer.device,
                   text("the test reaches {} Gbit/s, {:.0f}% of the port's rate",
                        result::rounded(transfer.gigabits->value), share * 100),
                   "Try more queue pairs (-q 4). If that does not help, run `tutti doctor` at both ends, for "
                   "their PCIe links and error counters.",
                   {transfer.gigabits->source});
  }
  return outcome;
}

Outcome check_peer_access(const Case& subject) {
  const auto& pairs = subject.node.gpus_without_peer_access;
  if (!pairs) return skipped("needs the output of nvidia-smi topo -p2p");
  Outcome outcome{"nvidia-smi's matrix"};
  if (!pairs->value.empty()) {
    outcome.report(
        "no-peer-access", Severity::info, "",
        text("some GPUs cannot reach each other directly, and go through host memory: {}",
             result::listed(pairs->value)),
        "That is usual between sockets, and for consumer cards. Otherwise look at ACS and the IOMMU.",
        {pairs->source});
  }
  return outcome;
}

}  // namespace tutti::doctor
