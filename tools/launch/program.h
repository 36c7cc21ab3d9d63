#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"

namespace tutti::launch {

/// Neither end survives an exec.
struct Pipe {
  Pipe();

  Descriptor reading;
  Descriptor writing;
};

/// Replaces this process with a program, which is looked for in PATH. Returns only on failure, with errno.
int become(std::vector<std::string> command);

}  // namespace tutti::launch
