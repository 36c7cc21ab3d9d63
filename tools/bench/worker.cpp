#include "bench/worker.h"

#include <algorithm>
#include <deque>
#include <thread>

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "bench/parameters.h"
#include "bench/sweep.h"
#include "launch/meeting.h"
#include "result/usage_error.h"

namespace tutti::bench {
namespace {

class Worker {
 public:
  Worker(const Setup& setup, const launch::Seat& seat, std::optional<launch::Job> job, const Channel& channel)
      : setup_(setup),
        seat_(seat),
        channel_(channel),
        ranks_(setup.ranks_per_process()),
        job_(std::move(job)) {
    for (int index = 0; index < setup.ranks_per_process(); ++index) {
      ranks_[index].number = seat.rank * setup.ranks_per_process() + index;
    }
  }

  void run() {
    or_exit(0, [&] {
      start();
      for (int thread = 1; thread < setup_.threads; ++thread) {
        threads_.emplace_back([this, thread] { or_exit(thread, [&] { run_thread(thread); }); });
      }
      run_thread(0);
      for (std::thread& thread : threads_) thread.join();
      finish();
    });
  }

 private:
  /// Whatever could block in its destructor is a member, and so is not unwound on the way here.
  template <typename Work>
  void or_exit(int thread, Work work) {
    Failed failure{ranks_of(thread)[0].number};
    try {
      return work();
    } catch (const std::exception& error) {
      const auto* typed = dynamic_cast<const Error*>(&error);
      if (typed != nullptr && typed->kind() == ErrorKind::remote) failure.cause = Cause::another_rank;
      if (dynamic_cast<const UsageError*>(&error) != nullptr) failure.cause = Cause::usage;
      failure.message = decltype(failure.message)(error.what());
    }
    channel_.send(failure);
    _exit(1);
  }

  std::span<Rank> ranks_of(int thread) {
    return std::span(ranks_).subspan(thread * setup_.ranks_per_thread, setup_.ranks_per_thread);
  }

  bool reports() const { return seat_.rank == setup_.seats[0].rank; }

  int gpu_of(const Rank& rank) const {
    const int first = seat_.local_rank.value_or(on_host_.index) * setup_.ranks_per_process();
    return (first + rank.number - ranks_[0].number) % setup_.gpus;
  }

  /// Binds to the cores of `count` threads from `first`, and returns them; none if cores are too few.
  launch::Cpus bind(int first, int count) const {
    const int share = static_cast<int>(setup_.machine.cores.size()) / (on_cores_.count * setup_.threads);
    if (share == 0) return {};
    // With a GPU, the driver's and the library's threads need cores too.
    const int each = setup_.memory == Memory::host ? 1 : share;
    auto cpus =
        launch::cpus_of(setup_.machine, (on_cores_.index * setup_.threads + first) * each, count * each);
    if (!launch::bind_this_thread(cpus)) cpus.clear();
    return cpus;
  }

  void start() {
    if (!job_) job_ = launch::Meeting(seat_, setup_.join_limit()).make_job();
    launch::Job& job = *job_;
    check_agreement(setup_, seat_.rank, job);
    find_neighbours(job);
    bind(0, setup_.threads);
    team_.emplace(job, setup_.threads);
    if (setup_.memory == Memory::host) {
      open_host_memory();
    } else {
      open_gpus(job);
    }

    // The library listens in the process that makes the id, so it must be this one and not the supervisor.
    const Library& library = setup_.library;
    if (seat_.rank == 0) library.check(library.ncclGetUniqueId(&id_), "ncclGetUniqueId");
    id_ = net::Reader(job.broadcast_privately(net::Writer().put(id_).message())).get<ncclUniqueId>();
    if (!setup_.options.parallel_init) connect(ranks_);
  }

  /// A launcher may have given some processes cores of their own, so only those with the same ones share
  /// them.
  void find_neighbours(launch::Job& job) {
    const launch::Machine& machine = setup_.machine;
    const launch::Cpus cpus = launch::cpus_of(machine, 0, static_cast<int>(machine.cores.size()));
    const auto positions = job.positions_of({text("{} host {}", machine.boot_id, machine.host),
                                             text("{} cpus {}", machine.boot_id, launch::to_list(cpus))});
    on_host_ = positions[0];
    on_cores_ = positions[1];
  }

  void open_host_memory() {
    for (Rank& rank : ranks_) rank.device = open_host();
    check_fits(setup_, on_host_.count * setup_.ranks_per_process(), seat_.rank == 0,
               setup_.machine.available_bytes, "memory");
  }

  void open_gpus(launch::Job& job) {
    std::vector<std::string> names;
    for (Rank& rank : ranks_) {
      auto gpu = open_gpu(setup_.library.vendor, gpu_of(rank));
      rank.gpu = gpu.get();
      rank.device = std::move(gpu);
      names.push_back(text("{} {}", setup_.machine.boot_id, rank.gpu->bus_id()));
    }
    // No buffer exists yet: no rank has a communicator before all have been here.
    const auto sharers = job.positions_of(names);
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
      const Rank& rank = ranks_[index];
      check_fits(setup_, sharers[index].count, rank.number == 0, rank.gpu->free_bytes(),
                 text("GPU {}'s memory", gpu_of(rank)));
    }
  }

