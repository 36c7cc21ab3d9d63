#pragma once

#include <list>
#include <map>
#include <mutex>

#include "base/poll.h"
#include "bootstrap/local_socket.h"
#include "cuda/footing.h"
#include "cuda/notice.h"

namespace tutti::cuda {

/// The peers' registered buffers, mapped into this rank's context.
class Imports {
 public:
  struct View {
    /// Null if it could not be mapped.
    std::byte* data = nullptr;
    std::size_t bytes = 0;
    /// It stays mapped while there is a copy of this.
    std::shared_ptr<void> mapping;
  };

  Imports(const Footing& footing, Gpu gpu, std::span<const Offer> offers, bootstrap::LocalSocket listener);
  Imports(const Imports&) = delete;
  /// Kernels may still be running, so it leaves the mappings to the holdings.
  ~Imports();

  /// These two are for one thread, in the context.
  void serve();
  void add_interests(Interests& interests) const;

  /// The window that `rank` registered in turn `number`. Empty until it has.
  std::optional<View> find_window(int rank, std::uint64_t number) const;

  /// Closes what was opened by handle, and has been withdrawn since. Until the context's kernels have ended,
  /// that holds up this thread and the launches of all others.
  void close_handles();

 private:
  struct Import {
    View view;
    std::uint64_t window;
    bool closing_blocks = false;
  };
  struct Visitor {
    bootstrap::LocalSocket socket;
    bool is_known = false;
  };

  /// False if the connection has ended.
  bool hear(Visitor& visitor);
  Import open(const Notice& notice, const Descriptor& descriptor) const;
  void release_withdrawn(bool may_block);

  const Footing& footing_;
  Gpu gpu_;
  std::span<const Offer> offers_;
  bootstrap::LocalSocket listener_;
  std::list<Visitor> visitors_;

  /// Guards the rest.
  mutable std::mutex mutex_;
  /// By rank and serial.
  std::map<std::pair<int, std::uint64_t>, Import> imports_;
  std::list<Import> withdrawn_;
  std::array<std::uint64_t, max_node_ranks> windows_heard_{};
};

}  // namespace tutti::cuda
