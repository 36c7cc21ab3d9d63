// Takes the words of a `tutti` command, and says whether they parse. It runs nothing.

#include <cstdio>

#include "cli/commands.h"

int main(int count, char** arguments) try {
  tutti::cli::Parser parser;
  tutti::cli::add_all_commands(parser);
  parser.check({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
