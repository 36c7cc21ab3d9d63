#pragma once

#include "cli/parser.h"

namespace tutti::cli {

void add_bench(Parser& parser);
void add_run(Parser& parser);
void add_job(Parser& parser);
void add_plan(Parser& parser);
void add_status(Parser& parser);
void add_doctor(Parser& parser);
void add_explain(Parser& parser);
void add_report(Parser& parser);
void add_trace(Parser& parser);
void add_validate(Parser& parser);

/// In the order of --help.
inline void add_all_commands(Parser& parser) {
  for (const auto add : {add_bench, add_run, add_plan, add_status, add_doctor, add_explain, add_report,
                         add_trace, add_validate, add_job})
    add(parser);
}

}  // namespace tutti::cli
