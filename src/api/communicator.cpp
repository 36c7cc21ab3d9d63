#include <charconv>
#include <cstdlib>

#include "api/rank.h"
#include "comm/group.h"
#include "net/address.h"

namespace tutti {
namespace {

using namespace std::chrono_literals;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_argument, message);
}

Duration checked_timeout(std::chrono::milliseconds timeout) {
  if (timeout <= 0ms) refuse(text("the timeout is {} ms; it must be positive", timeout.count()));
  return std::min<std::chrono::milliseconds>(timeout, 24h * 365 * 30);
}

std::shared_ptr<api::Rank> join(const bootstrap::UniqueId& id, int rank, int size, const Options& options,
                                Settings settings) {
  if (size < 1 || size > bootstrap::max_ranks)
    refuse(text("the size is {}; it must be from 1 to {}", size, bootstrap::max_ranks));
  if (rank < 0 || rank >= size) refuse(text("the rank is {}; it must be from 0 to {}", rank, size - 1));
  comm::Identity identity{rank, size, std::nullopt, {.name = options.name}};
  if (options.timeout) identity.options.timeout = checked_timeout(*options.timeout);
  if (options.gpu) {
    if (const int gpus = cuda::count_gpus(); *options.gpu < 0 || *options.gpu >= gpus)
      refuse(text("the GPU is {}, and there are {}", *options.gpu, gpus));
    identity.gpu = cuda::primary_gpu(*options.gpu);
  }
  auto communicator = std::make_unique<comm::Communicator>(std::move(identity), std::move(settings));
  comm::Group group;
  group.add(*communicator, {id});
  group.run(Duration::max());
  return std::make_shared<api::Rank>(std::move(communicator));
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0')
    refuse(text("{} is not set; `tutti run -n N -- PROGRAM` sets it", name));
  return value;
}

int number_in(const char* name) {
  const std::string words = variable(name);
  int number = 0;
  const auto [end, problem] = std::from_chars(words.data(), words.data() + words.size(), number);
  if (problem != std::errc() || *end != '\0')
    refuse(text("{} is \"{:.80}\"; it must be a whole number", name, words));
  return number;
}

Request begin_on_stream(const std::shared_ptr<api::Rank>& rank, const api::Calls& calls, Stream stream) {
  rank->enqueue(calls.all);
  api::Ticket ticket{.rank = rank, .stream_is_done = [] { return true; }};
  if (!calls.all.empty()) ticket.stream_is_done = cuda::mark_progress(*rank->communicator().gpu(), stream);
  return Request(std::make_shared<api::Ticket>(std::move(ticket)));
}

/// Null for a rank without a colour.
std::shared_ptr<api::Rank> regroup(comm::Communicator& parent, comm::Wish wish, comm::Options options,
                                   std::vector<int>* survivors) {
  comm::Group group;
  comm::Regrouping& regrouping = group.add(parent, std::move(wish), std::move(options));
  group.run(Duration::max());
  if (survivors != nullptr) *survivors = regrouping.survivors();
  std::unique_ptr<comm::Communicator> child = regrouping.take_child();
  return child ? std::make_shared<api::Rank>(std::move(child)) : nullptr;
}

}  // namespace

UniqueId UniqueId::generate() {
  return api::guarded(false, [] {
    UniqueId id{};
    bootstrap::UniqueId::generate(read_meeting_settings()).write(id.bytes);
    return id;
  });
}

Communicator::Communicator(const UniqueId& id, int rank, int size, const Options& options)
    : rank_(api::guarded(options.timeout.has_value(), [&] {
        return join(bootstrap::UniqueId::read(id.bytes), rank, size, options, read_settings());
      })) {}

Communicator Communicator::from_environment(const Options& options) {
  return Communicator(api::guarded(options.timeout.has_value(), [&] {
    const int rank = number_in("RANK");
    const int size = number_in("WORLD_SIZE");
    Settings settings = read_settings();
    if (settings.meeting_address.empty()) {
      const std::string host = variable("MASTER_ADDR");
      settings.meeting_address = net::join_address(host, number_in("MASTER_PORT"));
    }
    return join(bootstrap::UniqueId::fixed(settings), rank, size, options, settings);
  }));
}

Communicator::~Communicator() {
  if (!rank_) return;
  if (rank_->communicator().inherited()) {
    rank_->keeper = rank_;
    return;
  }
  const Uncancellable uncancellable;
  if (std::uncaught_exceptions() > rank_->exceptions_at_birth) rank_->communicator().abort();
  rank_->close();
}

api::Rank& Communicator::own() const {
  if (!rank_) throw InvalidUsage("the communicator has been moved from");
  return *rank_;
}

int Communicator::rank() const {
  return own().rank;
}

int Communicator::size() const {
  return own().ranks;
}

void Communicator::run(Operations operations, Stream stream) {
  api::Rank& rank = own();
  const std::optional<Request> on_stream = rank.guarded([&]() -> std::optional<Request> {
    api::Calls calls = rank.translate(operations, stream);
    if (calls.memory == Memory::cuda) return begin_on_stream(rank_, calls, stream);
    rank.dispatcher().run(std::move(calls.all));
    return std::nullopt;
  });
  if (on_stream) on_stream->wait();
}

Request Communicator::start(Operations operations, Stream stream) {
  api::Rank& rank = own();
  return rank.guarded([&] {
    api::Calls calls = rank.translate(operations, stream);
    if (calls.memory == Memory::cuda) return begin_on_stream(rank_, calls, stream);
    return Request(
        std::make_shared<api::Ticket>(api::Ticket{rank_, rank.dispatcher().start(std::move(calls.all))}));
  });
}

void Communicator::enqueue(Operations operations, Stream stream) {
  api::Rank& rank = own();
  rank.guarded([&] {
    const api::Calls calls = rank.translate(operations, stream);
    if (calls.memory == Memory::host && !calls.all.empty())
      refuse("enqueue() is for CUDA memory; use run() or start()");
    rank.enqueue(calls.all);
  });
}

void Communicator::check() const {
  own().guarded([&] { rank_->check(); });
}

void Communicator::set_timeout(std::chrono::milliseconds timeout) {
  own().guarded([&] { rank_->set_timeout(checked_timeout(timeout)); });
}

void Communicator::abort() {
  own().guarded([&] { rank_->communicator().abort(); });
}

std::optional<Communicator> Communicator::split(int color, int key, const std::string& name) {
  std::shared_ptr<api::Rank> child = own().guarded([&] {
    comm::Options options = rank_->communicator().options();
    options.name = name;
    return regroup(rank_->communicator(),
                   {comm::Wish::Kind::split, std::max(color, comm::Wish::no_color), key}, std::move(options),
                   nullptr);
  });
  return child ? std::optional(Communicator(std::move(child))) : std::nullopt;
}

Communicator Communicator::shrink_to_survivors(std::vector<int>* old_ranks) {
  return Communicator(own().guarded([&] {
    comm::Communicator& parent = rank_->communicator();
    parent.check_open();
    parent.stop_work();
    return regroup(parent, {comm::Wish::Kind::survivors}, parent.options(), old_ranks);
  }));
}

}  // namespace tutti
