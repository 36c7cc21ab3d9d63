#include "cuda/exports.h"

#include <algorithm>
#include <bit>

#include "base/log.h"
#include "cuda/direct.h"
#include "cuda/virtual_memory.h"

namespace tutti::cuda {
namespace {

using namespace std::chrono_literals;
using bootstrap::LocalSocket;

/// A peer that is stopped, or held up in the driver, answers later. Until then the buffer is staged.
constexpr Duration patience_for_receipts = 2s;

std::uint64_t allocation_id_of(const void* pointer) {
  return attribute_of<std::uint64_t>(pointer, CU_POINTER_ATTRIBUTE_BUFFER_ID, 0);
}

}  // namespace

Exports::Exports(const Footing& footing, Gpu gpu, std::span<const Offer> offers,
                 std::shared_ptr<const Wakeup> wakeup)
    : footing_(footing),
      gpu_(gpu),
      offers_(offers),
      peers_(RankSet::all(footing.membership.ranks).without(footing.membership.rank)),
      wakeup_(std::move(wakeup)) {}

Notice Exports::describe(void* data, std::size_t bytes, Descriptor& descriptor) const {
  Notice notice{.kind = Notice::Kind::unfit, .data = static_cast<std::byte*>(data), .bytes = bytes};
  CUdeviceptr base = 0;
  if (!is_memory_of(gpu_, data) ||
      driver().cuMemGetAddressRange(&base, &notice.allocation_bytes, reinterpret_cast<CUdeviceptr>(data)) !=
          CUDA_SUCCESS) {
    return notice;
  }
  notice.allocation = reinterpret_cast<std::byte*>(base);
  if (bytes > notice.allocation_bytes - (notice.data - notice.allocation)) return notice;

  CUipcMemHandle handle{};
  descriptor = export_shareable(data);
  notice.kind = descriptor                                                  ? Notice::Kind::by_descriptor
                : driver().cuIpcGetMemHandle(&handle, base) == CUDA_SUCCESS ? Notice::Kind::by_handle
                                                                            : Notice::Kind::unshareable;
  notice.handle = std::bit_cast<decltype(notice.handle)>(handle);
  return notice;
}

std::shared_ptr<Exposure> Exports::add(void* data, std::size_t bytes, bool is_window) {
  const auto descriptor = std::make_shared<Descriptor>();
  Notice notice = describe(data, bytes, *descriptor);
  const bool is_fit = notice.kind != Notice::Kind::unfit;
  // Peers count the windows, so they hear of each.
  if (!is_fit && !is_window) return nullptr;
  const std::uint64_t allocation_id = allocation_id_of(data);

  std::unique_lock lock(mutex_);
  notice.serial = ++serials_;
  notice.window = is_window ? ++windows_ : 0;
  const auto exposure =
      std::make_shared<Exposure>(Exposure{notice.data, bytes, notice.serial, notice.window});
  std::shared_ptr<Exposure> loan(exposure.get(),
                                 [exposure, wakeup = wakeup_](Exposure*) { wakeup->raise(); });
  Entry& entry =
      entries_[notice.serial] = {exposure, loan, allocation_id, RankSet::all(footing_.membership.ranks)};
  for (const int peer : peers_) {
    if (!tell(peer, notice, descriptor)) note_answer(entry, peer, nullptr);
  }
  note_answer(entry, footing_.membership.rank, is_fit ? notice.data : nullptr);
  wakeup_->raise();

  const Clock::time_point deadline = Clock::now() + patience_for_receipts;
  while (is_fit && !entry.unanswered.empty() && Clock::now() < deadline &&
         !footing_.membership.health.failed())
    answered_.wait_for(lock, 20ms);
  return loan;
}

bool Exports::tell(int peer, Notice notice, std::shared_ptr<const Descriptor> descriptor) {
  if (!lines_.contains(peer)) {
    std::optional<LocalSocket> socket = LocalSocket::connect(socket_name_of(offers_[peer]));
    // Once a rank has gone, anyone may take its socket's name.
    if (!socket || footing_.membership.health.departed().contains(peer)) return false;
    lines_.emplace(peer, Line{std::move(*socket)});
  }
  notice.password = offers_[peer].password;
  notice.rank = footing_.membership.rank;
  Line& line = lines_.at(peer);
  line.unsent.emplace_back(notice, std::move(descriptor));
  line.flush();
  return true;
}

void Exports::Line::flush() {
  for (; !unsent.empty(); unsent.pop_front()) {
    const auto& [notice, descriptor] = unsent.front();
    if (!socket.try_send(std::as_bytes(std::span(&notice, 1)), descriptor ? descriptor->get() : -1)) return;
  }
}

void Exports::note_answer(Entry& entry, int peer, std::byte* address) {
  Exposure& exposure = *entry.exposure;
  exposure.addresses[peer] = address;
  entry.unanswered = entry.unanswered.without(peer);
  if (!entry.unanswered.empty()) return;
  const auto addresses = std::span(exposure.addresses).first(footing_.membership.ranks);
  const bool is_mapped_by_all = std::ranges::count(addresses, nullptr) == 0;
  if (is_mapped_by_all) {
    by_allocation_.emplace(entry.allocation_id, exposure.serial);
    has_any_.store(true, std::memory_order_relaxed);
  }
  log(LogLevel::info, text("rank {} has registered {} bytes, which will be {}", footing_.membership.rank,
                           exposure.bytes, is_mapped_by_all ? "used in place" : "staged"));
  answered_.notify_all();
}

std::shared_ptr<const Exposure> Exports::find(const void* data, std::size_t bytes) const {
  if (!has_any_.load(std::memory_order_relaxed)) return nullptr;
  const std::uint64_t allocation_id = allocation_id_of(data);
  const std::lock_guard lock(mutex_);
  for (auto [next, end] = by_allocation_.equal_range(allocation_id); next != end; ++next) {
    const Entry& entry = entries_.at(next->second);
    const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(data) - entry.exposure->data);
    if (offset > entry.exposure->bytes || bytes > entry.exposure->bytes - offset) continue;
    if (auto loan = entry.loan.lock()) return loan;
  }
  return nullptr;
}

