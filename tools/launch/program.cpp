#include "launch/program.h"

#include <array>
#include <cerrno>

#include <fcntl.h>

#include "base/error.h"

namespace tutti::launch {

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
  reading = Descriptor(ends[0]);
  writing = Descriptor(ends[1]);
}

int become(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  execvp(arguments[0], arguments.data());
  return errno;
}

}  // namespace tutti::launch
