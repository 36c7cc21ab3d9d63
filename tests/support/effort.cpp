#include "support/effort.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "support/report.h"

namespace tutti::test {
namespace {

std::uint64_t number_from(const char* variable, std::uint64_t usual) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return usual;
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(value, &end, 0);
  if (*end != '\0') give_up(text("{}={} is not a number", variable, value));
  return number;
}

Registering registering_from(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr) return Registering::nothing;
  for (int index = 0; const std::string_view word : {"", "buffers", "windows", "mixed"}) {
    if (word == value) return static_cast<Registering>(index);
    ++index;
  }
  give_up(text("{}={} is not buffers, windows or mixed", variable, value));
}

struct Effort {
  Registering registering = registering_from("TUTTI_TEST_REGISTER");
  bool full = number_from("TUTTI_TEST_FULL", 0) != 0;
  std::uint64_t seed = number_from("TUTTI_TEST_SEED", 1);
  std::uint64_t percent = number_from("TUTTI_TEST_EFFORT", 100);
  std::uint64_t patience = number_from("TUTTI_TEST_PATIENCE", 120);
  std::uint64_t hosts = number_from("TUTTI_TEST_HOSTS", 1);
  bool gpu_required = number_from("TUTTI_TEST_REQUIRE_GPU", 0) != 0;
};

// Read once, since ranks change the environment as they go.
const Effort& effort() {
  static const Effort instance;
  return instance;
}

}  // namespace

bool full_run() {
  return effort().full;
}

std::uint64_t run_seed() {
  return effort().seed;
}

int scaled(int usual, int least) {
  return std::max(least, static_cast<int>(usual * effort().percent / 100));
}

std::chrono::seconds patience() {
  return std::chrono::seconds(effort().patience);
}

int usual_hosts() {
  return static_cast<int>(effort().hosts);
}

Registering usual_registering() {
  return effort().registering;
}

bool gpu_required() {
  return effort().gpu_required;
}

}  // namespace tutti::test
