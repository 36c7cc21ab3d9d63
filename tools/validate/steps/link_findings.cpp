#include "validate/steps/link_findings.h"

#include <array>

#include "base/text.h"
#include "result/link_share.h"
#include "result/phrases.h"
#include "validate/statistics.h"

namespace tutti::validate {
namespace {

using result::rounded;
using result::Severity;

constexpr double congested_jitter_us = 10;

struct Wording {
  const char* of_node;
  const char* of_link;
  const char* of_rail;
  const char* remedy;
};

const Wording& wording_for(Fault fault) {
  static constexpr std::array<Wording, 8> wordings{{
      {"jittery-node", "jittery-link", "jittery-rail",
       "Look for congestion: pause frames and ECN marks in `tutti doctor`, and other jobs' traffic."},
      {"laggy-node", "laggy-link", "below-threshold",
       "Look at the route, and at power saving and interrupt coalescing on the nodes."},
      {"slow-node", "slow-link", "below-threshold",
       "Check the rate of each link on the way, the cables, the adapter's PCIe link, and any shaping."},
      {"stalled-node", "stalled-link", "rail-down",
       "Small messages pass and large ones do not. Check the MTU of each switch port on the way."},
      {"lossy-node", "lossy-link", "lossy-rail",
       "Read the error counters of the switch ports on the way, and clean or replace the cable."},
      {"failing-node", "failing-link", "rail-down",
       "Run `tutti doctor` there, and `tutti bench` on the pair with NCCL_DEBUG=INFO."},
      {"unreachable-node", "blocked-pair", "rail-down",
       "Check firewalls, routes and the cabling. Leave out what is not meant to connect the nodes, with "
       "NCCL_SOCKET_IFNAME or NCCL_IB_HCA."},
      {"wrong-results", "wrong-results", "wrong-results",
       "Do not train here until it is explained. Try NCCL_NET_GDR_LEVEL=0, and look for ECC errors and ACS."},
  }};
  return wordings.at(static_cast<std::size_t>(fault) - 1);
}

std::string words_for_speed(const Sample& sample, const Sample& typical, const LinkLimits& limits) {
  const bool is_required = sample.bandwidth < limits.bandwidth;
  const double expected = is_required ? *limits.bandwidth : typical.bandwidth;
  return text("carries {} Gbit/s, {:.0f}% below the {} {}", rounded(8 * sample.bandwidth),
              100 * (1 - sample.bandwidth / expected), is_required ? "required" : "typical",
              rounded(8 * expected));
}

/// What follows the name of a rail.
std::string words_for_fault(Fault fault, const Sample& sample, const Sample& typical,
                            const LinkLimits& limits) {
  if (fault == Fault::slow) return words_for_speed(sample, typical, limits);
  if (fault == Fault::laggy) {
    const bool is_required = limits.latency_us && sample.latency_us > *limits.latency_us;
    return text("takes {} us, where {} is {}", rounded(sample.latency_us),
                rounded(is_required ? *limits.latency_us : typical.latency_us),
                is_required ? "allowed" : "typical");
  }
  if (fault == Fault::jittery) {
    return text("takes {} us at the 99th percentile, {} more than at the median", rounded(sample.p99_us),
                rounded(sample.jitter_us()));
  }
  if (fault == Fault::lossy) {
    return text("loses {}% of its packets ({} of {})", rounded(100 * sample.loss()), sample.packets_lost,
                sample.packets);
  }
  const char* verb = fault == Fault::stalled       ? "stalls"
                     : fault == Fault::unreachable ? "does not connect"
                                                   : "fails";
  return text("{}: {}", verb, sample.trouble);
}

std::string names_of(const Inquiry& inquiry, const Pair& pair) {
  return text("{} and {}", inquiry.node(pair.first).name, inquiry.node(pair.second).name);
}

/// Latency alone fails a cluster only by the user's word.
Severity severity_of(Fault fault, const LinkLimits& given) {
  if (fault == Fault::jittery) return given.jitter_us || given.p99_us ? Severity::error : Severity::warning;
  return fault == Fault::laggy && !given.latency_us ? Severity::warning : Severity::error;
}

}  // namespace

LinkLimits limits_for(const Rail& rail, const Standards& standards) {
  LinkLimits limits = standards.links.at(rail.kind);
  if (rail.kind == "rdma" && rail.gigabits && !limits.jitter_us) limits.jitter_us = congested_jitter_us;
  return limits;
}

void LinkFindings::add(const Rail& rail, const Survey& survey) {
  const Yardstick yardstick = survey.yardstick();
  if (yardstick.typical().state == Sample::State::invalid) {
    if (rail.kind != "rdma" || survey.share_done() == 0) return;
    return inquiry_.note(
        {.id = "rail-not-measured",
         .severity = Severity::warning,
         .subject = rail.name,
         .message = text("{} was not measured, since no pair could meet over TCP first", rail.name)});
  }
  judge_whole(rail, yardstick);
  for (const Conviction& conviction : survey.convictions()) {
    Charge& charge = charges_[{conviction.node, conviction.other, conviction.fault}];
    charge.severity =
        std::min(charge.severity, severity_of(conviction.fault, inquiry_.standards.links.at(rail.kind)));
    charge.rails.push_back(rail.name);
    charge.phrases.push_back(text(
        "{}{} {}",
        conviction.other ? ""
                         : text("with {} of {} partners, ", conviction.bad_partners, conviction.partners),
        rail.name,
        words_for_fault(conviction.fault, conviction.sample, yardstick.typical(),
                        limits_for(rail, inquiry_.standards))));
    note(conviction, charge);
  }
  if (survey.undecided() == 0) return;
  inquiry_.note({.id = "undecided-pairs",
                 .severity = Severity::info,
                 .subject = rail.name,
                 .message = text("{} looked bad, and could be neither confirmed nor cleared",
                                 result::counted(survey.undecided(), "suspect")),
                 .remedy = "Run it again while the cluster is idle."});
}

void LinkFindings::judge_whole(const Rail& rail, const Yardstick& yardstick) {
  const Sample& typical = yardstick.typical();
  const LinkLimits limits = limits_for(rail, inquiry_.standards);
  if (const Fault fault = Yardstick::breach_of(limits, typical); fault != Fault::none) {
    const bool is_unused = rail.is_spare && fault == Fault::unreachable && has_working_tcp_;
    const std::string pair = rail.ends.size() == 2
                                 ? names_of(inquiry_, {rail.ends.begin()->first, rail.ends.rbegin()->first})
                                 : "";
    inquiry_.note(
        {.id = pair.empty() || is_gradual(fault) ? wording_for(fault).of_rail : wording_for(fault).of_link,
         .severity =
             is_unused ? Severity::warning : severity_of(fault, inquiry_.standards.links.at(rail.kind)),
         .subject = rail.name,
         .message = text("between {}, {} {}", pair.empty() ? "typical nodes" : pair, rail.name,
                         words_for_fault(fault, typical, typical, limits)),
         .remedy = wording_for(fault).remedy});
    if (!pair.empty() && !is_gradual(fault) && !is_unused)
      inquiry_.bad_links.emplace(rail.ends.begin()->first, rail.ends.rbegin()->first);
  }
  if (typical.state != Sample::State::measured || typical.bandwidth == 0) return;
  if (rail.kind == "tcp") has_working_tcp_ = true;
  judge_rate(rail, yardstick);
  if (!inquiry_.baseline || !rail.has_own_speed ||
      !inquiry_.compares(rail.name, inquiry_.baseline->rails.contains(rail.name)))
    return;
  const double tolerance =
      tolerance_with(inquiry_.standards.tolerance, yardstick.is_processor_bound() ? 1 : typical.scatter);
  if (auto finding = regression(*inquiry_.baseline, text("{} between typical nodes, in Gbit/s,", rail.name),
                                8 * typical.bandwidth, inquiry_.baseline->rails.at(rail.name), tolerance)) {
    finding->subject = rail.name;
    inquiry_.note(std::move(*finding));
  }
}

void LinkFindings::judge_rate(const Rail& rail, const Yardstick& yardstick) {
  const double gigabits = 8 * yardstick.typical().bandwidth;
  const double share = gigabits / rail.gigabits.value_or(gigabits);
  if (share >= result::doubtful_share) return;
  result::Finding finding{
      .id = "below-link-rate",
      .severity = share < result::faulty_share ? Severity::error : Severity::warning,
      .subject = rail.name,
      .message = text("between typical nodes, {} carries {} Gbit/s, which is {:.0f}% of {:g}", rail.name,
                      rounded(gigabits), 100 * share, *rail.gigabits),
      .remedy =
          "A healthy fabric gives 85% or more. Check the adapters' PCIe links, the "
          "links between switches, and on RoCE the flow control."};
  if (rail.is_spare || yardstick.is_processor_bound()) {
    finding.severity = Severity::info;
    finding.remedy =
        rail.is_spare ? "Training takes RDMA instead." : "The processors are the limit, not the links.";
  }
  inquiry_.note(std::move(finding));
}

void LinkFindings::note(const Conviction& conviction, Charge& charge) {
  const Wording& wording = wording_for(conviction.fault);
  result::Finding finding{.id = conviction.other ? wording.of_link : wording.of_node,
                          .severity = charge.severity,
                          .subject = result::listed(charge.rails, 3),
                          .message = result::listed(charge.phrases, 3),
                          .remedy = wording.remedy};
  if (conviction.other) {
    const Pair pair(conviction.node, *conviction.other);
    finding.subject = names_of(inquiry_, pair);
    finding.message = text("between {}, {}", *finding.subject, finding.message);
    if (charge.severity == Severity::error) inquiry_.bad_links.insert(pair);
  } else {
    finding.host = inquiry_.node(conviction.node).name;
  }
  if (charge.noted) {
    inquiry_.document.findings[*charge.noted] = std::move(finding);
    return;
  }
  charge.noted = inquiry_.document.findings.size();
  inquiry_.note(std::move(finding));
}

}  // namespace tutti::validate
