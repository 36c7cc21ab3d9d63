#include "observe/metrics.h"

#include <bit>

#include "base/log.h"
#include "base/text.h"
#include "observe/quoted.h"
#include "plugin/abi.h"

namespace tutti::observe {

Metrics::Metrics(const plugin::Subject& subject)
    : ranks_(subject.ranks),
      labels_(text(R"(node={},comm_id="{:#x}",comm_name={},rank="{}",nranks="{}",n_nodes="{}")",
                   observe::quoted(host_name()), subject.id, observe::quoted(subject.name), subject.rank,
                   subject.ranks, subject.nodes)) {}

void Metrics::add(const Record& record) {
  Totals& totals = totals_[{record.collective, std::bit_ceil(record.bytes)}];
  ++totals.operations;
  totals.payload += payload_of(record, ranks_);
  totals.traffic += traffic_of(record, ranks_);
  totals.seconds += static_cast<double>(record.nanoseconds) * 1e-9;
}

std::string Metrics::exposition_of(std::span<const Metrics* const> all) {
  std::string words;
  const auto introduce = [&](const char* name, const char* help) {
    words += text("# HELP {0} {1}\n# TYPE {0} counter\n", name, help);
  };
  const auto add_family = [&](const char* name, const char* help, double Totals::*figure) {
    introduce(name, help);
    for (const Metrics* metrics : all) {
      for (const auto& [kind, totals] : metrics->totals_) {
        words += text("{}{{{},collective=\"{}\",max_bytes=\"{}\"}} {}\n", name, metrics->labels_,
                      plugin::abi::function_name(kind.first), kind.second, totals.*figure);
      }
    }
  };
  add_family("tutti_operations_total", "Operations that have finished.", &Totals::operations);
  add_family("tutti_operation_seconds_total", "The time that they took.", &Totals::seconds);
  add_family("tutti_operation_bytes_total", "Their bytes, as algorithm bandwidth counts them.",
             &Totals::payload);
  add_family("tutti_operation_bus_bytes_total", "Their bytes, as bus bandwidth counts them.",
             &Totals::traffic);
  introduce("tutti_records_lost_total", "Operations that have no line in the inspector's file.");
  for (const Metrics* metrics : all)
    words += text("tutti_records_lost_total{{{}}} {}\n", metrics->labels_, metrics->lost_);
  return words;
}

}  // namespace tutti::observe
