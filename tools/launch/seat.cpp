#include "launch/seat.h"

#include <array>
#include <charconv>
#include <cstdlib>

#include "base/random.h"
#include "base/text.h"
#include "launch/node_list.h"
#include "net/address.h"
#include "result/usage_error.h"

namespace tutti::launch {
namespace {

constexpr const char* local_job_variable = "TUTTI_RUN_JOB";
constexpr int most_processes = 1 << 20;

/// Empty if it is not set.
std::string word_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

std::optional<std::int64_t> number_in(const char* variable, std::int64_t least, std::int64_t most) {
  const std::string word = word_in(variable);
  if (word.empty()) return std::nullopt;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error == std::errc() && *end == '\0' && number >= least && number <= most) return number;
  throw UsageError(text("{}={:.80} is not a number from {} to {}", variable, word, least, most));
}

[[noreturn]] void throw_no_route(const std::string& reason) {
  throw UsageError(text("{}, so the processes cannot find each other; give --master HOST:PORT", reason));
}

/// The ports from 20000 to 28999 are below those of torchrun, of Kubernetes and of outgoing connections.
std::int64_t port_for(std::int64_t number) {
  return 20000 + number % 9000;
}

void route_by_master_variables(Seat& seat) {
  const std::string host = word_in("MASTER_ADDR");
  const auto port = number_in("MASTER_PORT", 1, 65535);
  if (host.empty() || !port) {
    throw_no_route(text("WORLD_SIZE={} is set without MASTER_ADDR and MASTER_PORT", seat.size));
  }
  const bool is_taken = word_in("TORCHELASTIC_USE_AGENT_STORE") == "True";
  seat.route = Route::address;
  // port_for() maps no port to itself, since 20000 is no multiple of 9000.
  seat.address = net::join_address(host, is_taken ? port_for(*port) : *port);
  seat.job_name = std::to_string(*port);
}

void route_by_pmix(Seat& seat) {
  if (word_in("PMIX_NAMESPACE").empty())
    throw_no_route("the launcher sets neither PMIX_NAMESPACE nor PMI_FD");
  seat.route = Route::pmix;
}

void route_by_pmi(Seat& seat) {
  const auto socket = number_in("PMI_FD", 0, most_processes);
  if (!socket) return route_by_pmix(seat);
  seat.route = Route::pmi;
  seat.pmi_socket = static_cast<int>(*socket);
}

void route_by_step(Seat& seat) {
  constexpr std::int64_t most = 0xffffffff;
  const auto job = number_in("SLURM_JOB_ID", 0, most);
  const auto step = number_in("SLURM_STEP_ID", 0, most);
  const std::string nodes = word_in("SLURM_STEP_NODELIST");
  if (!job || !step || nodes.empty()) {
    throw_no_route("one of SLURM_JOB_ID, SLURM_STEP_ID and SLURM_STEP_NODELIST is not set");
  }
  seat.route = word_in("PMIX_NAMESPACE").empty() ? Route::address : Route::pmix;
  // The factor shares no divisor with the number of ports, and leaves room for the steps of a job.
  seat.address = net::join_address(first_node(nodes), port_for(*job * 101 + *step));
  seat.job_name = text("{}.{}", *job, *step);
}

void route_locally(Seat& seat) {
  seat.address = word_in(local_job_variable);
}

/// The variables of one launcher.
struct Family {
  const char* size;
  const char* rank;
  const char* local_rank;
  void (*route)(Seat&);
};

constexpr Family tutti_run{"WORLD_SIZE", "RANK", "LOCAL_RANK", route_locally};
constexpr Family torch{"WORLD_SIZE", "RANK", "LOCAL_RANK", route_by_master_variables};
constexpr Family open_mpi{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                          route_by_pmix};
constexpr Family hydra{"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID", route_by_pmi};
// SLURM_NTASKS would not do: a batch script has it too, and is one process.
constexpr Family slurm{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", route_by_step};

/// Launchers nest, and the innermost is right.
const Family* find_family() {
  if (!word_in(local_job_variable).empty()) return &tutti_run;
  // Containers often come with WORLD_SIZE=1, which must not hide an mpirun inside them.
  const std::string world = word_in(torch.size);
  if (!world.empty() && (world != "1" || !word_in("TORCHELASTIC_RUN_ID").empty())) return &torch;
  for (const Family* family : {&open_mpi, &hydra}) {
    if (!word_in(family->size).empty()) return family;
  }
  if (!word_in("PMI_PORT").empty()) {
    throw UsageError("this mpirun offers PMI only at a port (PMI_PORT); start it without -pmi-port");
  }
  for (const Family* family : {&slurm, &torch}) {
    if (!word_in(family->size).empty()) return family;
  }
  return nullptr;
}

}  // namespace

std::vector<Seat> make_local_seats(int size) {
  const auto random = random_value<std::array<std::uint64_t, 2>>();
  const std::string address = text("tutti-job-{:016x}{:016x}", random[0], random[1]);
  std::vector<Seat> seats(size);
  for (int rank = 0; rank < size; ++rank) seats[rank] = {rank, size, rank, Route::local, address};
  return seats;
}

void export_seat(const Seat& seat) {
  for (const char* name : {"RANK", "LOCAL_RANK"}) setenv(name, std::to_string(seat.rank).c_str(), 1);
  for (const char* name : {"WORLD_SIZE", "LOCAL_WORLD_SIZE"})
    setenv(name, std::to_string(seat.size).c_str(), 1);
  setenv(local_job_variable, seat.address.c_str(), 1);
}

std::optional<Seat> inherited_seat(const std::optional<std::string>& master) {
  const Family* family = find_family();
  if (family == nullptr) {
    if (master) throw UsageError("--master needs RANK and WORLD_SIZE in the environment, or a launcher");
    return std::nullopt;
  }
  Seat seat;
  seat.size = static_cast<int>(number_in(family->size, 1, most_processes).value_or(1));
  if (seat.size == 1) {
    // That may be a shell, as with `srun --pty`, in which the user starts ranks of their own.
    if (family != &tutti_run && !master) return std::nullopt;
    return make_local_seats(1)[0];
  }
  const auto rank = number_in(family->rank, 0, seat.size - 1);
  if (!rank) throw UsageError(text("{}={} is set without {}", family->size, seat.size, family->rank));
  seat.rank = static_cast<int>(*rank);
  seat.local_rank = number_in(family->local_rank, 0, seat.size - 1);
  seat.shares_output = family != &torch;
  if (master) {
    seat.route = Route::address;
    seat.address = *master;
  } else {
    family->route(seat);
  }
  return seat;
}

}  // namespace tutti::launch
