#include "support/census.h"

#include <cstring>

#include "support/fixture.h"

namespace tutti::test {

Census::Census(Crew& crew) : crew_(crew) {
  crew.barrier_for_gpus();
  for (const Rank& rank : crew.ranks()) {
    rank.enter();
    regions_.emplace_back(crew.plain_storage(), (1 + crew.size()) * sizeof(int));
  }
  crew.barrier_for_gpus();
}

Census::~Census() {
  crew_.barrier_for_gpus();
  regions_.clear();
  crew_.barrier_for_gpus();
}

std::vector<std::vector<int>> Census::take(const Communicator& comm) {
  crew_.note("taking a census");
  TUTTI_OK(comm.for_each_rank([&](Rank& rank) {
    if (comm.of(rank) == nullptr) return ncclSuccess;
    const Region& region = regions_[rank.slot];
    rank.enter();
    std::memcpy(region.image(), &rank.index, sizeof(int));
    region.upload(0, sizeof(int), rank.stream.get());
    return ncclAllGather(region.data(), region.data() + sizeof(int), 1, ncclInt32, comm.of(rank),
                         rank.stream.get());
  }));

  std::vector<std::vector<int>> found(regions_.size());
  for (const Rank& rank : crew_.ranks()) {
    if (comm.of(rank) == nullptr) continue;
    int size = 0;
    int place = -1;
    TUTTI_OK(ncclCommCount(comm.of(rank), &size));
    TUTTI_OK(ncclCommUserRank(comm.of(rank), &place));
    const Region& region = regions_[rank.slot];
    rank.enter();
    region.download(sizeof(int), size * sizeof(int), rank.stream.get());
    region.await(rank.stream.get());
    std::vector<int>& members = found[rank.slot];
    members.resize(size);
    std::memcpy(members.data(), region.image() + sizeof(int), size * sizeof(int));
    EXPECT_EQ(members.at(place), rank.index);
  }
  return found;
}

}  // namespace tutti::test
