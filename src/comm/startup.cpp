#include "comm/startup.h"

#include <algorithm>

#include "base/log.h"
#include "base/random.h"
#include "topology/site.h"
#include "transport/shm/peer_memory.h"

namespace tutti::comm {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_for_echo = 500ms;
constexpr Duration placard_period = 500ms;

reduce::InstructionSet choose_instruction_set(Settings::CpuIsa wanted) {
  const reduce::InstructionSet best = reduce::best_instruction_set();
  if (wanted == Settings::CpuIsa::automatic) return best;
  const auto chosen = wanted == Settings::CpuIsa::avx512 ? reduce::InstructionSet::avx512
                      : wanted == Settings::CpuIsa::avx2 ? reduce::InstructionSet::avx2
                                                         : reduce::InstructionSet::baseline;
  if (chosen <= best) return chosen;
  throw Error(ErrorKind::invalid_usage, "TUTTI_CPU_ISA names an instruction set that this processor lacks");
}

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  // This fails only where there are more cores than the set has room for.
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) std::memset(&cores, 0xff, sizeof cores);
  return cores;
}

/// A rank that is to use no shared memory is a node by itself. Its GPU may still reach its neighbours', as in
/// NCCL.
Token site_of(const Settings& settings, bool has_gpu) {
  const bool keeps_apart = settings.shared_memory_disabled && (!has_gpu || settings.peer_access_disabled);
  return keeps_apart ? random_value<Token>() : topology::this_site(settings.host_id);
}

}  // namespace

Startup::Startup(Communicator& communicator, std::vector<bootstrap::UniqueId> ids)
    : communicator_(communicator),
      ids_(std::move(ids)),
      instruction_set_(choose_instruction_set(communicator.settings_.cpu_isa)),
      token_(random_value<std::uint64_t>()) {
  const Settings& settings = communicator.settings_;
  preferences_ = plan::read_preferences(settings.algorithms, settings.deterministic, warnings_);
}

std::string Startup::subject() const {
  const std::string& name = communicator_.options().name;
  return name.empty() ? "start-up" : text("start-up on \"{}\"", name);
}

Progress Startup::advance() {
  try {
    if (!failure_) return proceed();
    assembly_->advance();
    if (Clock::now() < failure_->deadline) return {};
  } catch (const bootstrap::Adjournment& end) {
    fail(end);
  } catch (const Error& error) {
    if (!failure_) {
      begin_to_fail(error);
      return {.moved = true};
    }
  }
  fail({failure_->told, true});
}

void Startup::begin_to_fail(const Error& error) {
  const Error told = error.culprit() >= 0
                         ? error
                         : Error(ErrorKind::remote, text("{} failed: {}", description_, error.what()));
  if (assembly_) assembly_->fail(told);
  if (!assembly_ || !assembly_->has_joined() || error.kind() == ErrorKind::aborted) throw Error(error);
  failure_ = {error, told, Clock::now() + time_for_echo};
}

void Startup::fail(const bootstrap::Adjournment& end) {
  assembly_->fail(end);
  // If the last answer has reached only some ranks, those learn of the cause in this way.
  if (communicator_.health_) communicator_.health_->condemn(end);
  if (failure_ && std::string_view(end.what()) == failure_->told.what()) throw Error(failure_->own);
  throw bootstrap::Adjournment(end);
}

void Startup::show_placard() {
  if (Clock::now() - placard_shown_ < placard_period) return;
  placard_shown_ = Clock::now();
  const Identity& identity = communicator_.identity_;
  placard_.show({identity.rank, identity.ranks, identity.options.name, began_, assembly_->lateness()});
}

Progress Startup::proceed() {
  if (communicator_.is_aborted()) throw Error(ErrorKind::aborted, "the communicator was aborted");
  if (!enrolment_) enrol();
  show_placard();
  if (stage_ == Stage::enrolling) {
    const Progress progress = enrolment_->advance();
    if (!progress.done) return progress;
    communicator_.roster_ = enrolment_->roster();
    communicator_.credentials_ = enrolment_->credentials();
    sizes_ = {static_cast<int>(roster().map().ranks_on(node()).size()), communicator_.ranks(),
              roster().write().size()};
    rendezvous_.emplace(enrolment_->credentials(), node(), place() == 0, Layout(nullptr, sizes_).size);
    stage_ = Stage::meeting;
    return {.moved = true};
  }
  if (!assembly_->advance()) return take_step();
  communicator_.begin_service();
  return {.done = true};
}

