#include "validate/steps/sweeps.h"

#include <array>

#include "base/settings.h"
#include "base/text.h"
#include "bench/options.h"
#include "result/phrases.h"
#include "validate/steps/troubles.h"
#include "validate/verdict/playbook.h"

namespace tutti::validate {
namespace {

std::string name_of(Sweep::Algorithm algorithm) {
  return std::array{"default", "ring", "tree"}.at(static_cast<std::size_t>(algorithm));
}

int ranks_in(const Answers& answers) {
  std::size_t ranks = 0;
  for (const Answer& answer : answers) ranks += answer.bodies.size();
  return static_cast<int>(ranks);
}

std::vector<SweptSize> sizes_in(const Json& body) {
  return body.is_null() ? std::vector<SweptSize>() : body.get<Swept>().sizes;
}

result::Row row_of(const bench::Case& call, const SweptSize& size) {
  const double algbw = static_cast<double>(call.bytes()) / size.seconds / 1e9;
  return {.bytes = call.bytes(),
          .count = call.count,
          .type = "float",
          .op = bench::has_operator(call.benchmark) ? std::optional("sum") : std::nullopt,
          .out_of_place = {{size.seconds * 1e6, size.scatter * size.seconds * 1e6, algbw,
                            algbw * bench::bus_factor(call.benchmark, call.ranks), 0}}};
}

}  // namespace

std::vector<result::Row> rows_of(bench::Benchmark benchmark, const Answers& answers) {
  const int ranks = ranks_in(answers);
  std::vector<result::Row> rows;
  for (const Answer& answer : answers) {
    for (const Json& body : answer.bodies) {
      for (std::size_t index = 0; const SweptSize& size : sizes_in(body)) {
        if (index == rows.size()) rows.push_back(row_of({benchmark, ranks, size.count}, size));
        *rows[index++].out_of_place->wrong += size.wrong;
      }
    }
  }
  return rows;
}

std::set<int> seers_of_wrong_values(const Nodes& nodes, const Answers& answers) {
  std::set<int> seers;
  for (std::size_t part = 0; part < nodes.size(); ++part) {
    for (const Json& body : answers[part].bodies) {
      if (std::ranges::any_of(sizes_in(body), &SweptSize::wrong)) seers.insert(nodes[part]);
    }
  }
  return seers;
}

std::string title_of(const Sweep& sweep) {
  const std::string name(bench::name_of(sweep.benchmark));
  return sweep.algorithm == Sweep::Algorithm::any ? name : text("{} ({})", name, name_of(sweep.algorithm));
}

report::Reading reading_of(const Inquiry& inquiry, const Sweep& sweep, const Nodes& nodes,
                           const Answers& answers) {
  const Outfit& outfit = inquiry.outfit();
  report::Reading reading{
      .run = {.collective = std::string(bench::name_of(sweep.benchmark)),
              .ranks = ranks_in(answers),
              .hosts = inquiry.names_of(nodes),
              .file = title_of(sweep),
              .outcome = has_succeeded(answers) ? result::Outcome::complete : result::Outcome::failed},
      .end = {title_of(sweep)}};
  reading.set("device", std::string(outfit.gpus > 0 ? "cuda" : "cpu"));
  if (outfit.gpus > 0) reading.set("device_name", outfit.device);
  reading.set("algorithm", name_of(sweep.algorithm));
  reading.set("repeat", std::int64_t{inquiry.effort.repeats});
  for (result::Row& row : rows_of(sweep.benchmark, answers)) reading.add_row(std::move(row), 0);
  return reading;
}

void show_sweep(Inquiry& inquiry, result::Run run) {
  // One rank has no bus bandwidth.
  const result::Row& peak = run.ranks > 1 ? *result::peak_of(run) : run.rows.back();
  inquiry.extend({"collectives",
                  "Collectives",
                  {"collective", "nodes", "ranks", "latency_us", "peak_busbw_gb_s", "at", "scatter_percent"},
                  {{*run.file, std::ssize(run.hosts), std::int64_t{run.ranks},
                    run.rows.front().main().time_us, peak.main().busbw, result::size_in_words(peak.bytes),
                    peak.main().time_stddev_us ? 100 * scatter_of(peak) : result::Value()}}});
  run.file.reset();
  inquiry.document.runs.push_back(std::move(run));
  inquiry.checkpoint();
}

std::vector<std::size_t> sizes_between(std::size_t first, std::size_t last, std::size_t factor) {
  std::vector<std::size_t> sizes;
  for (std::size_t size = first; size < last; size *= factor) sizes.push_back(size);
  sizes.push_back(last);
  return sizes;
}

bool can_choose_algorithm(const Inquiry& inquiry, std::size_t nodes) {
  if (inquiry.outfit().is_tutti) return nodes > 1 && !read_settings().deterministic;
  return nodes > 1 || inquiry.ranks_on(inquiry.usable().at(0), 1) > 1;
}

void note_speed(Inquiry& inquiry, result::Finding finding) {
  if (const std::string why = inquiry.why_speed_misleads(); !why.empty()) {
    finding.severity = result::Severity::info;
    finding.remedy = text("This says nothing of the hardware, since {}.", why);
  }
  inquiry.note(std::move(finding));
}

}  // namespace tutti::validate
