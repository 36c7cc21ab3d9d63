#pragma once

#include <vector>

#include "base/call.h"
#include "host/network/bundle.h"
#include "mesh/mesh.h"

namespace tutti::host {

/// Takes messages over a connection in one direction, one after another. A message is a signature and its
/// data, which go in one system call. Data that comes with a wrong signature may thus land in the buffer, but
/// never outside it, and the call fails.
class Passage {
 public:
  Passage(transport::Mesh& mesh, int peer, transport::Purpose purpose, transport::Direction direction)
      : connection_(&mesh.connection(peer, purpose)), direction_(direction) {}

  /// Its next `bytes`, headers included, go through a bundle.
  void join(Bundles& bundles, std::size_t bytes);

  /// These queue what is to go. The passage must not be moved until it has gone. Registered data goes in
  /// place if that pays, and with a `home`, always.
  void begin_message(const Signature& signature);
  void add(const std::byte* data, std::size_t bytes);
  void add(const std::byte* data, std::size_t bytes, transport::Hold home);

  /// True when all that was queued has gone.
  bool advance(Progress& progress);
  /// The same at the end of a call, when the program may exit: true only once that would lose nothing.
  bool finish(Progress& progress);
  Progress finish() {
    Progress progress;
    progress.done = finish(progress);
    return progress;
  }

  /// Keeps what has gone moving, while there is nothing more to queue.
  void push(Progress& progress) {
    if (direction_ == transport::Direction::out && is_idle()) connection_->push(progress);
  }

  transport::Connection& connection() const { return *connection_; }
  bool is_idle() const { return pieces_.empty(); }

 private:
  void house_last_piece(transport::Hold home);
  std::size_t move_next(Progress& progress);

  transport::Connection* connection_;
  transport::Direction direction_;
  Bundle* bundle_ = nullptr;
  std::size_t place_in_bundle_ = 0;

  Signature expected_;
  Signature header_;
  std::vector<iovec> pieces_;
  std::size_t next_piece_ = 0;
  /// By piece, up to the last that has one.
  std::vector<transport::Hold> homes_;
  bool has_fetched_ = false;
};

/// The passage of a send or a receive, and what the sender signs it with.
Passage passage_for(transport::Mesh& mesh, const Signature& message);
Signature senders_signature(const transport::Mesh& mesh, const Signature& message);

}  // namespace tutti::host
