#include <algorithm>

#include "base/text.h"
#include "explain/causes.h"
#include "explain/judges.h"
#include "input/words.h"
#include "result/phrases.h"

namespace tutti::explain {
namespace {

using input::contains;
using result::Severity;

template <typename Test>
std::vector<std::string> hosts_where(const Job& job, Test test) {
  std::vector<std::string> names;
  for (const auto& [name, host] : job.hosts) {
    if (test(host)) names.push_back(name);
  }
  return names;
}

bool goes_via(const Host& host, std::string_view part) {
  return std::ranges::any_of(host.transports,
                             [&](const std::string& transport) { return contains(transport, part); });
}

std::string value_of(const Job& job, const char* name) {
  const auto found = job.settings.find(name);
  return found == job.settings.end() ? "" : found->second;
}

/// Blames a host if it is the only one affected among several.
result::Finding slow(const Job& job, std::string_view cause, Severity severity, const Sightings& evidence,
                     const std::vector<std::string>& hosts, std::string_view particulars) {
  result::Finding finding = finding_of(cause, evidence, particulars);
  finding.severity = severity;
  if (hosts.size() == 1 && job.spans_nodes() && !hosts.front().empty()) finding.host = hosts.front();
  return finding;
}

Sightings of_hosts(Sightings sightings, const std::vector<std::string>& hosts) {
  std::erase_if(sightings,
                [&](const Sighting* each) { return !std::ranges::binary_search(hosts, each->host); });
  return sightings;
}

Verdict judge_sockets(const Job& job) {
  const auto on_sockets = hosts_where(job, [&](const Host& host) {
    return goes_via(host, "NET/Socket") || (job.spans_nodes() && host.networks.contains("Socket"));
  });
  const Sightings troubles = job.with({Sign::rdma_unusable});
  const bool said_so = std::ranges::any_of(
      troubles, [](const Sighting* each) { return contains(each->evidence.text, "falling back to TCP"); });
  if (on_sockets.empty() && !said_so) return std::nullopt;
  const auto fallback = [&](Severity severity, const Sightings& evidence, std::string_view particulars) {
    return slow(job, "socket-fallback", severity,
                evidence.empty() ? of_hosts(job.with({Sign::network}), on_sockets) : evidence, on_sockets,
                particulars);
  };
  if (value_of(job, "NCCL_IB_DISABLE") == "1" || input::lower_case(value_of(job, "NCCL_NET")) == "socket") {
    result::Finding finding = fallback(Severity::info, {}, "the job's settings ask for that");
    finding.remedy = "If the nodes have RDMA, unset NCCL_IB_DISABLE and NCCL_NET.";
    return finding;
  }
  if (!troubles.empty()) return fallback(Severity::warning, troubles, "RDMA is there, but could not be used");
  const Sightings no_verbs = job.with({Sign::verbs_missing});
  if (!hosts_where(job, [](const Host& host) { return !host.adapters.empty(); }).empty()) {
    return fallback(Severity::warning, no_verbs,
                    text("unlike other hosts, {} found no adapter", result::listed(on_sockets)));
  }
  const auto has_ipoib = [](const Host& host) {
    return std::ranges::any_of(host.interfaces, [](const Interface& each) {
      return each.name.starts_with("ib") || each.name.starts_with("rdma");
    });
  };
  if (!hosts_where(job, has_ipoib).empty())
    return fallback(Severity::warning, no_verbs, "it even went over an RDMA adapter's IP interface");
  if (job.settings.contains("NCCL_IB_HCA") || job.settings.contains("NCCL_IB_GID_INDEX") ||
      job.settings.contains("NCCL_IB_DISABLE")) {
    return fallback(Severity::warning, no_verbs, "the job's settings expect RDMA, but no adapter was found");
  }
  if (!no_verbs.empty())
    return fallback(Severity::info, no_verbs,
                    "libibverbs is missing, which matters only if the nodes have RDMA");
  return std::nullopt;
}

Verdict judge_gpudirect(const Job& job) {
  const auto direct = hosts_where(job, [](const Host& host) { return goes_via(host, "GDRDMA"); });
  const auto staged = hosts_where(job, [&](const Host& host) {
    const bool uses_rdma =
        host.transports.empty() ? job.spans_nodes() && !host.adapters.empty() : goes_via(host, "NET/IB");
    return uses_rdma && !goes_via(host, "GDRDMA");
  });
  const Sightings refusals = of_hosts(job.with({Sign::no_gpudirect}), staged);
  if (!refusals.empty())
    return slow(job, "gdr-disabled", Severity::warning, refusals, staged,
                text("no adapter of {} can do it", result::listed(staged)));
  const auto seen_staged = hosts_where(
      job, [](const Host& host) { return goes_via(host, "NET/IB") && !goes_via(host, "GDRDMA"); });
  if (seen_staged.empty()) return std::nullopt;
  const Sightings evidence = of_hosts(job.with({Sign::adapters}), seen_staged);
  if (!direct.empty())
    return slow(job, "gdr-disabled", Severity::warning, evidence, seen_staged,
                text("on {}, unlike the other hosts", result::listed(seen_staged)));
  return slow(
      job, "gdr-disabled", Severity::info, evidence, seen_staged,
      "the adapters may be unable, or too far from the GPUs; NCCL_DEBUG_SUBSYS=INIT,NET,GRAPH says which");
}

}  // namespace

std::vector<result::Finding> judge_speed(const Job& job) {
  std::vector<result::Finding> findings;
  for (Verdict verdict : {judge_sockets(job), judge_gpudirect(job)}) {
    if (verdict) findings.push_back(std::move(*verdict));
  }
  return findings;
}

}  // namespace tutti::explain
