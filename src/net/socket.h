#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <sys/uio.h>

#include "base/clock.h"
#include "base/error.h"
#include "net/address.h"
#include "net/offspring.h"

namespace tutti::net {

/// A connection has failed or ended. Its kind is `remote`.
class Disconnection : public Error {
 public:
  /// `number` is an errno value, or 0 for an orderly end.
  explicit Disconnection(int number);

  /// Nobody listens there.
  bool refused() const;
  bool is_orderly() const { return number_ == 0; }
  /// The other host has not answered, as opposed to having ended the connection.
  bool is_silence() const;

 private:
  int number_;
};

inline bool is_silence(const Error& error) {
  const auto* disconnection = dynamic_cast<const Disconnection*>(&error);
  return disconnection != nullptr && disconnection->is_silence();
}

/// A stream socket, TCP or Unix, that never blocks.
class Socket {
 public:
  /// Port 0 takes any that is free.
  static Socket listen(const Address& address);

  /// Begins to connect. Until that is done, reads and writes move nothing; if it fails, they throw. So may
  /// this. `source` chooses the address of this end, unless its family is `none`. `segment_bytes`, unless it
  /// is 0, limits the packets of both directions.
  static Socket dial(const Address& address, const Address& source = {}, int segment_bytes = 0);

  /// Empty if nobody is waiting.
  std::optional<Socket> accept() const;

  /// Both return how many bytes they moved, which may be none, and throw Disconnection.
  std::size_t write(std::span<const iovec> pieces) const;
  std::size_t read(std::span<const iovec> pieces) const;

  /// Ends the connection after what has been written, even if a forked child holds it too.
  void hang_up() const;
  /// The same for a listener.
  void stop_listening() const;

  /// These two notice a host that has sent nothing for `limit`, not even acknowledgements. The first makes
  /// the kernel ask an idle connection for them. The second throws Disconnection if they are overdue.
  void keep_alive(Duration limit) const;
  void check_acknowledged(Duration limit) const;

  /// BBR paces a connection at the rate of its recent past, which holds up the bursts of collectives. This
  /// replaces it by Reno, which every user may choose, unless the other host is far away.
  void favour_bursts() const;
  std::string congestion_control() const;

  /// Whether the other host has acknowledged all that was written, or never will.
  bool is_delivered() const;
  /// Whether anything has ever had to be sent again.
  bool has_lost_packets() const;

  Address own_address() const;
  /// Of family `none` until it is connected.
  Address peer_address() const;
  int descriptor() const { return descriptor_.get(); }

 private:
  explicit Socket(Listed descriptor);

  Listed descriptor_;
};

}  // namespace tutti::net
