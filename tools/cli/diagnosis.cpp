// The commands that say what is wrong.

#include "cli/commands.h"
#include "doctor/command.h"
#include "explain/command.h"
#include "plan_command/options.h"
#include "report/command.h"

namespace tutti::cli {

void add_doctor(Parser& parser) {
  auto& options = parser.keep<doctor::Options>();
  Flags flags = parser.add([&] { return doctor::run(options); }, "doctor",
                           "Check this node, a copy of one, or saved output of network tools",
                           "It needs no root, and changes nothing. After --, it runs a command and reports "
                           "the counters that grew.\n\n"
                           "Examples:\n"
                           "  srun -N 1 tutti doctor\n"
                           "  tutti doctor -- tutti bench all_reduce -b 1G -e 1G -n 200\n"
                           "  pdsh -w 'node[01-16]' ibstat | tutti doctor -\n\n"
                           "Exit status: 0 passed; 1 an error was found; 2 wrong usage or unreadable input.");
  flags.argument("file", "FILE", Flags::Times::any,
                 "Output of ibstat, perfquery and the like, judged instead of this node",
                 [&](const auto& path) { options.paths.push_back(path); });
  flags.word("--root", "DIR", "Check the copies of /sys and /proc in this folder",
             [&](const auto& path) { options.root = path; });
  flags.word("--port-rate", "Gbit/s", "The rate that each RDMA port should have [that of its like]",
             [&](const auto& word) {
               options.port_gigabits = plan_command::parse_amount("--port-rate", "Gbit/s", word);
             });
  flags.take_program(options.program, false);
  flags.output("-o,--output", options.output);
}

void add_explain(Parser& parser) {
  auto& options = parser.keep<explain::Options>();
  Flags flags =
      parser.add([&] { return explain::run(options); }, "explain",
                 "Find the cause of a failure or a slowdown in a job's logs",
                 "It reads logs of NCCL, RCCL, PyTorch and Tutti. NCCL_DEBUG=INFO tells it the most.\n\n"
                 "Examples:\n"
                 "  tutti explain slurm-1041.out\n"
                 "  kubectl logs --prefix --tail -1 -l job-name=train | tutti explain -\n\n"
                 "Exit status: 0 no failure; 1 the job failed; 2 wrong usage or unreadable input.");
  flags.argument("file", "FILE", Flags::Times::at_least_once,
                 "Logs of one job: files, folders, or - for standard input",
                 [&](const auto& path) { options.paths.push_back(path); });
  flags.output("-o,--output", options.output);
}

void add_report(Parser& parser) {
  auto& options = parser.keep<report::Options>();
  Flags flags = parser.add(
      [&] { return report::run(options); }, "report", "Summarise, judge and compare benchmark results",
      "It reads tables, JSON and CSV of nccl-tests, rccl-tests and tutti bench, results of tutti "
      "trace,\nand the records of TUTTI_INSPECT and of NCCL's Inspector.\n\n"
      "Examples:\n"
      "  tutti report all_reduce.log --link-rate 3200\n"
      "  tutti report today.json --baseline accepted.json\n"
      "  tutti report pairs/ -o pairs.html\n\n"
      "Exit status: 0 passed; 1 an error was found; 2 wrong usage, unreadable input or an unlike baseline.");
  flags.argument("file", "FILE", Flags::Times::at_least_once,
                 "Results: files, folders, or - for standard input",
                 [&](const auto& path) { options.paths.push_back(path); });
  flags.word("--link-rate", "Gbit/s", "Judge against this rate, of all of a node's links together",
             [&](const auto& word) {
               options.link_gigabits = plan_command::parse_amount("--link-rate", "Gbit/s", word);
             });
  flags.begin_section("Comparison");
  flags.word("--baseline", "FILE", "Earlier results, or a folder of them; may be repeated",
             [&](const auto& path) { options.baselines.push_back(path); });
  flags.number("--tolerance", options.tolerance_percent, 0, 99,
               "Percent of its speed that a run may lose [10]");
  flags.flag("--force,--compare-unlike", options.compare_unlike,
             "Compare even if topology or parameters differ");
  flags.output("-o,--output", options.output);
}

}  // namespace tutti::cli
