#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "base/poll.h"
#include "bootstrap/local_socket.h"
#include "cuda/exposure.h"
#include "cuda/footing.h"
#include "cuda/notice.h"

namespace tutti::cuda {

/// This rank's registered buffers, and where each peer has mapped them.
class Exports {
 public:
  /// `wakeup` is raised whenever serve() has something new to do.
  Exports(const Footing& footing, Gpu gpu, std::span<const Offer> offers,
          std::shared_ptr<const Wakeup> wakeup);

  /// Asks the peers to map a buffer, and waits a little for them. It is withdrawn once the result, and every
  /// copy that find() has given, has been dropped, which needs no context and makes no call of CUDA's.
  std::shared_ptr<Exposure> add(void* data, std::size_t bytes, bool is_window);

  /// Null unless all peers have mapped a buffer that holds this range.
  std::shared_ptr<const Exposure> find(const void* data, std::size_t bytes) const;

  /// Keeps `mapping` until `exposure` is withdrawn.
  void attach(const Exposure& exposure, std::shared_ptr<void> mapping);

  /// These two are for one thread. True if a withdrawal waits for the rank's launches to end.
  bool serve();
  void add_interests(Interests& interests) const;

 private:
  struct Entry {
    std::shared_ptr<Exposure> exposure;
    /// What the users hold.
    std::weak_ptr<Exposure> loan;
    std::uint64_t allocation_id;
    RankSet unanswered;
    std::vector<std::shared_ptr<void>> attached;
  };

  /// The way to one peer, and the notices for which it has had no room.
  struct Line {
    bootstrap::LocalSocket socket;
    std::deque<std::pair<Notice, std::shared_ptr<const Descriptor>>> unsent;

    void flush();
  };

  Notice describe(void* data, std::size_t bytes, Descriptor& descriptor) const;
  /// False if the peer has gone.
  bool tell(int peer, Notice notice, std::shared_ptr<const Descriptor> descriptor);
  /// Takes its receipts, and sends what it now has room for.
  void attend(int peer);
  void note_answer(Entry& entry, int peer, std::byte* address);

  const Footing& footing_;
  Gpu gpu_;
  std::span<const Offer> offers_;
  RankSet peers_;
  std::shared_ptr<const Wakeup> wakeup_;
  /// Spares a rank that registers nothing the lock. It publishes nothing.
  std::atomic<bool> has_any_{false};

  /// Guards the rest.
  mutable std::mutex mutex_;
  std::condition_variable answered_;
  std::map<int, Line> lines_;
  std::map<std::uint64_t, Entry> entries_;
  /// Serials of those that can be used. The driver never uses an id twice, so a buffer that was freed without
  /// being deregistered is not taken for a new one at its address.
  std::multimap<std::uint64_t, std::uint64_t> by_allocation_;
  std::uint64_t serials_ = 0;
  std::uint64_t windows_ = 0;
};

}  // namespace tutti::cuda