void Exports::attach(const Exposure& exposure, std::shared_ptr<void> mapping) {
  const std::lock_guard lock(mutex_);
  entries_.at(exposure.serial).attached.push_back(std::move(mapping));
}

void Exports::attend(int peer) {
  Receipt receipt{};
  LocalSocket::Received received{};
  while ((received = lines_.at(peer).socket.receive(std::as_writable_bytes(std::span(&receipt, 1)))) ==
         LocalSocket::Received::message) {
    if (const auto found = entries_.find(receipt.serial); found != entries_.end())
      note_answer(found->second, peer, receipt.address);
  }
  if (received == LocalSocket::Received::nothing_yet) return lines_.at(peer).flush();
  lines_.erase(peer);
  for (auto& [serial, entry] : entries_) {
    if (entry.unanswered.contains(peer)) note_answer(entry, peer, nullptr);
  }
}

bool Exports::serve() {
  std::vector<std::uint64_t> dropped;
  std::unique_lock lock(mutex_);
  for (const int peer : peers_) {
    if (lines_.contains(peer)) attend(peer);
  }
  for (const auto& [serial, entry] : entries_) {
    if (entry.loan.expired()) dropped.push_back(serial);
  }
  lock.unlock();
  if (dropped.empty()) return false;
  if (!footing_.order.is_idle()) return true;
  // A launch that has failed has not waited for the peers, which would fault if they unmapped the buffer.
  if (footing_.membership.health.failed()) return false;

  lock.lock();
  for (const std::uint64_t serial : dropped) {
    for (const int peer : peers_) tell(peer, {.kind = Notice::Kind::withdrawn, .serial = serial}, {});
    std::erase_if(by_allocation_, [serial](const auto& known) { return known.second == serial; });
    entries_.erase(serial);
  }
  return false;
}

void Exports::add_interests(Interests& interests) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [peer, line] : lines_) {
    interests.push_back(line.socket.interest());
    if (!line.unsent.empty()) interests.back().events |= POLLOUT;
  }
}

}  // namespace tutti::cuda
