#pragma once

#include <map>

#include "cuda/launches.h"

namespace tutti::cuda {

/// The sends and receives of a group, by channel.
class Transfers {
 public:
  explicit Transfers(const Means& means) : means_(means), team_(means.team) {}

  void add(const Call& call);
  void plan(std::vector<Launch>& launches) const;

 private:
  using Channel = std::vector<Transfer>;
  using Channels = std::map<int, Channel>;

  static RankSet peers_of(const Channels& channels);
  void plan_waves(std::initializer_list<const Channels*> directions, Signal gate, RankSet gated_on,
                  std::vector<Launch>& launches) const;
  std::size_t end_of_wave(std::span<const Channel* const> channels, std::size_t begin) const;

  const Means& means_;
  const Team& team_;
  Channels sends_;
  Channels receives_;
  std::vector<std::shared_ptr<const Exposure>> exposures_;
  std::size_t longest_ = 0;
  bool fits_mailboxes_ = true;
};

}  // namespace tutti::cuda
