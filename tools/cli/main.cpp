#include <cstdio>

#include "cli/commands.h"
#include "result/escape.h"
#include "result/usage_error.h"

namespace {

int complain(const std::exception& error, int status) {
  std::fprintf(stderr, "tutti: %s\n", tutti::result::for_terminal(error.what()).c_str());
  return status;
}

}  // namespace

int main(int count, char** arguments) {
  using namespace tutti::cli;
  try {
    Parser parser;
    add_all_commands(parser);
    return parser.run({arguments + 1, arguments + count});
  } catch (const tutti::UsageError& error) {
    return complain(error, 2);
  } catch (const std::exception& error) {
    return complain(error, 1);
  }
}