  void connect(std::span<Rank> ranks) const {
    const Library& library = setup_.library;
    library.check(library.ncclGroupStart(), "ncclGroupStart");
    for (Rank& rank : ranks) {
      rank.device->select();
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      config.CTAPolicy = setup_.options.block_policy;
      library.check(
          config.CTAPolicy < 0
              ? library.ncclCommInitRank(&rank.comm, setup_.ranks(), id_, rank.number)
              : library.ncclCommInitRankConfig(&rank.comm, setup_.ranks(), id_, rank.number, &config),
          "ncclCommInitRank");
    }
    library.check(library.ncclGroupEnd(), "ncclCommInitRank");
  }

  /// NCCL makes windows only of its own memory. That lasts as long as the process.
  std::byte* allocate_buffer(const Rank& rank) const {
    if (setup_.options.registration == Registration::none || rank.gpu == nullptr)
      return rank.device->allocate(setup_.buffer_bytes());
    void* memory = nullptr;
    rank.device->select();
    setup_.library.check(setup_.library.ncclMemAlloc(&memory, setup_.buffer_bytes()), "ncclMemAlloc");
    return static_cast<std::byte*>(memory);
  }

  void register_buffers(std::span<Rank> ranks) const {
    const Library& library = setup_.library;
    const std::size_t bytes = setup_.buffer_bytes();
    // A library may fill the handles in at the end of the group.
    std::deque<void*> buffers;
    std::deque<ncclWindow_t> windows;
    library.check(library.ncclGroupStart(), "ncclGroupStart");
    for (const Rank& rank : ranks) {
      for (std::byte* buffer : {rank.send, rank.receive}) {
        if (setup_.options.registration == Registration::buffers) {
          library.check(library.ncclCommRegister(rank.comm, buffer, bytes, &buffers.emplace_back()),
                        "ncclCommRegister");
        } else {
          library.check(library.ncclCommWindowRegister(rank.comm, buffer, bytes, &windows.emplace_back(),
                                                       NCCL_WIN_COLL_SYMMETRIC),
                        "ncclCommWindowRegister");
        }
      }
    }
    library.check(library.ncclGroupEnd(), "ncclGroupEnd");
  }

  void allocate(Rank& rank) const {
    Device& device = *rank.device;
    rank.send = allocate_buffer(rank);
    rank.receive = allocate_buffer(rank);
    rank.barrier_word = device.allocate(sizeof(std::int32_t));
    fill(rank, rank.barrier_word, sizeof(std::int32_t), DataType::int32,
         {DataType::int32, std::nullopt, 1, 0});
    if (rank.number != 0 || !setup_.options.copy_floor) return;
    rank.floor_source = device.allocate(setup_.floor_bytes());
    rank.floor_destination = device.allocate(setup_.floor_bytes());
  }

  Joined describe(const Rank& rank, const launch::Cpus& cpus) const {
    Joined joined{rank.number, getpid()};
    joined.host = FixedText<256>(setup_.machine.host);
    joined.device_name = FixedText<128>(rank.gpu != nullptr ? rank.gpu->name() : setup_.machine.processor);
    joined.cpus = FixedText<128>(launch::to_list(cpus));
    if (rank.gpu != nullptr) {
      joined.gpu = gpu_of(rank);
      joined.bus_id = FixedText<32>(rank.gpu->bus_id());
    }
    return joined;
  }

  void run_thread(int thread) {
    const launch::Cpus cpus = bind(thread, 1);
    if (setup_.options.parallel_init) connect(ranks_of(thread));
    team_->meet(thread);

    const bool is_reporter = reports() && thread == 0;
    for (Rank& rank : ranks_of(thread)) {
      allocate(rank);
      for (const Joined& joined : team_->gather(thread, describe(rank, cpus))) {
        if (is_reporter) channel_.send(joined);
      }
    }
    if (setup_.options.registration != Registration::none) {
      register_buffers(ranks_of(thread));
      team_->meet(thread);
    }
    Sweep(setup_, *team_, thread, ranks_of(thread), is_reporter ? &channel_ : nullptr).run();
    team_->meet(thread);
  }

  void finish() {
    for (const Rank& rank : ranks_) {
      rank.device->select();
      setup_.library.check(setup_.library.ncclCommDestroy(rank.comm), "ncclCommDestroy");
    }
    channel_.send(Finished{ranks_[0].number});
  }

  const Setup& setup_;
  const launch::Seat& seat_;
  const Channel& channel_;
  std::vector<Rank> ranks_;
  std::optional<launch::Job> job_;
  launch::Position on_host_;
  launch::Position on_cores_;
  std::optional<Team> team_;
  ncclUniqueId id_{};
  std::vector<std::thread> threads_;
};

}  // namespace

void run_worker(const Setup& setup, const launch::Seat& seat, std::optional<launch::Job> job,
                const Channel& channel) {
  Worker(setup, seat, std::move(job), channel).run();
}

}  // namespace tutti::bench
