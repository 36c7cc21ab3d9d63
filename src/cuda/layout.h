#pragma once

#include <array>

#include "base/carver.h"
#include "base/keyed_hash.h"
#include "base/settings.h"
#include "bootstrap/bulletin.h"
#include "cuda/agenda.h"
#include "cuda/berth.h"

namespace tutti::cuda {

/// What a rank tells the others about its GPU and its area.
struct Offer {
  std::array<char, 16> uuid;
  int ordinal;
  int multiprocessors;
  int cache_bytes;
  bool under_mps;
  NodeSettings settings;

  /// These two mean something only in the rank's own process, which `process` names by its lowest rank.
  int process;
  void* context;
  std::byte* area;

  bool exported;
  std::array<char, 64> export_handle;

  /// Where the rank hears of its peers' registered buffers.
  std::uint64_t socket_number;
  Token password;
};

/// The CUDA path's part of the window.
struct Layout {
  static constexpr std::size_t host_area_bytes =
      flags_bytes + plan::host_collective_staging + plan::host_peer_staging;

  Layout(Carver& carver, int ranks)
      : offers(carver, ranks),
        mapped(carver, ranks),
        proven(carver, ranks),
        ready(carver, ranks),
        agenda(carver, ranks),
        controls(carver.take<Control>(ranks, page_alignment)),
        host_areas(carver.take<std::byte>(ranks * host_area_bytes, page_alignment)),
        timetables(carver.take<Berth::Timetable>(ranks)),
        docks(carver.take<std::byte>(ranks * dock_bytes, page_alignment)) {}

  Berth berth(int place) const { return {docks + place * dock_bytes, timetables[place]}; }

  /// The steps of set-up.
  bootstrap::Bulletin<Offer> offers;
  bootstrap::Bulletin<bool> mapped;
  bootstrap::Bulletin<bool> proven;
  bootstrap::Bulletin<bool> ready;

  Agenda::Board agenda;
  Control* controls;
  /// Used, and so given memory, only where GPUs cannot reach each other.
  std::byte* host_areas;

  /// Used in place of the controls and areas by a communicator of several nodes.
  Berth::Timetable* timetables;
  std::byte* docks;
};

}  // namespace tutti::cuda
