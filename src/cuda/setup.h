#pragma once

#include <vector>

#include "bootstrap/local_socket.h"
#include "cuda/footing.h"

namespace tutti::cuda {

/// Gives each rank an area that all can reach: on its GPU if a checked write proves that this works for every
/// pair of ranks, and otherwise in the window.
class Setup {
 public:
  /// The context must be current here and in advance().
  Setup(const Footing& footing, Gpu gpu);

  Progress advance();

  /// These are valid once it is done.
  const Team& team() const { return team_; }
  const plan::DeviceTuning& tuning() const { return tuning_; }
  std::span<const Offer> offers() const { return offers_; }
  bool is_through_host() const { return through_host_; }
  /// The socket that the rank's offer names.
  bootstrap::LocalSocket take_listener() { return std::move(listener_); }

  /// Fills in all but the buffers. The areas must be on the GPUs.
  void equip(tuttiDeviceWindow_t& window);

 private:
  enum class Stage { offered, mapped, proven, ready };

  void offer();
  /// Gives the team its controls and the states of its lanes.
  void prepare_kernels();
  bool map_areas();
  std::byte* reach(const Offer& peer);
  void greet(bool checks);
  void settle(bool through_host);
  void report(const plan::DeviceSituation& situation) const;
  bool unanimous(const bootstrap::Bulletin<bool>& bulletin) const;
  std::byte* allocate_flags(std::size_t bytes, std::size_t cleared);
  void clear(std::byte* memory, std::size_t bytes) const;

  CUcontext context() const { return static_cast<CUcontext>(gpu_.context); }

  const Membership& membership_;
  const Layout& layout_;
  Gpu gpu_;
  Holdings& holdings_;
  const Module& module_;
  CUstream stream_;

  /// Only its socket and its password are filled in.
  Offer own_offer_;
  bootstrap::LocalSocket listener_;

  Stage stage_ = Stage::offered;
  bool through_host_ = false;
  /// A rank that is alone has no area, and gets these only if its kernels need them.
  std::once_flag equipped_;
  std::byte* lone_counts_ = nullptr;
  std::vector<Offer> offers_;
  Team team_{};
  plan::DeviceTuning tuning_{};
};

}  // namespace tutti::cuda
