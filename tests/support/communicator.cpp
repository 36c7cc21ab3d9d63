#include "support/communicator.h"

#include <utility>

namespace tutti::test {

ncclUniqueId shared_id(Crew& crew, const Library& library) {
  ncclUniqueId id{};
  if (crew.rank() == 0) library.require(library.ncclGetUniqueId(&id), "make an id");
  return crew.share(id);
}

Communicator::Communicator(Crew& crew, const Library& library)
    : crew_(crew), library_(library), handles_(crew.ranks().size()) {
  crew.note("making a communicator");
  const ncclUniqueId id = shared_id(crew, library);
  const auto join = [&](Rank& rank) {
    rank.enter();
    return library.ncclCommInitRank(&handles_[rank.slot], crew.size(), id, rank.index);
  };
  library.require(for_each_rank(join), "make a communicator");
  crew.note("made a communicator");
}

Communicator::Communicator(Crew& crew, std::vector<ncclComm_t> handles)
    : crew_(crew), library_(Library::linked()), handles_(std::move(handles)) {}

Communicator::~Communicator() {
  crew_.barrier_for_gpus();
  destroy();
  crew_.barrier_for_gpus();
}

ncclResult_t Communicator::for_each_rank(const std::function<ncclResult_t(Rank&)>& calls) const {
  if (crew_.ranks().size() == 1) return calls(crew_.ranks().front());
  ncclResult_t result = library_.ncclGroupStart();
  for (Rank& rank : crew_.ranks()) {
    if (result == ncclSuccess) result = calls(rank);
  }
  const ncclResult_t at_end = library_.ncclGroupEnd();
  return result == ncclSuccess ? at_end : result;
}

void Communicator::destroy() {
  for (ncclComm_t handle : std::exchange(handles_, {})) {
    crew_.note("destroying a communicator");
    library_.require(library_.ncclCommDestroy(handle), "destroy a communicator");
  }
}

void Communicator::abort() {
  for (ncclComm_t handle : std::exchange(handles_, {})) {
    crew_.note("aborting a communicator");
    library_.require(library_.ncclCommAbort(handle), "abort a communicator");
  }
}

Communicator configured_communicator(Crew& crew, ncclConfig_t config) {
  ncclComm_t handle = nullptr;
  Library::linked().require(
      ncclCommInitRankConfig(&handle, crew.size(), shared_id(crew), crew.rank(), &config),
      "make a configured communicator");
  return Communicator(crew, {handle});
}

}  // namespace tutti::test