void Startup::enrol() {
  const Communicator& own = communicator_;
  const Settings& settings = own.settings_;
  const bool has_gpu = own.identity_.gpu.has_value();
  const bootstrap::Card card{
      .site = site_of(settings, has_gpu),
      .host = std::string(host_name()),
      .pid = own.process_,
      .has_gpu = has_gpu,
      .first_step = settings.first_step,
      .policy = keyed_hash({}, net::Writer().put(preferences_).put_flag(settings.deterministic).message())};
  description_ = card.describe(own.rank());
  assembly_.emplace(ids_, own.rank(), own.ranks(), description_, patience_at_start(settings), settings);
  enrolment_.emplace(*assembly_, card, own.rank(), own.ranks(), settings, ids_.front().credentials.secret);
}

Progress Startup::take_step() {
  const bool met_someone = rendezvous_ && rendezvous_->advance();
  RankSet missing;
  switch (stage_) {
    case Stage::meeting:
      if (!rendezvous_->window()) return {};
      enter(rendezvous_->window());
      stage_ = Stage::introduced;
      break;
    case Stage::introduced:
      if (missing = layout().introductions.missing(); !missing.empty()) break;
      rendezvous_.reset();
      prepare_for_calls();
      if (roster().map().nodes() == 1) {
        probe_peers();
        stage_ = Stage::probed;
      } else {
        make_network();
        stage_ = Stage::linking;
      }
      break;
    case Stage::probed:
      if (missing = layout().readable.missing(); !missing.empty()) break;
      make_node();
      stage_ = Stage::gpu;
      break;
    case Stage::linking:
      if (!communicator_.network_->switchboard().is_ready()) return {};
      stage_ = Stage::gpu;
      break;
    case Stage::gpu:
      if (const Progress progress = set_up_gpu(); !progress.done) return progress;
      assembly_->begin_round(
          {}, [](const net::Message&) { return net::Message(); }, /*is_last=*/true);
      stage_ = Stage::ready;
      break;
    default:
      return {};
  }
  return {.moved = met_someone || missing.empty(), .awaited = missing};
}

void Startup::enter(const std::shared_ptr<bootstrap::Window>& window) {
  Communicator& own = communicator_;
  own.window_ = window;
  own.layout_.emplace(window->data(), sizes_);
  if (window->size() != layout().size) {
    throw Error(ErrorKind::invalid_usage,
                "the first rank of this node runs another build of Tutti; all must run the same");
  }
  const std::string& name = own.options().name;
  if (place() == 0) health::write_papers(layout().ledger, sizes_, roster(), node(), own.credentials_, name);
  {
    const std::lock_guard lock(own.mutex_);
    own.health_.emplace(*window, layout().ledger, roster(), own.rank(),
                        health::label_for(name, own.credentials_), own.settings_.timeout);
    if (own.aborted_) own.health_->depart(health::Fate::aborted);
  }
  layout().introductions.post(
      place(), {.tuning = plan::host_tuning(sizes_.node_ranks, plan::caches_of_this_machine(), own.settings_),
                .cores = allowed_cores(),
                .token = token_,
                .token_address = reinterpret_cast<std::uintptr_t>(&token_)});
}

void Startup::prepare_for_calls() {
  Communicator& own = communicator_;
  const std::vector<bootstrap::Card>& cards = roster().cards();
  own.made_with_gpus_ =
      std::all_of(cards.begin(), cards.end(), [](const auto& card) { return card.has_gpu; });
  own.selector_.emplace(roster().map(), preferences_, fabric_of(roster()));
  own.open_observer();
  own.collectives_ = cards.front().first_step;
  own.sends_.fill(std::vector(own.ranks(), own.collectives_));
  own.receives_ = own.sends_;
}

