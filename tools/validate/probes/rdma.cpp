#include "base/sizes.h"
#include "base/text.h"
#include "validate/probes/nearness.h"
#include "validate/probes/pair.h"
#include "validate/probes/timing.h"
#include "validate/probes/wire.h"
#include "validate/statistics.h"
#include "verbs/fabric.h"

namespace tutti::validate {
namespace {

using State = Sample::State;

constexpr pollfd spinning{-1};

int port_named(const verbs::Fabric& fabric, const std::string& name) {
  for (int port = 0; port < fabric.ports(); ++port) {
    if (fabric.name(port) == name) return port;
  }
  throw Error(ErrorKind::system, text("{} can no longer be used", name));
}

void pump(verbs::Pump& pump, const Effort& effort, Sample& sample) {
  const std::vector<double> rates = rates_of(effort, [&] {
    std::size_t bytes = 0;
    await(effort, spinning, [&] { return (bytes = pump.pump()) > 0; });
    return bytes;
  });
  await(effort, spinning, [&] { return pump.is_drained(); });
  sample.bandwidth = median(rates) / 1e9;
  sample.scatter = scatter(rates);
}

}  // namespace

Sample rdma(const Assignment& assignment) {
  const Effort effort = effort_of(assignment);
  const std::string name = assignment.order.details.at("ends").at(assignment.order.position).at("port");
  const bool leads = assignment.order.position == 0;
  bind_near(adapter_folder(name), assignment.order.cpus);

  Sample sample;
  std::vector<net::Socket> sides;
  // What is wrong with TCP has its own rail.
  at_risk_of(State::invalid, sample, assignment, [&] { sides = connect_pair(assignment, 3); });
  std::optional<verbs::Fabric> fabric;
  std::unique_ptr<verbs::Pump> bulk;
  std::optional<Wire> small;
  at_risk_of(State::unreachable, sample, assignment, [&] {
    const int port = port_named(fabric.emplace(verbs::options_of(read_settings().rdma)), name);
    bulk = fabric->connect_pump(port, link_over(std::move(sides[0])));
    await(effort, spinning, [&] { return bulk->is_connected(); });
    small.emplace(fabric->connect(port, link_over(std::move(sides[1])), 64 * KiB), effort);
    if (!leads) return small->echo();
    small->ping(sample);
    small->end_echo();
  });

  // One end waits for as long as the other pumps.
  Effort patient = effort;
  patient.stall_seconds *= effort.repeats + 2;
  Wire turns(link_over(std::move(sides[2])), patient);
  at_risk_of(State::stalled, sample, assignment, [&] {
    for (const bool sends : {leads, !leads}) {
      if (sends) pump(*bulk, effort, sample);
      turns.exchange(last_byte);
    }
  });
  return sample;
}

}  // namespace tutti::validate
