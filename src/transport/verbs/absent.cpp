// Stands in for fabric.cpp where libibverbs' header is missing. No Fabric can be made, so only the
// constructor ever runs.

#include "base/error.h"
#include "verbs/fabric.h"

namespace tutti::verbs {
namespace {

[[noreturn]] void refuse() {
  throw Error(ErrorKind::system,
              "this build of Tutti has no RDMA: install libibverbs-dev and build it again");
}

}  // namespace

struct Fabric::State {};

Fabric::Fabric(const Options&) {
  refuse();
}

Fabric::~Fabric() = default;

int Fabric::ports() const {
  refuse();
}

std::string Fabric::name(int) const {
  refuse();
}

std::string Fabric::describe(int) const {
  refuse();
}

double Fabric::bytes_per_second(int) const {
  refuse();
}

std::unique_ptr<transport::Link> Fabric::connect(int, std::unique_ptr<transport::Link>, std::size_t) {
  refuse();
}

std::unique_ptr<Pump> Fabric::connect_pump(int, std::unique_ptr<transport::Link>) {
  refuse();
}

transport::Hold Fabric::register_memory(std::span<std::byte>) const {
  refuse();
}

transport::Hold Fabric::register_gpu_memory(std::span<std::byte>, int) const {
  refuse();
}

void Fabric::copy_and_wait(int, Registered, Registered, std::uint32_t) {
  refuse();
}

}  // namespace tutti::verbs
