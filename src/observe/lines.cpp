#include "observe/lines.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "observe/quoted.h"
#include "plugin/abi.h"

namespace tutti::observe {
namespace {

/// Where all cores are busy, the time that a line takes is the program's, so nothing here parses a format.
struct Pen {
  Pen& operator<<(std::string_view words) {
    std::memcpy(out, words.data(), words.size());
    out += words.size();
    return *this;
  }
  Pen& operator<<(std::uint64_t number) {
    out = std::to_chars(out, out + 20, number).ptr;
    return *this;
  }
  /// With six decimals.
  Pen& operator<<(double number) {
    constexpr std::uint64_t million = 1'000'000;
    const auto millionths = static_cast<std::uint64_t>(std::llrint(std::min(number, 1e12) * million));
    char* point = (*this << millionths / million).out;
    *this << million + millionths % million;
    *point = '.';
    return *this;
  }

  char* out;
};

}  // namespace

LineFormat::LineFormat(const plugin::Subject& subject)
    : ranks_(subject.ranks),
      opening_(text(
          R"({{"header":{{"id":"{:#x}","comm_name":{},"rank":{},"n_ranks":{},"nnodes":{}}},"metadata":{{)"
          R"("inspector_output_format_version":"v4.0","git_rev":"tutti-{}","rec_mechanism":"tutti",)"
          R"("dump_timestamp_us":)",
          subject.id, observe::quoted(subject.name.empty() ? "unknown" : subject.name), subject.rank,
          subject.ranks, subject.nodes, TUTTI_VERSION)),
      origin_(text(R"(,"hostname":{},"pid":{})", observe::quoted(host_name()), getpid())) {}

char* LineFormat::write(char* out, const Record& record, std::int64_t epoch, std::uint64_t lost) const {
  constexpr std::array<std::string_view, 3> sources{"collective_cpu", "kernel_cpu", "kernel_gpu"};
  const bool is_message = is_point_to_point(record.collective);
  Pen pen{out};
  const auto key = [&](std::string_view rest) -> Pen& {
    return (is_message ? pen << ",\"p2p" : pen << ",\"coll") << rest;
  };
  pen << opening_ << (record.noted_at + epoch) / 1000 << origin_;
  if (lost != 0) pen << R"(,"records_lost":)" << lost;
  pen << (is_message ? R"(},"p2p_perf":{"p2p":")" : R"(},"coll_perf":{"coll":")")
      << plugin::abi::function_name(record.collective) << "\"";
  key(R"(_sn":)") << record.number;
  if (is_message) key(R"(_peer":)") << static_cast<std::uint64_t>(record.peer);
  key(R"(_msg_size_bytes":)") << record.bytes;
  // NCCL's readers want whole microseconds, and take 0 for no measurement.
  const std::uint64_t nanoseconds = std::max<std::uint64_t>(record.nanoseconds, 1);
  key(R"(_exec_time_us":)") << std::max<std::uint64_t>((nanoseconds + 500) / 1000, 1);
  key(R"(_exec_time_ns":)") << nanoseconds;
  key(R"(_timing_source":")") << sources[static_cast<int>(record.timer)] << "\"";
  key(R"(_algobw_gbs":)") << payload_of(record, ranks_) / static_cast<double>(nanoseconds);
  key(R"(_busbw_gbs":)") << traffic_of(record, ranks_) / static_cast<double>(nanoseconds);
  return (pen << "}}\n").out;
}

}  // namespace tutti::observe
