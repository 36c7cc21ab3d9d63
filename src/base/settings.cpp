#include "base/settings.h"

#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include <strings.h>

#include "base/configuration.h"
#include "base/error.h"
#include "base/text.h"

namespace tutti {
namespace {

/// One variable. An empty one counts as unset.
class Variable {
 public:
  explicit Variable(const char* name) : name_(name), value_(configured_value(name)) {}

  void words(std::string& target) const { target = value_; }

  bool is(const char* word) const { return strcasecmp(value_.c_str(), word) == 0; }

  /// `words` are in the order of the enumeration.
  template <typename Enum>
  void choice(Enum& target, std::initializer_list<const char*> words) const {
    if (value_.empty()) return;
    std::string allowed;
    int index = 0;
    for (const char* word : words) {
      if (is(word)) {
        target = static_cast<Enum>(index);
        return;
      }
      allowed += (index++ == 0 ? "" : ", ") + std::string(word);
    }
    refuse("one of " + allowed);
  }

  void seconds(Duration& target) const {
    constexpr double most = 1e9;
    const double value = number<double>(most, "a number of seconds, or 0 for no limit");
    if (value_.empty()) return;
    target = value > 0 ? std::chrono::ceil<Duration>(std::chrono::duration<double>(value)) : Duration::max();
  }

  void whole(std::uint64_t& target, std::uint64_t most) const {
    target = number<std::uint64_t>(most, text("a whole number up to {}", most));
  }

  /// For the variables of NCCL and CUDA, which ignore what they cannot read.
  template <typename Integer>
  void lenient(Integer& target) const {
    char* end = nullptr;
    const long long value = std::strtoll(value_.c_str(), &end, 0);
    if (end != value_.c_str()) target = static_cast<Integer>(value);
  }

 private:
  template <typename Number>
  Number number(Number most, std::string_view expected) const {
    Number value = 0;
    if (value_.empty()) return value;
    const char* end = value_.data() + value_.size();
    const auto parsed = std::from_chars(value_.data(), end, value);
    if (parsed.ec != std::errc{} || parsed.ptr != end || !(value >= 0 && value <= most)) refuse(expected);
    return value;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw Error(ErrorKind::invalid_argument,
                text("{} is \"{:.80}\"; it must be {}", name_, value_, expected));
  }

  const char* name_;
  std::string value_;
};

}  // namespace

Settings read_meeting_settings() {
  Settings settings;
  Variable("TUTTI_SECRET").words(settings.secret);
  Variable("NCCL_COMM_ID").words(settings.meeting_address);
  Variable("NCCL_SOCKET_IFNAME").words(settings.sockets.interfaces);
  Variable("NCCL_SOCKET_FAMILY").words(settings.sockets.family);
  Variable("NCCL_SOCKET_RETRY_CNT").lenient(settings.sockets.retries);
  Variable("NCCL_SOCKET_RETRY_SLEEP_MSEC").lenient(settings.sockets.pause_milliseconds);
  return settings;
}

Settings read_settings() {
  Settings settings = read_meeting_settings();
  Variable("TUTTI_TIMEOUT").seconds(settings.timeout);
  Variable("TUTTI_PEER_TIMEOUT").seconds(settings.sockets.peer_timeout);
  Variable("TUTTI_TCP_CONGESTION").choice(settings.sockets.keeps_congestion_control, {"auto", "system"});
  Variable("TUTTI_NODE_ALGO").choice(settings.node_algorithm, {"auto", "one-shot", "two-shot"});
  Variable("TUTTI_SINGLE_COPY").choice(settings.single_copy, {"auto", "never", "always"});
  Variable("TUTTI_CPU_ISA").choice(settings.cpu_isa, {"auto", "baseline", "avx2", "avx512"});
  Variable("TUTTI_GPU_WAIT").choice(settings.gpu_wait, {"auto", "kernel", "stream"});
  Variable("TUTTI_FIRST_STEP").whole(settings.first_step, std::uint64_t{1} << 60);
  Variable("NCCL_P2P_DISABLE").lenient(settings.peer_access_disabled);
  Variable("CUDA_DEVICE_MAX_CONNECTIONS").lenient(settings.gpu_queues);
  Variable("CUDA_LAUNCH_BLOCKING").lenient(settings.launches_block);
  Variable("NCCL_GRAPH_MIXING_SUPPORT").lenient(settings.graphs_mix);
  Variable("NCCL_LAUNCH_ORDER_IMPLICIT").lenient(settings.launch_order_implicit);
  Variable("NCCL_MIN_NCHANNELS").lenient(settings.least_blocks);
  Variable("NCCL_MAX_NCHANNELS").lenient(settings.most_blocks);
  Variable("NCCL_MIN_CTAS").lenient(settings.least_blocks);
  Variable("NCCL_MAX_CTAS").lenient(settings.most_blocks);
  const Variable policy("NCCL_CTA_POLICY");
  policy.lenient(settings.block_policy);
  for (int value = 0; const char* word : {"DEFAULT", "EFFICIENCY", "ZERO"}) {
    if (policy.is(word)) settings.block_policy = value;
    ++value;
  }
  Variable("NCCL_COMM_BLOCKING").lenient(settings.blocking);

  Variable("TUTTI_INSPECT").words(settings.inspection_folder);
  Variable("NCCL_NET_PLUGIN").words(settings.plugins.network);
  Variable("NCCL_TUNER_PLUGIN").words(settings.plugins.tuner);
  Variable("NCCL_PROFILER_PLUGIN").words(settings.plugins.profiler);

  Variable("TUTTI_DETERMINISTIC").choice(settings.deterministic, {"0", "1"});
  Variable("NCCL_ALGO").words(settings.algorithms);
  Variable("NCCL_HOSTID").words(settings.host_id);
  Variable("NCCL_SHM_DISABLE").lenient(settings.shared_memory_disabled);
  Variable("NCCL_NET").words(settings.network);

  Variable("NCCL_IB_DISABLE").lenient(settings.rdma.disabled);
  Variable("NCCL_IB_HCA").words(settings.rdma.adapters);
  Variable("NCCL_IB_GID_INDEX").lenient(settings.rdma.gid_index);
  Variable("NCCL_IB_TC").lenient(settings.rdma.traffic_class);
  Variable("NCCL_IB_SL").lenient(settings.rdma.service_level);
  Variable("NCCL_IB_TIMEOUT").lenient(settings.rdma.timeout);
  Variable("NCCL_IB_RETRY_CNT").lenient(settings.rdma.retry_count);
  Variable("TUTTI_GPUDIRECT").choice(settings.rdma.gpu_direct, {"0", "1"});
  return settings;
}

std::optional<LogLevel> read_log_level() {
  const Variable debug("NCCL_DEBUG");
  if (debug.is("INFO") || debug.is("ABORT") || debug.is("TRACE")) return LogLevel::info;
  if (debug.is("WARN")) return LogLevel::warn;
  return std::nullopt;
}

}  // namespace tutti
