#include "cuda/setup.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/log.h"
#include "base/random.h"
#include "cuda/notice.h"
#include "cuda/situation.h"

namespace tutti::cuda {
namespace {

/// An area on a GPU ends with the counts of the program's own kernels. Exporting shares whole pages of 2 MiB,
/// and the rest of one could be the caller's.
constexpr std::size_t counts_offset =
    flags_bytes + plan::device_collective_staging + plan::device_peer_staging;
constexpr std::size_t area_bytes = round_up(counts_offset + sizeof(tuttiDeviceCounts_t), 2 * MiB);
static_assert(TUTTI_DEVICE_MAX_RANKS == max_node_ranks);

int attribute_of(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, attribute, device), "query the GPU");
  return value;
}

}  // namespace

Setup::Setup(const Footing& footing, Gpu gpu)
    : membership_(footing.membership),
      layout_(membership_.layout),
      gpu_(gpu),
      holdings_(*footing.holdings),
      module_(footing.module),
      stream_(footing.order.own_stream()),
      own_offer_{.socket_number = random_value<std::uint64_t>(), .password = random_value<Token>()},
      listener_(bootstrap::LocalSocket::listen(socket_name_of(own_offer_))) {
  team_.rank = membership_.rank;
  team_.ranks = membership_.ranks;
  if (team_.ranks == 1) {
    offers_ = {own_offer_};
    return;
  }

  prepare_kernels();
  constexpr std::size_t lap_bytes = Lap::capacity * sizeof(Lap);
  if (membership_.timekeeper != nullptr)
    team_.laps = reinterpret_cast<Lap*>(allocate_flags(lap_bytes, lap_bytes));
  offer();
}

void Setup::prepare_kernels() {
  constexpr std::size_t state_bytes = plan::max_lanes * sizeof(LaneState);
  team_.lane_states = reinterpret_cast<LaneState*>(allocate_flags(state_bytes, state_bytes));
  const std::span controls(reinterpret_cast<std::byte*>(layout_.controls), layout_.host_areas);
  team_.controls = reinterpret_cast<Control*>(holdings_.pin(context(), controls));
}

Progress Setup::advance() {
  if (team_.ranks == 1) return {.done = true};
  const RankSet missing = stage_ == Stage::offered  ? layout_.offers.missing()
                          : stage_ == Stage::mapped ? layout_.mapped.missing()
                          : stage_ == Stage::proven ? layout_.proven.missing()
                                                    : layout_.ready.missing();
  if (!missing.empty()) return {.awaited = missing};

  switch (stage_) {
    case Stage::offered: {
      const bool mapped = map_areas();
      if (mapped) greet(/*checks=*/false);
      layout_.mapped.post(team_.rank, mapped);
      stage_ = Stage::mapped;
      break;
    }
    case Stage::mapped: {
      const bool mapped = unanimous(layout_.mapped);
      if (mapped) greet(/*checks=*/true);
      layout_.proven.post(team_.rank, mapped && layout_.controls[team_.rank].greeting_failed == 0);
      stage_ = Stage::proven;
      break;
    }
    case Stage::proven:
      settle(/*through_host=*/!unanimous(layout_.proven));
      layout_.ready.post(team_.rank, true);
      stage_ = Stage::ready;
      break;
    case Stage::ready:
      return {.done = true};
  }
  return {.moved = true};
}

/// Device memory whose first `cleared` bytes are zero.
std::byte* Setup::allocate_flags(std::size_t bytes, std::size_t cleared) {
  std::byte* memory = holdings_.allocate(context(), bytes);
  clear(memory, cleared);
  return memory;
}

void Setup::clear(std::byte* memory, std::size_t bytes) const {
  check(driver().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(memory), 0, bytes, stream_),
        "clear GPU memory");
  check(driver().cuStreamSynchronize(stream_), "clear GPU memory");
}

