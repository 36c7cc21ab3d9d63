#pragma once

#include <optional>
#include <string>

#include "net_plugin/lane.h"
#include "net_plugin/steward.h"
#include "transport/side_channel.h"

namespace tutti::net_plugin {

/// A link over a plugin's connection each way. docs/network.md has the protocol.
///
/// The caller moves the data and the steward does the rest. The caller never waits for the steward's mutex,
/// so a plugin that blocks as it connects holds up no abort.
class PluginLink final : public transport::Link, private Steward::Ward {
 public:
  /// The first three outlive it. `patience` is how long the plugin may take to connect.
  PluginLink(Plugin& plugin, const Device& device, Steward& steward, std::unique_ptr<transport::Link> side,
             std::size_t slot_bytes, Duration patience);
  ~PluginLink() override;

  std::size_t write(std::span<const iovec> pieces) override;
  std::size_t read(std::span<const iovec> pieces) override;
  bool is_safely_sent() override;
  bool needs_pushing() const override { return needs_pushing_; }

 private:
  enum class Step : std::uint8_t { listen, greet, hear_greeting, connect, report, hear_report, complete };

  struct Greeting {
    /// "TuttiNP1". The digit changes with the protocol.
    static constexpr std::uint64_t current_protocol = 0x3150'4e69'7474'7554;

    std::uint64_t protocol = current_protocol;
    std::uint64_t slot_bytes = 0;
    abi::Handle handle{};
  };

  /// All that goes over the side channel after the greeting: how many messages this end has for the other.
  struct Note {
    std::uint64_t messages = 0;
    std::uint64_t is_farewell = 0;
  };

  /// Tries in a row in which a lane has completed nothing.
  struct Drought {
    Clock::time_point since;
    std::uint64_t completed = 0;
    int tries = 0;

    /// Counts one more.
    Duration lengthen(const Lane& lane);
  };

  /// Empty unless the link is connected and the caller may use it now.
  std::unique_lock<std::mutex> enter();
  void push();
  bool is_beyond_hope(const Lane& lane, Drought& drought, Duration patience);
  [[noreturn]] void throw_ending(const Lane& lane) const;

  Steward::State attend(Interests& interests) override;
  bool take_step();
  bool connect();
  bool hear_notes();
  std::string name() const;

  Plugin& plugin_;
  const Device& device_;
  Steward& steward_;
  Duration patience_;
  /// Only the caller has these two.
  bool is_ward_ = false;
  bool needs_pushing_ = false;

  transport::SideChannel side_;
  Step step_ = Step::listen;
  Greeting own_;
  Greeting peer_;
  void* listener_ = nullptr;
  Clock::time_point tried_at_;
  Duration connecting_{};
  std::optional<Error> failure_to_connect_;

  Lane out_;
  Lane in_;
  Drought out_drought_;
  Drought in_drought_;

  Note told_;
  bool is_telling_ = false;
  Note hearing_;
  Note heard_;
  /// The peer's end is gone: the side channel's error, or nothing after a farewell.
  std::optional<std::string> departure_;
};

}  // namespace tutti::net_plugin
