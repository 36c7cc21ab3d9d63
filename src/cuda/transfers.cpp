#include "cuda/transfers.h"

#include "cuda/spread.h"

namespace tutti::cuda {

void Transfers::add(const Call& call) {
  const plan::DeviceTuning& tuning = means_.tuning;
  const bool sends = call.signature.collective == Collective::send;
  const std::size_t bytes = call.bytes();
  const Cut cut = spread(bytes, bytes, lanes_for(bytes, tuning, tuning.peer_lanes), tuning.peer_lane_bytes);
  std::byte* buffer = sends ? const_cast<std::byte*>(call.send) : call.receive;
  // An exposed send waits for its receive. A receiver behind gates relies on a send of one round not to.
  const bool is_long =
      cut.rounds > 1 || (!team_.gated && bytes >= tuning.direct_from && bytes > tuning.slot_bytes);
  const std::shared_ptr<const Exposure> exposure =
      sends && is_long && tuning.works_in_place && means_.find ? means_.find(buffer, bytes) : nullptr;
  if (exposure) exposures_.push_back(exposure);

  Channel& channel = (sends ? sends_ : receives_)[call.peer()];
  channel.push_back({.buffer = exposure ? exposure->address_for(call.peer(), buffer) : buffer,
                     .bytes = bytes,
                     .lanes = static_cast<std::uint8_t>(cut.lanes),
                     .peer = static_cast<std::uint8_t>(call.peer()),
                     .piece = cut.piece,
                     .type = static_cast<std::uint8_t>(call.signature.type),
                     .exposed = exposure != nullptr,
                     .sends = sends,
                     .sequence = call.signature.sequence});
  longest_ = std::max(longest_, channel.size());
  fits_mailboxes_ = fits_mailboxes_ && cut.rounds == 1 && channel.size() == 1;
}

void Transfers::plan(std::vector<Launch>& launches) const {
  // A stream can wait only for one thing after another, where a kernel serves whichever peer is ready.
  // Gates are therefore used only where that order cannot hold up a peer: for a single channel, and for
  // receives once the sends have gone into mailboxes without needing their receivers.
  if (team_.gated && (fits_mailboxes_ || sends_.size() + receives_.size() == 1)) {
    plan_waves({&sends_}, emptied, sends_.size() == 1 ? peers_of(sends_) : RankSet(), launches);
    plan_waves({&receives_}, filled, peers_of(receives_), launches);
  } else {
    plan_waves({&sends_, &receives_}, {}, {}, launches);
  }
}

RankSet Transfers::peers_of(const Channels& channels) {
  RankSet peers;
  for (const auto& [peer, channel] : channels) peers.add(peer);
  return peers;
}

/// More transfers than a launch holds go in waves, each with the next few of every channel.
void Transfers::plan_waves(std::initializer_list<const Channels*> directions, Signal gate, RankSet gated_on,
                           std::vector<Launch>& launches) const {
  std::vector<const Channel*> channels;
  for (const Channels* direction : directions) {
    for (const auto& [peer, channel] : *direction) channels.push_back(&channel);
  }
  for (std::size_t begin = 0, end = 0; !channels.empty() && begin < longest_; begin = end) {
    end = end_of_wave(channels, begin);
    TransferLaunch wave{.team = team_};
    int transfers = 0;
    int lanes = 0;
    for (const Channel* channel : channels) {
      if (channel->size() <= begin) continue;
      for (std::size_t index = begin; index < std::min(end, channel->size()); ++index) {
        wave.transfers[transfers++] = (*channel)[index];
        lanes = std::max(lanes, static_cast<int>((*channel)[index].lanes));
      }
      wave.channel_starts[++wave.channels] = static_cast<std::uint8_t>(transfers);
    }
    launches.push_back({Kernel::tutti_transfer, lanes, gate, gated_on, wave, 1, exposures_});
  }
}

std::size_t Transfers::end_of_wave(std::span<const Channel* const> channels, std::size_t begin) const {
  std::size_t end = begin;
  for (std::ptrdiff_t transfers = 0; end < longest_; ++end) {
    transfers += std::count_if(channels.begin(), channels.end(),
                               [&](const Channel* channel) { return end < channel->size(); });
    if (transfers > TransferLaunch::capacity) break;
  }
  return end;
}

}  // namespace tutti::cuda
