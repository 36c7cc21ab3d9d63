#include "cuda/imports.h"

#include <algorithm>
#include <bit>

#include "base/log.h"
#include "cuda/situation.h"
#include "cuda/virtual_memory.h"

namespace tutti::cuda {

using bootstrap::LocalSocket;

Imports::Imports(const Footing& footing, Gpu gpu, std::span<const Offer> offers, LocalSocket listener)
    : footing_(footing), gpu_(gpu), offers_(offers), listener_(std::move(listener)) {}

Imports::~Imports() {
  for (auto& [key, import] : imports_) footing_.holdings->keep(std::move(import.view.mapping));
  for (Import& import : withdrawn_) footing_.holdings->keep(std::move(import.view.mapping));
}

void Imports::serve() {
  while (std::optional<LocalSocket> socket = listener_.accept()) {
    visitors_.push_back({std::move(*socket)});
    if (!hear(visitors_.back())) visitors_.pop_back();
    // Anyone on the node can connect, and say nothing.
    if (std::ssize(visitors_) > 2 * max_node_ranks)
      visitors_.erase(std::ranges::find(visitors_, false, &Visitor::is_known));
  }
  visitors_.remove_if([this](Visitor& visitor) { return !hear(visitor); });
  release_withdrawn(/*may_block=*/false);
}

void Imports::add_interests(Interests& interests) const {
  interests.push_back(listener_.interest());
  for (const Visitor& visitor : visitors_) interests.push_back(visitor.socket.interest());
}

bool Imports::hear(Visitor& visitor) {
  for (;;) {
    Notice notice{};
    Descriptor descriptor;
    const LocalSocket::Received received =
        visitor.socket.receive(std::as_writable_bytes(std::span(&notice, 1)), &descriptor);
    if (received != LocalSocket::Received::message) return received == LocalSocket::Received::nothing_yet;
    if (!same_token(notice.password, offers_[footing_.membership.rank].password)) return false;
    visitor.is_known = true;

    const std::pair key(notice.rank, notice.serial);
    if (notice.kind == Notice::Kind::withdrawn) {
      const std::lock_guard lock(mutex_);
      if (auto entry = imports_.extract(key)) withdrawn_.push_back(std::move(entry.mapped()));
      continue;
    }
    Import import = open(notice, descriptor);
    const Receipt receipt{notice.serial, import.view.data};
    {
      const std::lock_guard lock(mutex_);
      imports_.emplace(key, std::move(import));
      windows_heard_[notice.rank] = std::max(windows_heard_[notice.rank], notice.window);
    }
    visitor.socket.try_send(std::as_bytes(std::span(&receipt, 1)));
  }
}

Imports::Import Imports::open(const Notice& notice, const Descriptor& descriptor) const {
  const Offer& own = offers_[footing_.membership.rank];
  const Offer& owner = offers_[notice.rank];
  Import import{{.bytes = notice.bytes}, notice.window};
  const bool by_handle = notice.kind == Notice::Kind::by_handle;
  // Set-up has enabled peer access between the GPUs of one process, but that does not cover virtual memory.
  if (notice.kind != Notice::Kind::unfit &&
      (same_context(own, owner) || (by_handle && own.process == owner.process))) {
    import.view.data = notice.data;
    return import;
  }
  try {
    if (by_handle) {
      CUdeviceptr address = 0;
      check(driver().cuIpcOpenMemHandle(&address, std::bit_cast<CUipcMemHandle>(notice.handle),
                                        CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
            "open its handle");
      import.view.mapping = {
          std::make_shared<Release>(footing_.context, driver().cuIpcCloseMemHandle, address),
          reinterpret_cast<void*>(address)};
      import.closing_blocks = true;
    } else if (notice.kind == Notice::Kind::by_descriptor) {
      import.view.mapping = import_shareable(gpu_, descriptor, notice.allocation_bytes);
    }
  } catch (const Error& error) {
    log(LogLevel::info, text("rank {} cannot map a buffer of rank {}: {}", footing_.membership.rank,
                             notice.rank, error.what()));
  }
  if (import.view.mapping)
    import.view.data = static_cast<std::byte*>(import.view.mapping.get()) + (notice.data - notice.allocation);
  return import;
}

std::optional<Imports::View> Imports::find_window(int rank, std::uint64_t number) const {
  const std::lock_guard lock(mutex_);
  if (windows_heard_[rank] < number) return std::nullopt;
  const auto found = std::ranges::find_if(imports_, [&](const auto& entry) {
    return entry.first.first == rank && entry.second.window == number;
  });
  return found == imports_.end() ? View() : found->second.view;
}

void Imports::close_handles() {
  release_withdrawn(/*may_block=*/true);
}

void Imports::release_withdrawn(bool may_block) {
  // Released after the lock.
  std::list<Import> unused;
  const std::lock_guard lock(mutex_);
  for (auto next = withdrawn_.begin(); next != withdrawn_.end();) {
    const auto import = next++;
    if (import->view.mapping.use_count() <= 1 && (may_block || !import->closing_blocks))
      unused.splice(unused.end(), withdrawn_, import);
  }
}

}  // namespace tutti::cuda
