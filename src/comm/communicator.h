#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/call.h"
#include "base/settings.h"
#include "comm/courier.h"
#include "comm/ending.h"
#include "comm/engine.h"
#include "comm/layout.h"
#include "comm/options.h"
#include "cuda/path.h"

namespace tutti::comm {

struct Identity {
  int rank;
  int ranks;
  std::optional<cuda::Gpu> gpu;
  Options options;
};

/// One rank of a communicator. It is of no use until a Startup has finished with it. One thread at a time may
/// make calls on it; the functions that say so are for any thread. Destruction waits for its work on the GPU.
class Communicator {
 public:
  Communicator(Identity identity, Settings settings);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  // ---- For any thread ----

  int rank() const { return identity_.rank; }
  int ranks() const { return identity_.ranks; }
  const Options& options() const { return identity_.options; }
  const Settings& settings() const { return settings_; }
  /// -1 if the rank has no GPU.
  int gpu_ordinal() const { return gpu_ordinal_.load(std::memory_order_relaxed); }
  bool starting() const { return !started_.load(std::memory_order_acquire); }
  bool is_aborted() const { return aborted_.load(std::memory_order_relaxed); }
  /// This is a copy in a forked child, which must leave the parent's rank alone.
  bool inherited() const;

  /// The failure that has ended the communicator, unless it has been revoked since. It never waits.
  std::optional<Error> failure();

  /// These end all of this rank's waits, on the host and on the GPU. After the last two, it can still be
  /// split and shrunk. Only revoke() is an error the second time.
  void abort();
  void revoke();
  void stop_work();
  /// Counts those two, since each also ends a split or a shrink that is under way.
  int stops() const { return stops_.load(std::memory_order_relaxed); }

  /// Lets peers and network adapters work on a buffer in place, where they can, until the result is dropped.
  /// That never waits, and may come after the communicator's end. The result is null if nothing is gained.
  std::shared_ptr<void> register_buffer(void* data, std::size_t bytes, bool is_window);

  /// Waits for the work on the GPU.
  void drain();
  void announce_exit();

  // ---- For the thread that makes calls ----

  /// Refuses further calls.
  void finalize();

  /// Does a call that needs no other call of this thread. On CUDA memory, the path must have been set up.
  void run_alone(Call& call);

  /// Waits until every rank has registered the window that goes with this one.
  tuttiDeviceWindow_t describe_window(const std::shared_ptr<void>& registration);

  /// Throws unless the communicator can take a call.
  void check_usable() {
    if (starting() || finalized_ || health_->failed()) refuse_call();
  }
  /// The same for a split or a shrink, which a failure does not prevent.
  void check_open() const;

  /// Numbers a call that is going to be made.
  void admit(Call& call) {
    Signature& signature = call.signature;
    auto& messages = (signature.collective == Collective::send ? sends_ : receives_)[is_on_cuda(call)];
    call.number = ++(is_point_to_point(signature.collective) ? messages[call.peer()] : collectives_);
    signature.sequence = static_cast<std::uint32_t>(call.number);
    // Across nodes, the courier asks for the advice on CUDA memory, each time that the call runs.
    if (observer_ && !(network_ && is_on_cuda(call))) call.advice = observer_->advise(call);
    health_->record(call);
  }

  /// Tells a profiler of admitted calls that are made together, or whose work comes later.
  void announce(std::span<const Call> calls) {
    if (timer_ != nullptr) timer_->announce(calls);
  }

  /// Fails the communicator, unless it has failed already, because its group has failed with `cause`.
  void abandon(const Error& cause);

  /// Tells the engine how to wait for a task of this communicator.
  void supervise(Task& task, CallName call) {
    task.health = &*health_;
    task.call = call;
    task.crowded = crowded_;
  }

  /// The same for one that does `call` on host memory. The call must outlive it.
  void supervise(Task& task, const Call& call) {
    supervise(task, call.name());
    if (network_) task.mesh = &network_->host_side().mesh;
    if (!is_point_to_point(call.signature.collective)) task.signature = &call.signature;
  }

  /// Has `task` timed as the work of `call`, on host memory, which must outlive it.
  void time(Task& task, const Call& call) {
    task.observer = timer_;
    task.observed = &call;
  }

  /// The number of the last receive from `peer` into host memory that was admitted.
  std::uint64_t receives_from(int peer) const { return receives_[0][peer]; }

  /// The seconds that a call takes, by the cost model.
  double predict(const Call& call) const {
    return selector_->choose(call.signature.collective, call.bytes()).seconds;
  }

  health::Health& health() { return *health_; }
  /// Null if all ranks share a node. Only then is there a node().
  Network* network() { return network_ ? &*network_ : nullptr; }
  host::Node& node() { return *node_; }

  const std::optional<cuda::Gpu>& gpu() const { return identity_.gpu; }
  /// Whether every rank had a GPU when the communicator was made.
  bool made_with_gpus() const { return made_with_gpus_; }
  /// Null until some task has begun to set it up.
  cuda::Path* cuda_path() const { return cuda_.get(); }
  /// Makes the path, on the rank's GPU or else on that of `memory`. It still needs setting up.
  cuda::Path& open_cuda_path(const void* memory);

  /// Where the other ranks come to make a new communicator with this one. On one node, the first call opens
  /// it, and each lets in those who are waiting.
  bootstrap::Desk& attend_desk();
  /// Calls at the desk of `rank`.
  net::Dialer visit_desk(int rank, const net::Message& opening) const;
  /// This rank has gone on in a new communicator, and will make no other from this one.
  void retire();

 private:
  friend class Startup;

  /// For any thread.
  cuda::Path* find_cuda_path();
  void run_single_step(const Call& call);
  void open_observer();
  void begin_service();
  [[noreturn]] void refuse_call();
  net::Address local_desk_of(int rank) const;

  Identity identity_;
  Settings settings_;
  pid_t process_;
  /// These publish nothing.
  std::atomic<int> gpu_ordinal_;
  std::atomic<int> stops_{0};
  std::atomic<bool> aborted_{false};
  std::atomic<bool> revoked_{false};
  std::atomic<bool> finalized_{false};

  /// Guards the making of `health_` and `cuda_` against the functions that are for any thread.
  std::mutex mutex_;
  /// Publishes all that Startup has made.
  std::atomic<bool> started_{false};
  bool crowded_ = true;
  bool made_with_gpus_ = false;

  std::uint64_t collectives_ = 0;
  /// For host and for CUDA memory, whose messages can pass each other, and then by peer.
  std::array<std::vector<std::uint64_t>, 2> sends_;
  std::array<std::vector<std::uint64_t>, 2> receives_;

  net::Credentials credentials_{};
  std::shared_ptr<const bootstrap::Roster> roster_;
  std::optional<plan::Selector> selector_;
  std::unique_ptr<observe::Observer> observer_;
  /// The same, if it keeps time.
  observe::Observer* timer_ = nullptr;
  std::shared_ptr<bootstrap::Window> window_;
  std::optional<Layout> layout_;
  std::optional<health::Health> health_;
  bootstrap::Desk desk_;
  std::optional<net::Listener> local_listener_;
  std::optional<host::Node> node_;
  std::optional<Network> network_;
  std::optional<Courier> courier_;
  std::unique_ptr<cuda::Path> cuda_;
  std::optional<ExitNotice> exit_notice_;
};

}  // namespace tutti::comm
