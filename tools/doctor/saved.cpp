// Reads the output of other tools. Each line is known by its own shape, so one file may hold that of several.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "doctor/gpu_matrix.h"
#include "doctor/sources.h"
#include "input/line.h"
#include "input/pattern.h"
#include "input/refusal.h"

namespace tutti::doctor {
namespace {

using input::contains;
using input::to_number;
using input::Words;
using Tool = Complaint::Tool;

constexpr std::size_t longest_line = 1 << 14;
constexpr std::size_t most_facts = 1'000'000;
constexpr std::size_t most_ports = 10'000;
constexpr std::size_t most_of_a_kind = 1024;

/// Takes the lines of one host.
class Transcript {
 public:
  explicit Transcript(const input::Lines& lines) : lines_(lines) {}

  // Each returns whether the line belongs to a tool after all.

  bool adapter(const Words& match) {
    adapter_ = Port{std::string(match[1])};
    port_.reset();
    return false;
  }

  bool adapter_field(const Words& match) {
    (match[1][0] == 'C' || match[1][0] == 'v' ? adapter_.model : adapter_.firmware) = match[2];
    return false;
  }

  bool adapter_port(const Words& match) {
    if (adapter_.device.empty()) return false;
    Port& port = open_port(adapter_.device, match[1]);
    port.model = adapter_.model;
    port.firmware = adapter_.firmware;
    return true;
  }

  bool status_port(const Words& match) {
    open_port(match[1], match[2]);
    return true;
  }

  bool port_field(const Words& match) {
    if (port_) node_.ports[*port_].set(match[1], match[2], lines_.quote());
    return port_.has_value();
  }

  /// `rdma link` and `rdma statistic` both print names and values in turn.
  bool rdma_link(const Words& match) {
    const Words words = input::split(match[3]);
    Port* port = std::ranges::count(words, "state") != 0 ? &open_port(match[1], match[2]) : nullptr;
    subject_ = port != nullptr ? "" : text("{}:{}", match[1], match[2]);
    for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
      port != nullptr ? port->set(words[at], words[at + 1], lines_.quote()) : count(words[at], words[at + 1]);
    }
    port_.reset();
    return true;
  }

  bool gid(const Words& match) {
    Port& port = open_port(match[1], match[2], false);
    port_.reset();
    // Only RoCE has an interface for each address.
    if (match[6].empty() && match[5] == "1") return true;
    port.layer = "ethernet";
    port.interface = match[6];
    if (!port.gids) port.gids = {{}, lines_.quote()};
    port.gids->value.push_back(
        {to_number<int>(match[3]).value_or(0), std::string(match[4]), match[5] == "2", port.interface});
    return true;
  }

  bool perfquery(const Words& match) {
    subject_ = text("lid {} port {}", match[1], match[2]);
    return true;
  }

  bool ethtool_command(const Words& match) {
    interface_ = match[1];
    return false;
  }

  bool ethtool(const Words&) {
    subject_ = interface_.empty() ? "the interface" : std::exchange(interface_, "");
    return true;
  }

  bool counter(const Words& match) {
    if (!subject_.empty()) count(match[1], match[2]);
    return !subject_.empty();
  }

  bool manager(const Words& match) {
    node_.tools.insert(Tool::sminfo);
    return match[1] == "3" ||
           complain(Tool::sminfo, false, "the subnet manager that answers is not the master");
  }

  bool no_manager(const Words& match) {
    // Without its port, sminfo has asked nobody.
    return contains(match[0], "Failed to open") || complain(Tool::sminfo, true, "no subnet manager answers");
  }

  bool panic(const Words& match) { return complain(Tool::ibstat, true, match[1]); }

  bool fabric_message(const Words& match) {
    node_.tools.insert(Tool::ibdiagnet);
    return match[1] == "I" || complain(Tool::ibdiagnet, match[1] == "E", match[2]);
  }

  bool fabric_detail(const Words& match) {
    if (node_.complaints.empty() || node_.complaints.back().tool != Tool::ibdiagnet) return false;
    std::string& words = node_.complaints.back().words;
    if (words.size() < longest_line) words += text("; {} {}", match[1], match[2]);
    return true;
  }

  bool fabric_titles(const Words&) {
    node_.tools.insert(Tool::ibdiagnet);
    return in_fabric_summary_ = true;
  }

  bool fabric_stage(const Words& match) {
    if (!in_fabric_summary_) return false;
    if (match[3] != "0")
      return complain(Tool::ibdiagnet, true, text("{} finished with errors: {}", match[1], match[3]));
    return match[2] == "0" ||
           complain(Tool::ibdiagnet, false, text("{} finished with warnings: {}", match[1], match[2]));
  }