void Startup::make_network() {
  Communicator& own = communicator_;
  own.network_.emplace(Network::Basis{layout().meshes, roster(), own.rank(), *own.health_, own.desk_,
                                      own.settings_, *own.selector_, instruction_set_, own.identity_.gpu},
                       std::move(*enrolment_->offer()), enrolment_->credentials());
  static std::atomic<bool> warned{false};
  if (own.rank() == 0 && !warnings_.empty() && !warned.exchange(true))
    std::for_each(warnings_.begin(), warnings_.end(), alert);
  log(LogLevel::info,
      text("rank {} of {} on {}: node {} of {}, over {}", own.rank(), own.ranks(), own.health_->label(),
           node(), roster().map().nodes(), roster().describe_carrier()));
}

Progress Startup::set_up_gpu() {
  if (!communicator_.made_with_gpus_) return {.done = true};
  if (!gpu_setup_) gpu_setup_.emplace(communicator_, nullptr);
  return gpu_setup_->advance();
}

/// Finds out by trying whose memory this rank can read: ptrace rules, system-call filters and process
/// namespaces all have a say.
void Startup::probe_peers() {
  const int rank = communicator_.rank();
  RankSet readable = RankSet::only(rank);
  peers_.resize(communicator_.ranks());
  if (communicator_.settings_.single_copy != Settings::SingleCopy::never) {
    for (const int peer : RankSet::all(communicator_.ranks()).without(rank)) {
      const Introduction& introduction = layout().introductions[peer];
      const pid_t pid = peers_[peer].pid = communicator_.window_->holder(peer).value_or(0);
      std::uint64_t token = 0;
      auto* destination = reinterpret_cast<std::byte*>(&token);
      if (pid > 0 &&
          shm::read_from_process(pid, destination, introduction.token_address, sizeof token) == 0 &&
          token == introduction.token) {
        readable.add(peer);
      }
    }
  }
  layout().readable.post(rank, readable);
}

void Startup::make_node() {
  Communicator& own = communicator_;
  const RankSet all = RankSet::all(own.ranks());
  const plan::HostTuning& tuning = layout().introductions[0].tuning;
  bool single_copy = tuning.single_copy_from != plan::never;
  for (const int peer : all) {
    peers_[peer].can_read_us = layout().readable[peer].contains(own.rank());
    single_copy = single_copy && layout().readable[peer] == all;
  }
  own.crowded_ = is_crowded();

  own.node_.emplace(layout().host, own.rank(), std::move(peers_), *own.health_, tuning, instruction_set_,
                    roster()[0].first_step);

  constexpr std::array instruction_sets{"baseline", "AVX2", "AVX-512"};
  log(LogLevel::info,
      text("rank {} of {} on {}: {} kernels, single copy {}, {}", own.rank(), own.ranks(),
           own.health_->label(), instruction_sets[static_cast<int>(instruction_set_)],
           single_copy ? "on" : "off", own.crowded_ ? "more ranks than cores" : "a core each"));
}

/// Whether the ranks that may run where this one does outnumber the cores that they have between them.
bool Startup::is_crowded() const {
  const cpu_set_t& own = layout().introductions[communicator_.rank()].cores;
  cpu_set_t cores = own;
  int rivals = 0;
  for (const int rank : RankSet::all(communicator_.ranks())) {
    const cpu_set_t& theirs = layout().introductions[rank].cores;
    cpu_set_t common;
    CPU_AND(&common, &own, &theirs);
    if (CPU_COUNT(&common) == 0) continue;
    CPU_OR(&cores, &cores, &theirs);
    ++rivals;
  }
  return rivals > CPU_COUNT(&cores);
}

bool Startup::add_interests(Interests& interests) const {
  stage_ == Stage::enrolling && !failure_ ? enrolment_->add_interests(interests)
                                          : assembly_->add_interests(interests);
  return stage_ == Stage::enrolling || stage_ == Stage::ready;
}

}  // namespace tutti::comm
