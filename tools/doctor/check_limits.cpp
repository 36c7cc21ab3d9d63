#include <algorithm>

#include "base/text.h"
#include "doctor/checks.h"
#include "result/phrases.h"

namespace tutti::doctor {
namespace {

/// NCCL pins, and shares, some megabytes for each connection of each channel.
constexpr std::uint64_t enough_bytes = std::uint64_t{1} << 30;
/// A socket for each peer and each connection, in a job of a thousand ranks.
constexpr std::uint64_t enough_descriptors = 8192;

std::string size_of(std::uint64_t bytes) {
  return bytes == unlimited ? "unlimited" : result::size_in_words(bytes);
}

}  // namespace

Outcome check_locked_memory(const Case& subject) {
  const Node& node = subject.node;
  if (!node.locked_bytes) return skipped("proc/self/limits cannot be read");
  const std::uint64_t limit = node.locked_bytes->value;
  Outcome outcome{size_of(limit)};
  if (limit == unlimited) return outcome;
  const bool has_rdma =
      std::ranges::any_of(node.ports, [&](const Port& port) { return is_selected(node, port); });
  const Severity severity = !has_rdma              ? Severity::info
                            : limit < enough_bytes ? Severity::error
                                                   : Severity::warning;
  const char* aside = !has_rdma ? "; that matters only with RDMA, which is not in use"
                      : node.may_lock_anyway
                          ? "; this process is exempt (CAP_IPC_LOCK), but one without that right is not"
                          : "";
  outcome.report(
      "memlock-limit", severity, "",
      text("a process may lock only {} of memory, and RDMA locks all its buffers{}", size_of(limit), aside),
      "Make it unlimited: limits.conf, systemd's LimitMEMLOCK, or docker's --ulimit memlock=-1. Check again "
      "under the job's launcher.",
      {node.locked_bytes->source});
  return outcome;
}

Outcome check_descriptors(const Case& subject) {
  const Fact<std::uint64_t>& limit = subject.node.descriptors;
  if (!limit) return skipped("proc/self/limits cannot be read");
  Outcome outcome{limit->value == unlimited ? "unlimited" : text("up to {}", limit->value)};
  if (limit->value < enough_descriptors) {
    outcome.report(
        "fd-limit", Severity::warning, "",
        text("a process may open only {} files and sockets, which a large job exceeds", limit->value),
        "Raise the hard limit of `ulimit -n` to 65536 or more, in the launcher's environment.",
        {limit->source});
  }
  return outcome;
}

Outcome check_shared_memory(const Case& subject) {
  const Fact<std::uint64_t>& room = subject.node.shared_memory_bytes;
  if (!room) return skipped("the size of /dev/shm is not known");
  Outcome outcome{size_of(room->value)};
  if (room->value < enough_bytes) {
    outcome.report("shm-too-small", Severity::warning, "/dev/shm",
                   text("there is room for only {}; NCCL, RCCL and PyTorch's data loaders need more, though "
                        "Tutti does not",
                        size_of(room->value)),
                   "Give it a gigabyte or more (docker's --shm-size; in Kubernetes an emptyDir with medium "
                   "Memory), and delete what dead jobs left.",
                   {room->source});
  }
  return outcome;
}

}  // namespace tutti::doctor