  bool perftest_device(const Words& match) {
    device_ = match[1];
    node_.tools.insert(Tool::perftest);
    return true;
  }

  bool perftest_titles(const Words& match) {
    node_.tools.insert(Tool::perftest);
    // Its "MB" is 2^20 bytes.
    gigabits_in_unit_ = contains(match[0], "usec") ? 0 : contains(match[0], "Gb/sec") ? 1 : 8 * 1.048576e-3;
    if (node_.transfers.size() < most_of_a_kind) node_.transfers.push_back({device_});
    return true;
  }

  bool perftest_row(const Words& match) {
    if (node_.transfers.empty()) return false;
    const Words words = input::split(match[0]);
    const auto figure = [&](std::size_t at) {
      return at < words.size() ? to_number<double>(words[at]) : std::nullopt;
    };
    Transfer& transfer = node_.transfers.back();
    if (gigabits_in_unit_ > 0 && figure(3)) {
      const double gigabits = *figure(3) * gigabits_in_unit_;
      if (!transfer.gigabits || gigabits > transfer.gigabits->value)
        transfer.gigabits = {gigabits, lines_.quote()};
      transfer.largest_bytes = std::max(transfer.largest_bytes, figure(0).value_or(0));
    } else if (gigabits_in_unit_ == 0 && !transfer.typical_us) {
      // A test of fixed duration prints only the mean, and a rate.
      if (const auto typical = figure(words.size() > 4 ? 4 : 2))
        transfer.typical_us = {*typical, lines_.quote()};
      transfer.p99_us = figure(7);
    }
    return true;
  }

  bool perftest_failure(const Words& match) { return complain(Tool::perftest, true, match[0]); }

  bool matrix_row(const Words& match) {
    if (matrix_.has(match[1])) matrix_.move_into(node_, most_of_a_kind);
    if (matrix_.size() < most_of_a_kind) matrix_.add_row(match[1], match[2], match[3], lines_.quote());
    return true;
  }

  bool matrix_legend(const Words& match) {
    matrix_.rename(match[1], match[2]);
    return false;
  }

  void note_line() { node_.last_line = lines_.quote(); }

  Node finish() {
    matrix_.move_into(node_, most_of_a_kind);
    return std::move(node_);
  }

 private:
  /// A second state of one port is another host's or another moment's, and must not hide the first.
  Port& open_port(std::string_view device, std::string_view digits, bool for_its_state = true) {
    const int number = to_number<int>(digits).value_or(1);
    auto port = std::ranges::find_if(node_.ports, [&](const Port& each) {
      return each.device == device && each.number == number && !(for_its_state && each.state);
    });
    if (port == node_.ports.end()) {
      if (node_.ports.size() == most_ports)
        throw input::Refusal(text("has more than {} ports under one host's name, the limit", most_ports));
      port = node_.ports.insert(port, {std::string(device), number});
    }
    port_ = port - node_.ports.begin();
    return *port;
  }

  void count(std::string_view name, std::string_view digits) {
    const std::optional<std::uint64_t> value = to_number<std::uint64_t>(digits);
    if (!value) return;
    Sourced<std::uint64_t>& counter = node_.counters[subject_][std::string(name)];
    if (*value >= counter.value) counter = {*value, lines_.quote()};
  }

  bool complain(Tool tool, bool is_error, std::string_view words) {
    node_.tools.insert(tool);
    if (node_.complaints.size() < (is_error ? 2 : 1) * most_of_a_kind)
      node_.complaints.push_back({tool, is_error, std::string(words), lines_.quote()});
    return true;
  }

