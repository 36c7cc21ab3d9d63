#include "comm/communicator.h"

#include <bit>

#include <unistd.h>

#include "base/text.h"
#include "base/uncancellable.h"
#include "bootstrap/relay.h"
#include "comm/tasks.h"

namespace tutti::comm {

using health::Fate;

Communicator::Communicator(Identity identity, Settings settings)
    : identity_(std::move(identity)),
      settings_(std::move(settings)),
      process_(getpid()),
      gpu_ordinal_(identity_.gpu ? identity_.gpu->ordinal : -1) {
  net::withhold_sockets_from_children();
  Options& options = identity_.options;
  if (settings_.blocking == 0 || settings_.blocking == 1) options.blocking = settings_.blocking == 1;
  if (options.timeout) settings_.timeout = *options.timeout;
  if (settings_.network.empty()) settings_.network = options.network;
  if (settings_.least_blocks <= 0) settings_.least_blocks = options.least_blocks;
  if (settings_.most_blocks <= 0) settings_.most_blocks = options.most_blocks;
  if (settings_.block_policy < 0) settings_.block_policy = options.block_policy;
  // It stands for the service level on InfiniBand, which has 16.
  Settings::Rdma& rdma = settings_.rdma;
  if (rdma.traffic_class < 0) rdma.traffic_class = options.traffic_class;
  if (rdma.service_level < 0 && options.traffic_class < 16) rdma.service_level = options.traffic_class;
}

// Freeing waits for the whole GPU, where a peer's kernel may be waiting to hear that this rank has left.
Communicator::~Communicator() {
  if (!health_) return;
  if (!health_->failed()) drain();
  courier_.reset();
  exit_notice_.reset();
  health_->depart(Fate::left);
  network_.reset();
  drain();
}

void Communicator::open_observer() {
  const plan::Census census(roster_->map());
  // Its low half is the id that messages give.
  const std::uint64_t id = keyed_hash(credentials_.name, {})[0];
  observer_ = observe::Observer::open(
      settings_, {id, options().name, rank(), ranks(), census.nodes, census.lanes, census.largest_node},
      *selector_, layout_->introductions[0].tuning.two_shot_from);
  if (observer_ && observer_->keeps_time()) timer_ = observer_.get();
}

void Communicator::begin_service() {
  exit_notice_.emplace(*this);
  started_.store(true, std::memory_order_release);
}

bool Communicator::inherited() const {
  return getpid() != process_;
}

std::optional<Error> Communicator::failure() {
  if (starting() || inherited()) return std::nullopt;
  health_->look_around();
  if (!health_->failed() || (health_->own_fate() != Fate::active && !is_aborted())) return std::nullopt;
  return health_->failure_with_subject();
}

void Communicator::abort() {
  if (inherited()) return;
  const std::lock_guard lock(mutex_);
  aborted_ = true;
  if (health_) health_->depart(Fate::aborted);
}

void Communicator::revoke() {
  if (starting()) refuse_call();
  if (finalized_) throw Error(ErrorKind::invalid_argument, "comm has been finalized");
  if (revoked_.exchange(true)) throw Error(ErrorKind::invalid_argument, "comm is already revoked");
  stop_work();
}

void Communicator::stop_work() {
  ++stops_;
  if (!inherited()) health_->depart(Fate::revoked);
}

cuda::Path* Communicator::find_cuda_path() {
  const std::lock_guard lock(mutex_);
  return inherited() ? nullptr : cuda_.get();
}

std::shared_ptr<void> Communicator::register_buffer(void* data, std::size_t bytes, bool is_window) {
  if (starting() || inherited()) return nullptr;
  if (!network_) {
    cuda::Path* path = find_cuda_path();
    return path != nullptr ? path->expose(data, bytes, is_window) : nullptr;
  }
  if (bytes == 0 || data == nullptr) return nullptr;
  return network_->register_buffer({static_cast<std::byte*>(data), bytes});
}

tuttiDeviceWindow_t Communicator::describe_window(const std::shared_ptr<void>& registration) {
  check_usable();
  if (!cuda_) throw Error(ErrorKind::invalid_usage, "comm has no GPU");
  WindowTask task(*this, registration);
  Engine::drive(task);
  return task.result();
}

void Communicator::drain() {
  if (cuda::Path* path = find_cuda_path()) path->drain();
}

void Communicator::announce_exit() {
  health_->announce_exit();
  if (network_) network_->switchboard().bid_farewell(Fate::exited);
  if (timer_ == nullptr) return;
  if (cuda_) cuda_->report_times();
  timer_->flush();
}

void Communicator::finalize() {
  if (starting()) refuse_call();
  if (revoked_) throw Error(ErrorKind::invalid_argument, "comm has been revoked; destroy it instead");
  if (finalized_.exchange(true)) throw Error(ErrorKind::invalid_argument, "comm is already finalized");
}

void Communicator::run_alone(Call& call) {
  check_usable();
  admit(call);
  if (!is_on_cuda(call) && !network_) {
    if (timer_ == nullptr && host::SingleStep::takes(*node_, call)) return run_single_step(call);
    HostTask task(*this, call, *node_);
    return Engine::drive(task);
  }
  const Uncancellable uncancellable;
  if (!is_on_cuda(call)) {
    NetworkTask task(*this, call, network_->host_side().executor);
    return Engine::drive(task);
  }
  try {
    announce({&call, 1});
    CudaTask task(*this, {&call, 1}, call, /*own_stream=*/false);
    Engine::drive(task);
  } catch (const Error& error) {
    // The call has its number, so the other ranks can no longer be kept in step.
    health_->condemn(error, call.name());
    throw;
  }
}

/// The post goes out before there is a task, and a call that need not wait never gets one.
void Communicator::run_single_step(const Call& call) {
  host::SingleStep step(*node_, call);
  try {
    const Progress progress = step.advance();
    health_->doorbell().ring();
    if (progress.done) return;
  } catch (const health::Symptom&) {  // NOLINT(bugprone-empty-catch)
    // The engine will meet it again, and knows what to do.
  }
  BegunTask task(*this, call, step);
  Engine::drive(task);
}

void Communicator::check_open() const {
  if (starting()) {
    throw Error(ErrorKind::invalid_usage,
                "comm has not started: its group is still open, or its start-up has failed");
  }
  if (finalized_) throw Error(ErrorKind::invalid_usage, "comm has been finalized");
  if (inherited())
    throw Error(ErrorKind::invalid_usage, "comm belongs to the process that this one was forked from");
}

void Communicator::refuse_call() {
  const Uncancellable uncancellable;
  check_open();
  throw health_->failure_with_subject();
}

void Communicator::abandon(const Error& cause) {
  if (starting()) return;
  health_->condemn(
      Error(ErrorKind::remote, text("{}, so {} gave up its group", cause.what(), health_->describe_self())));
}

cuda::Path& Communicator::open_cuda_path(const void* memory) {
  const cuda::Gpu gpu = identity_.gpu ? *identity_.gpu : cuda::gpu_for(memory);
  const int place = roster_->map().local_rank_of(rank());
  const cuda::Membership membership{window_, layout_->cuda, *health_,  rank(),
                                    ranks(), place,         settings_, network_ ? nullptr : timer_};
  auto path = network_ ? cuda::make_ferry_path(membership, gpu) : cuda::make_path(membership, gpu);
  if (network_) {
    courier_.emplace(layout_->cuda.berth(place), network_->open_cuda_side(gpu), *health_, observer_.get());
    if (network_->has_gpu_direct()) courier_->choose_routes();
  }
  identity_.gpu = gpu;
  gpu_ordinal_.store(gpu.ordinal, std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  cuda_ = std::move(path);
  return *cuda_;
}

net::Address Communicator::local_desk_of(int rank) const {
  const Token name = keyed_hash(credentials_.secret, net::Writer().put_text("desk").put(rank).message());
  return {.family = net::Address::Family::local, .bytes = std::bit_cast<decltype(net::Address::bytes)>(name)};
}

bootstrap::Desk& Communicator::attend_desk() {
  if (network_) return desk_;
  if (!local_listener_) {
    net::Listener listener([secret = credentials_.secret](const Token&) { return secret; });
    listener.listen(local_desk_of(rank()));
    local_listener_.emplace(std::move(listener));
  }
  for (net::Visit& visit : local_listener_->admit()) desk_.take_in(std::move(visit));
  return desk_;
}

net::Dialer Communicator::visit_desk(int rank, const net::Message& opening) const {
  if (network_)
    return {bootstrap::routes_between(*roster_, this->rank(), rank), credentials_, opening,
            settings_.sockets};
  return {{{local_desk_of(rank)}}, credentials_, opening, {.pause_milliseconds = 1}, /*patient=*/true};
}

void Communicator::retire() {
  health_->depart(Fate::left);
  desk_.close();
  local_listener_.reset();
}

}  // namespace tutti::comm
