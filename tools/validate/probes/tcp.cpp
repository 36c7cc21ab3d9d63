#include <array>
#include <ctime>

#include <linux/tcp.h>
#include <netinet/in.h>

#include "base/sizes.h"
#include "validate/probes/nearness.h"
#include "validate/probes/pair.h"
#include "validate/probes/timing.h"
#include "validate/probes/wire.h"
#include "validate/statistics.h"

namespace tutti::validate {
namespace {

using State = Sample::State;
using transport::Direction;

/// One stream does not fill a fast link.
constexpr unsigned megabits_of_a_stream = 20'000;
constexpr unsigned most_streams = 16;

/// Beyond this loss a stream would only crawl, and tell no more.
constexpr double hopeless_loss = 0.01;

struct Packets {
  int sent = 0;
  int lost = 0;
};

/// What was sent again, and which the other end did not report as a duplicate, was lost.
Packets packets_of(Wire& wire) {
  tcp_info state{};
  socklen_t length = sizeof state;
  getsockopt(wire.link().descriptor(Direction::out), IPPROTO_TCP, TCP_INFO, &state, &length);
  return {static_cast<int>(state.tcpi_data_segs_out),
          std::max(static_cast<int>(state.tcpi_total_retrans - state.tcpi_dsack_dups), 0)};
}

/// Against an echo. So little is under way that no queue overflows and no packet is too large, so any loss is
/// the link's.
void trickle(Wire& wire, const Effort& effort) {
  constexpr int window = 8;
  constexpr int enough_losses = 16;
  std::array<std::byte, 128> message{};
  const Clock::time_point end = Clock::now() + duration_of(effort.stall_seconds / 3);
  for (int sent = 0; sent < window; ++sent) wire.move_all(Direction::out, message);
  for (int sent = window; sent < effort.trickles && Clock::now() < end; ++sent) {
    if (sent % 64 == 0 && packets_of(wire).lost >= enough_losses) break;
    wire.move_all(Direction::in, message);
    wire.move_all(Direction::out, message);
  }
  for (int heard = 0; heard < window; ++heard) wire.move_all(Direction::in, message);
}

void send_small_messages(Wire& wire, bool leads, const Effort& effort, Sample& sample) {
  const auto count = [&](const Packets& packets) {
    sample.packets += packets.sent;
    sample.packets_lost += packets.lost;
  };
  if (leads) {
    wire.ping(sample);
    trickle(wire, effort);
    wire.end_echo();
  } else {
    wire.echo();
  }
  const Packets own = packets_of(wire);
  count(own);
  count(wire.exchange(own));
}

/// Until the other end says something.
void pour(Wire& wire) {
  // What is queued at the end must still be carried, however slow the link.
  const int most_unsent = 256 * KiB;
  setsockopt(wire.link().descriptor(Direction::out), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent,
             sizeof most_unsent);
  std::vector<std::byte> zeros(256 * KiB);
  std::byte word{};
  for (const iovec stop{&word, 1}; wire.link().read({&stop, 1}) == 0;) wire.move_some(Direction::out, zeros);
  word = last_byte;
  wire.move_all(Direction::out, {&word, 1});
  wire.move_all(Direction::in, {&word, 1});
}

std::vector<double> drink(Wire& wire, const Effort& effort) {
  std::vector<std::byte> buffer(MiB);
  std::vector<double> rates = rates_of(effort, [&] { return wire.move_some(Direction::in, buffer); });
  std::byte word{};
  wire.move_all(Direction::out, {&word, 1});
  while (buffer[wire.move_some(Direction::in, buffer) - 1] != last_byte) {
  }
  wire.move_all(Direction::out, {&word, 1});
  return rates;
}

double processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

void stream(std::vector<Wire>& wires, bool leads, const Effort& effort, Sample& sample) {
  const int streams = static_cast<int>(wires.size());
  const Clock::time_point start = Clock::now();
  const double spent = processor_seconds();
  for (const bool sends : {leads, !leads}) {
    const std::vector<double> rates = rates_together(streams, [&](int index) {
      if (sends) pour(wires[index]);
      return sends ? std::vector<double>() : drink(wires[index], effort);
    });
    if (!sends) std::tie(sample.bandwidth, sample.scatter) = std::pair(median(rates) / 1e9, scatter(rates));
  }
  sample.busy = (processor_seconds() - spent) / seconds_in(Clock::now() - start) / streams;
}

}  // namespace

Sample tcp(const Assignment& assignment) {
  const Effort effort = effort_of(assignment);
  const std::vector<RailEnd> ends = assignment.order.details.at("ends");
  const bool leads = assignment.order.position == 0;
  bind_near("/sys/class/net/" + ends.at(assignment.order.position).nic.name + "/device",
            assignment.order.cpus);
  const unsigned megabits = std::min(ends.at(0).nic.door.megabits, ends.at(1).nic.door.megabits);
  const auto streams = static_cast<int>(std::clamp(megabits / megabits_of_a_stream, 1U, most_streams));

  Sample sample;
  std::vector<Wire> wires;
  at_risk_of(State::unreachable, sample, assignment, [&] {
    for (net::Socket& socket : connect_pair(assignment, streams))
      wires.emplace_back(link_over(std::move(socket)), effort);
  });
  at_risk_of(State::failed, sample, assignment,
             [&] { send_small_messages(wires[0], leads, effort, sample); });
  if (sample.loss() > hopeless_loss && sample.packets_lost > 2) return sample;
  at_risk_of(State::stalled, sample, assignment, [&] { stream(wires, leads, effort, sample); });
  return sample;
}

}  // namespace tutti::validate