  const input::Lines& lines_;
  Node node_;
  Port adapter_;
  std::optional<std::size_t> port_;
  std::string subject_;
  std::string interface_;
  std::string device_;
  bool in_fabric_summary_ = false;
  double gigabits_in_unit_ = 0;
  GpuMatrix matrix_;
};

struct Shape {
  std::string_view pattern;
  bool (Transcript::*take)(const Words&);
};

// clang-format off
constexpr Shape shapes[] = {
  // ibstat, ibv_devinfo and ibstatus
  {R"(^(?:CA:? '|hca_id: )([^\s']+))", &Transcript::adapter},
  {R"(^(CA type|vendor_part_id|Firmware version|fw_ver): (\S+))", &Transcript::adapter_field},
  {R"(^[Pp]ort:? (\d+):?$)", &Transcript::adapter_port},
  {R"(^Infiniband device '(\S+)' port (\d+) status)", &Transcript::status_port},
  {R"((?i)^(state|phys(?:ical)?[\s_]+state|rate|sm[\s_]+lid|link[\s_]+layer): (.*))", &Transcript::port_field},
  {R"(^(?:ibpanic: \[\d+\] \w+|ibstat: iberror): (.*))", &Transcript::panic},
  // rdma and show_gids
  {R"(^(?:link|\d+/\d+:) ([^\s/]+)/(\d+):?(.*))", &Transcript::rdma_link},
  {R"(^(\S+) (\d+) (\d+) ((?:[0-9a-f]{4}:){7}[0-9a-f]{4}) (?:[\d.]+ )?v([12])(?: (\S+))?$)", &Transcript::gid},
  // sminfo
  {R"(^sminfo: sm lid \d+ .* state (\d+))", &Transcript::manager},
  {R"(^sminfo: iberror.*)", &Transcript::no_manager},
  // perfquery and ethtool
  {R"(^# Port.*: (?:Lid|DR path \S+ \d+; dlid) (\d+).* port (\d+))", &Transcript::perfquery},
  {R"(ethtool (?:-S|--statistics) (\S+))", &Transcript::ethtool_command},
  {R"(^NIC statistics:)", &Transcript::ethtool},
  {R"(^([A-Za-z][\w.-]*)(?::\.*\s*| )(\d+)$)", &Transcript::counter},
  // ibdiagnet
  {R"(^([a-z_]+) : (\d+))", &Transcript::fabric_detail},
  {R"(^(?:-I- )?Stage Warnings Errors)", &Transcript::fabric_titles},
  {R"(^(?:-I- )?([A-Z][^\d:]*?) (\d+) (\d+)$)", &Transcript::fabric_stage},
  {R"(^-([EWI])- (.*))", &Transcript::fabric_message},
  // perftest
  {R"(^Dual-port .*Device : (\S+))", &Transcript::perftest_device},
  {R"(^#bytes #iterations .*)", &Transcript::perftest_titles},
  {R"(^\d+ \d+(?: \d+\.\d+){2,}.*)", &Transcript::perftest_row},
  {R"(^(?:Completion with error at|Failed status \d+|Failed to (?:modify QP|complete run_iter|exchange data)|Couldn't (?:connect to \S+:\d+$|allocate MR|create IB resources)|Unable to (?:Connect the HCA|find the Infiniband|init the socket)|Port number \d+ state is|IB device \S+ not found).*)", &Transcript::perftest_failure},
  // nvidia-smi topo
  {R"(^(GPU\d+|NIC\d+|\w+_\w+)((?: (?:X|NV\d{1,3}|PIX|PXB|PHB|NODE|SYS|SOC|OK|[CGT]?NS)\b)+)(.*))", &Transcript::matrix_row},
  {R"(^(NIC\d+): (\S+)$)", &Transcript::matrix_legend},
};
// clang-format on

struct Shapes {
  static std::vector<std::string_view> expressions() {
    std::vector<std::string_view> all;
    for (const Shape& shape : shapes) all.push_back(shape.pattern);
    return all;
  }

  Shapes() {
    for (const Shape& shape : shapes) each.emplace_back(shape.pattern);
  }

  input::PatternSet any{expressions(), false};
  std::vector<input::Pattern> each;
};

}  // namespace

std::vector<Node> read_saved(input::Lines& lines) {
  static const Shapes known;
  std::map<std::string, Transcript> transcripts;
  std::set<std::string> recognised;
  std::vector<int> matches;
  std::size_t facts = 0;
  while (const std::optional<std::string_view> whole = lines.next()) {
    const input::Line line = input::take_prefixes(*whole);
    if (line.text.size() > longest_line) continue;
    known.any.find(line.text, matches);
    if (matches.empty()) continue;
    if (++facts > most_facts)
      throw input::Refusal(text("has more than {} lines of tools' output, the limit", most_facts));
    const std::string host =
        line.host.empty() && line.rank ? text("task {}", *line.rank) : std::string(line.host);
    Transcript& transcript = transcripts.try_emplace(host, lines).first->second;
    for (const int index : matches) {
      if (!(transcript.*shapes[index].take)(*known.each[index].find(line.text))) continue;
      transcript.note_line();
      recognised.insert(host);
      break;
    }
  }
  if (recognised.empty()) {
    throw input::Irrelevant(
        "is no plain output of ibstat, ibstatus, ibv_devinfo, sminfo, perfquery, ibdiagnet, rdma, ethtool "
        "-S, "
        "show_gids, perftest or nvidia-smi topo");
  }
  std::vector<Node> nodes;
  for (const std::string& host : recognised) nodes.emplace_back(transcripts.at(host).finish()).host = host;
  return nodes;
}

}  // namespace tutti::doctor
