#pragma once

#include <array>
#include <optional>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "verbs/causes.h"
#include "verbs/queue_pair.h"

namespace tutti::verbs {

/// A port's connection to itself, over which its adapter copies within this process. No function waits.
class Loopback {
 public:
  Loopback(const Port& port, const Options& options) : pair_(port, Flow::ring_size_for(0)) {
    if (const int error = pair_.connect(pair_.greeting(), options); error != 0)
      fail(explain_connecting(error, port.endpoint().network));
  }

  /// The copy's number, or nothing if it is to be asked for again.
  std::optional<std::uint64_t> copy(Place destination, Place source, std::uint32_t bytes) {
    if (posted_ >= Flow::queue_depth && !has_done(posted_ + 1 - Flow::queue_depth)) return std::nullopt;
    if (const int error = pair_.post_read(destination, source, bytes, ++posted_); error != 0)
      fail(std::generic_category().message(std::abs(error)));
    return posted_;
  }

  /// The same for a read whose result is of no interest. It cannot pass the adapter's earlier writes to the
  /// memory of `source`.
  std::optional<std::uint64_t> flush(Place source) { return copy(pair_.outgoing_place(0), source, 1); }

  bool has_done(std::uint64_t number) {
    std::array<ibv_wc, 16> completions;
    const int count = completed_ < number ? pair_.poll(completions) : 0;
    if (count < 0) fail("the adapter's completion queue is broken");
    for (const ibv_wc& completion : std::span(completions).first(count)) {
      if (completion.status != IBV_WC_SUCCESS) fail(library().ibv_wc_status_str(completion.status));
      completed_ = completion.wr_id;
    }
    return completed_ >= number;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(ErrorKind::system,
                text("{} cannot read from itself: {}", describe(pair_.greeting().endpoint), cause));
  }

  QueuePair pair_;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
};

}  // namespace tutti::verbs