void Setup::offer() {
  const NodeSettings& settings = membership_.settings;
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid(&uuid, gpu_.ordinal), "identify the GPU");
  Offer offer{.uuid = std::bit_cast<decltype(Offer::uuid)>(uuid),
              .ordinal = gpu_.ordinal,
              .multiprocessors = attribute_of(gpu_.ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
              .cache_bytes = attribute_of(gpu_.ordinal, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
              .under_mps = attribute_of(gpu_.ordinal, CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0,
              .settings = settings,
              .process = membership_.window->local_ranks().first(),
              .context = gpu_.context,
              .socket_number = own_offer_.socket_number,
              .password = own_offer_.password};
  if (!settings.peer_access_disabled) {
    offer.area = allocate_flags(area_bytes, flags_bytes);
    clear(offer.area + counts_offset, sizeof(tuttiDeviceCounts_t));
    CUipcMemHandle handle{};
    offer.exported =
        driver().cuIpcGetMemHandle(&handle, reinterpret_cast<CUdeviceptr>(offer.area)) == CUDA_SUCCESS;
    offer.export_handle = std::bit_cast<decltype(Offer::export_handle)>(handle);
  }
  layout_.offers.post(team_.rank, offer);
}

bool Setup::map_areas() {
  for (int rank = 0; rank < team_.ranks; ++rank) offers_.push_back(layout_.offers[rank]);
  if (std::any_of(offers_.begin(), offers_.end(), [](const Offer& offer) { return offer.area == nullptr; })) {
    return false;
  }
  for (int rank = 0; rank < team_.ranks; ++rank) {
    team_.areas[rank] = reach(layout_.offers[rank]);
    if (team_.areas[rank] == nullptr) return false;
  }
  return true;
}

/// The address of a peer's area in this context, or null.
std::byte* Setup::reach(const Offer& peer) {
  if (peer.process != offers_[team_.rank].process) return holdings_.import(context(), peer);
  if (peer.context == gpu_.context) return peer.area;
  int possible = 0;
  if (driver().cuDeviceCanAccessPeer(&possible, gpu_.ordinal, peer.ordinal) != CUDA_SUCCESS ||
      possible == 0) {
    return nullptr;
  }
  const CUresult enabled = driver().cuCtxEnablePeerAccess(static_cast<CUcontext>(peer.context), 0);
  return enabled == CUDA_SUCCESS || enabled == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? peer.area : nullptr;
}

void Setup::greet(bool checks) {
  const GreetingLaunch launch{team_, checks};
  module_.launch(Kernel::tutti_greet, 1, &launch, stream_);
  check(driver().cuStreamSynchronize(stream_),
        "test access to the other ranks' GPUs (try NCCL_P2P_DISABLE=1)");
}

bool Setup::unanimous(const bootstrap::Bulletin<bool>& bulletin) const {
  for (int rank = 0; rank < team_.ranks; ++rank) {
    if (!bulletin[rank]) return false;
  }
  return true;
}

void Setup::settle(bool through_host) {
  if (through_host) {
    std::byte* areas = holdings_.pin(context(), {layout_.host_areas, team_.ranks * Layout::host_area_bytes});
    for (int rank = 0; rank < team_.ranks; ++rank) team_.areas[rank] = areas + rank * Layout::host_area_bytes;
  }
  const plan::DeviceSituation situation = assess(offers_, through_host);
  const NodeSettings settings = common_settings(offers_);
  through_host_ = through_host;
  tuning_ = plan::device_tuning(team_.ranks, situation, settings);
  team_.first_step = settings.first_step;
  team_.lane_bytes = static_cast<std::uint32_t>(tuning_.lane_bytes);
  team_.spare_bytes = static_cast<std::uint32_t>(tuning_.spare_bytes);
  team_.slot_bytes = static_cast<std::uint32_t>(tuning_.slot_bytes);
  team_.slots = static_cast<std::uint32_t>(flags_bytes + tuning_.all_lanes_bytes());
  team_.mailboxes = team_.slots + plan::slot_count * team_.slot_bytes;
  team_.peer_lane_bytes = static_cast<std::uint32_t>(tuning_.peer_lane_bytes);
  team_.peer_lanes = tuning_.peer_lanes;
  team_.gated = situation.gated;
  team_.uses_engines =
      !through_host && settings.block_policy > 0 && (settings.block_policy & NCCL_CTA_POLICY_ZERO) != 0;
  for (int peer = 0; peer < team_.ranks; ++peer)
    std::atomic_ref(layout_.controls[team_.rank].latch(intact, peer).set).store(1);
  if (situation.gated) {
    // An empty mailbox has room.
    for (std::uint32_t& gate : layout_.controls[team_.rank].gates[emptied]) std::atomic_ref(gate).store(1);
  }
  report(situation);
}

void Setup::equip(tuttiDeviceWindow_t& window) {
  std::call_once(equipped_, [this] {
    if (team_.ranks > 1) return;
    prepare_kernels();
    lone_counts_ = allocate_flags(sizeof(tuttiDeviceCounts_t), sizeof(tuttiDeviceCounts_t));
  });
  window.rank = team_.rank;
  window.ranks = team_.ranks;
  for (int rank = 0; rank < team_.ranks; ++rank) {
    window.counts[rank] = reinterpret_cast<tuttiDeviceCounts_t*>(
        team_.ranks == 1 ? lone_counts_ : team_.areas[rank] + counts_offset);
  }
  Control& control = team_.controls[team_.rank];
  window.halted = &team_.lane_states[0].halted;
  window.asksStop = team_.uses_engines ? 1 : 0;
  window.stop = &control.stop;
  window.departed = &control.departed;
  window.waits = control.waits[programmed];
  window.departures = control.departures;
  window.waitName = health::programmed_wait.word();
}

void Setup::report(const plan::DeviceSituation& situation) const {
  log(LogLevel::info, text("rank {} on GPU {}: {} lanes, waiting in {}, staging in {} memory", team_.rank,
                           gpu_.ordinal, tuning_.lanes, situation.gated ? "streams" : "kernels",
                           situation.through_host ? "host" : "device"));

  const Offer& own = offers_[team_.rank];
  const int neighbours = ranks_in_context_of(own, offers_);
  const std::int64_t queues = own.settings.gpu_queues > 0 ? own.settings.gpu_queues : own.under_mps ? 2 : 8;
  // Each rank has the caller's stream and one of its own.
  if (team_.rank == own.process && neighbours > 1 && 2 * neighbours > queues) {
    alert(text(
        "{} ranks of this process share GPU {}, which gives it {} queues, so one rank's kernel can be stuck "
        "behind another's that waits for it; set CUDA_DEVICE_MAX_CONNECTIONS (at most 32) or use processes",
        neighbours, gpu_.ordinal, queues));
  }
}

}  // namespace tutti::cuda
