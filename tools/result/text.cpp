#include "base/text.h"

#include <algorithm>
#include <array>
#include <map>

#include "result/escape.h"
#include "result/overview.h"
#include "result/phrases.h"
#include "result/render.h"

namespace tutti::result {
namespace {

constexpr std::size_t most_findings_of_a_kind = 12;
constexpr std::size_t most_evidence = 3;
constexpr std::size_t most_rows_in_text = 40;
constexpr std::size_t most_hosts_in_a_matrix = 20;

std::string painted(std::string_view words, Severity severity, bool in_colour) {
  const char* code = std::array{"1;31", "1;33", "1"}.at(static_cast<std::size_t>(severity));
  return in_colour ? text("\x1b[{}m{}\x1b[0m", code, words) : std::string(words);
}

std::string paragraph(const Finding& finding, bool in_colour) {
  const std::string where = whereabouts(finding);
  std::string words =
      text("\n{} [{}]{}\n  {}\n", painted(name_of(finding.severity), finding.severity, in_colour), finding.id,
           where.empty() ? "" : " " + for_terminal(where), for_terminal(finding.message));
  for (std::size_t index = 0; index < std::min(finding.evidence.size(), most_evidence); ++index) {
    const Evidence& evidence = finding.evidence[index];
    words += text("    {}: {}\n", for_terminal(place_of(evidence)), for_terminal(evidence.text));
  }
  return finding.remedy ? words + text("  Remedy: {}\n", for_terminal(*finding.remedy)) : words;
}

std::string paragraphs(const std::vector<Finding>& findings, bool in_colour) {
  std::string words;
  std::map<std::string, std::size_t> counts;
  for (const Finding& finding : findings) {
    if (++counts[finding.id] <= most_findings_of_a_kind) words += paragraph(finding, in_colour);
  }
  for (const auto& [id, count] : counts) {
    if (count > most_findings_of_a_kind) {
      words += text("\n{} more of [{}]; --json has them all.\n", count - most_findings_of_a_kind, id);
    }
  }
  return words;
}

std::string columns(const Table& table) {
  const std::size_t shown = std::min(table.rows.size(), most_rows_in_text);
  std::vector<std::string> lines(shown + 1, "");
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    std::vector cells{heading(table.columns[column])};
    bool numeric = false;
    for (std::size_t row = 0; row < shown; ++row) {
      const Value& value = table.rows[row].at(column);
      numeric |= std::holds_alternative<double>(value) || std::holds_alternative<std::int64_t>(value);
      cells.push_back(for_terminal(to_words(value)));
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row <= shown; ++row) {
      lines[row] += numeric ? text("  {:>{}}", cells[row], width) : text("  {:<{}}", cells[row], width);
    }
  }
  std::string words = text("\n{}\n", for_terminal(table.title));
  for (const std::string& line : lines) words += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  if (shown < table.rows.size())
    words += text("  and {} more; --json has them all\n", table.rows.size() - shown);
  return words;
}

Table grid_of(const PairMatrix& matrix) {
  Table table{.title = "Bus bandwidth of each pair at large sizes, GB/s (* is slow)",
              .columns = {"", "host"}};
  for (const std::string& host : matrix.hosts) {
    const auto number = std::ssize(table.rows) + 1;
    table.columns.push_back(std::to_string(number));
    table.rows.push_back({number, host});
    table.rows.back().resize(matrix.hosts.size() + 2);
  }
  for (const Pair& pair : matrix.pairs) {
    std::string cell = pair.state == Pair::State::failed ? "FAIL" : "CUT";
    if (pair.state <= Pair::State::slow) {
      cell = pair.busbw ? text("{:.3g}{}", *pair.busbw, pair.state == Pair::State::slow ? "*" : "") : "?";
    }
    table.rows[pair.first][pair.second + 2] = table.rows[pair.second][pair.first + 2] = cell;
  }
  return table;
}

}  // namespace

std::string to_text(const Document& document, bool in_colour) {
  const std::string_view result = verdict(document);
  const Severity tone = result == "fail"   ? Severity::error
                        : result == "warn" ? Severity::warning
                                           : Severity::info;
  std::string words = text("{}: {}\n",
                           painted(result == "fail"   ? "FAIL"
                                   : result == "warn" ? "WARN"
                                                      : "PASS",
                                   tone, in_colour),
                           tally(document));
  words += paragraphs(document.findings, in_colour);
  if (!document.facts.empty()) words += '\n';
  for (const auto& [name, value] : document.facts) {
    if (value.index() != 0) words += text("{:<18}{}\n", heading(name), for_terminal(to_words(value)));
  }
  const bool has_grid = document.pairs && document.pairs->hosts.size() <= most_hosts_in_a_matrix;
  if (has_grid) words += columns(grid_of(*document.pairs));
  for (const Table& table : overview_of(document)) {
    // The pairs stand for their runs.
    if (!document.pairs || table.id != "runs") words += columns(table);
  }
  return words;
}

}  // namespace tutti::result
