#include "support/checker.h"

#include <algorithm>

#include "base/text.h"
#include "support/effort.h"
#include "support/random.h"
#include "support/report.h"

namespace tutti::test {
namespace {

/// Across hosts, floats are combined in a known order only under TUTTI_DETERMINISTIC.
Case with_known_result(Case spec, const Crew& crew) {
  const bool rounds = reduces(spec.operation) && spec.type >= DataType::float16 && spec.op != ReduceOp::max &&
                      spec.op != ReduceOp::min;
  if (!crew.spans_hosts() || !rounds || spec.values == Values::constant) return spec;
  if (crew.is_deterministic()) {
    spec.hosts = crew.hosts();
  } else {
    spec.values = Values::exact;
  }
  return spec;
}

Storage usual_storage(const Crew& crew) {
  if (crew.memory() == Memory::host) return Storage::pageable;
  return usual_registering() == Registering::windows ? Storage::library : Storage::device;
}

}  // namespace

Checker::Checker(Crew& crew, const Cases& cases, Pace pace, Storage storage) : crew_(crew) {
  std::size_t first_room = 0;
  std::size_t second_room = 0;
  for (const Case& spec : cases) {
    const std::size_t end = Call::room_for(spec, crew.size()) + (pace == Pace::all_at_once ? first_room : 0);
    first_room = std::max(first_room, end);
    if (!spec.in_place) second_room = std::max(second_room, end);
  }
  crew.note("allocating buffers");
  crew.barrier_for_gpus();
  for (const Rank& rank : crew.ranks()) {
    rank.enter();
    lanes_.push_back({Region(storage, first_room), Region(storage, second_room), {}});
  }
  crew.barrier_for_gpus();
}

Checker::Checker(Crew& crew, const Cases& cases, Pace pace)
    : Checker(crew, cases, pace, usual_storage(crew)) {}

Checker::~Checker() {
  crew_.barrier_for_gpus();
  deregister();
  lanes_.clear();
  crew_.barrier_for_gpus();
}

ncclResult_t Checker::register_with(const Communicator& comm, Registering how) {
  known_comms_.push_back(comm.get());
  for (const Rank& rank : crew_.ranks()) {
    const Lane& lane = lanes_[rank.slot];
    Random random{run_seed(), lane.first.size(), known_comms_.size(), static_cast<std::uint64_t>(rank.index)};
    for (const Region* region : {&lane.first, &lane.second}) {
      const Registering own = how == Registering::mixed ? static_cast<Registering>(random.below(3)) : how;
      const ncclResult_t result = registrations_.emplace_back(comm.of(rank), *region, own).result();
      if (result != ncclSuccess) return result;
    }
  }
  return ncclSuccess;
}

void Checker::deregister() {
  registrations_.clear();
}

void Checker::prepare(const Cases& cases) {
  for (const Rank& rank : crew_.ranks()) {
    rank.enter();
    Lane& lane = lanes_[rank.slot];
    lane.calls.clear();
    std::size_t offset = 0;
    for (const Case& spec : cases) {
      lane.calls.emplace_back(with_known_result(spec, crew_), rank.index, crew_.size(),
                              Call::Space{lane.first, lane.second, offset}, rank.stream.get());
      offset += Call::room_for(spec, crew_.size());
    }
  }
}

ncclResult_t Checker::try_issue(const Communicator& comm, std::size_t index) {
  crew_.note(describe(lanes_.front().calls.at(index).spec()));
  if (usual_registering() != Registering::nothing && &comm.library() == &Library::linked() &&
      std::ranges::count(known_comms_, comm.get()) == 0) {
    if (const ncclResult_t result = register_with(comm, usual_registering()); result != ncclSuccess)
      return result;
  }
  return comm.for_each_rank(
      [&](Rank& rank) { return call(rank, index).issue(comm.library(), comm.of(rank)); });
}

void Checker::issue(const Communicator& comm, std::size_t index) {
  comm.library().require(try_issue(comm, index), "make a call");
}

void Checker::issue(const Communicator& comm) {
  for (std::size_t index = 0; index < lanes_.front().calls.size(); ++index) issue(comm, index);
}

void Checker::issue_in_one_group(const Communicator& comm) {
  const Library& library = comm.library();
  library.require(library.ncclGroupStart(), "start a group");
  issue(comm);
  library.require(library.ncclGroupEnd(), "end a group");
}

void Checker::verify() const {
  for (const Rank& rank : crew_.ranks()) {
    rank.enter();
    for (const Call& each : lanes_[rank.slot].calls) {
      if (const std::string fault = each.find_fault(); !fault.empty()) {
        report_failure(text("rank {} of {}: {}: {} (TUTTI_TEST_SEED={})", rank.index, crew_.size(),
                            describe(each.spec()), fault, run_seed()));
      }
    }
  }
}

void Checker::check(const Communicator& comm, const Cases& cases) {
  prepare(cases);
  issue(comm);
  verify();
}

void check_each(Crew& crew, const Communicator& comm, const Cases& cases) {
  Checker checker(crew, cases, Checker::Pace::one_at_a_time);
  for (const Case& spec : cases) checker.check(comm, {spec});
}

void check_in_one_group(Crew& crew, const Communicator& comm, const Cases& cases) {
  Checker checker(crew, cases);
  checker.prepare(cases);
  checker.issue_in_one_group(comm);
  checker.verify();
}

}  // namespace tutti::test
