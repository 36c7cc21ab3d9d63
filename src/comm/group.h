#pragma once

#include <list>
#include <vector>

#include "bootstrap/unique_id.h"
#include "comm/fusing.h"
#include "comm/regrouping.h"

namespace tutti::comm {

/// Calls, or the making of communicators, that one thread wants done together. They may belong to any number
/// of communicators, and to several ranks of one. The communicators must outlive the group.
class Group {
 public:
  void add(Communicator& communicator, std::vector<bootstrap::UniqueId> ids);
  Regrouping& add(Communicator& parent, Wish wish, Options options);
  void add(Communicator& communicator, const Call& call);

  bool makes_communicators() const { return !startups_.empty() || !regroupings_.empty(); }

  /// The first step of run(), which numbers the calls and waits for nothing.
  void begin() { begin_next_phase(); }

  /// True when the calls on host memory are done, and those on CUDA memory are on their streams. False if
  /// nothing has moved for `patience`; any thread may then go on. If a call is wrong in itself, none is made.
  bool run(Duration patience);

  /// The seconds that run() would take, by the cost model.
  double predict() const;

  /// For when the group has ended with `error`. If calls were begun or a communicator has failed, it fails
  /// them all, since their peers would wait for calls that were never made or finished.
  void give_up(const Error& error);

 private:
  /// One communicator's calls, in order.
  struct Batch {
    Communicator* communicator;
    std::vector<Call> calls;
    std::unique_ptr<host::Fusion> fusion;
    std::vector<CallTask<host::FusedOperation>> fused_tasks;

    /// The first call on CUDA memory, or null.
    const Call* first_on_cuda() const;
  };

  /// Each has one run of the engine.
  enum class Phase { open, making, setting_up, calling };

  /// False after the last.
  bool begin_next_phase();
  void begin_making();
  void admit_calls();
  void begin_set_up();
  void begin_calls();
  void queue_host_calls(Batch& batch);
  void launch_side_by_side();
  bool batches_share_a_stream() const;

  std::list<Startup> startups_;
  std::list<Regrouping> regroupings_;
  std::vector<Batch> batches_;

  Phase phase_ = Phase::open;
  std::list<CudaSetupTask> setup_tasks_;
  std::list<CudaTask> cuda_tasks_;
  std::list<HostTask> host_tasks_;
  std::list<NetworkTask> network_tasks_;
  std::vector<Task*> heads_;
  std::optional<Engine> engine_;
};

}  // namespace tutti::comm
