#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/keyed_hash.h"
#include "net/wire.h"

namespace tutti::net {

/// Changes whenever the ranks of two builds could not work together.
inline constexpr std::uint32_t protocol_version = 3;

/// The name says which group a caller wants, and is no secret.
struct Credentials {
  Token name;
  Token secret;
};

/// Gives the secret of a group, or nothing if there is no such group here.
using Keyring = std::function<std::optional<Token>(const Token& name)>;

/// Two ends prove to each other that they know a secret, without sending it. Each greets with a fresh random
/// number, and a proof is a keyed hash of both numbers. The caller proves first, so a stranger who calls gets
/// nothing to try guesses on.
class Handshake {
 public:
  explicit Handshake(const Credentials& of_caller);
  explicit Handshake(Keyring of_answerer);

  /// What to send first.
  Message greeting() const;

  /// How many bytes to hear next. None once the other end is proved.
  std::size_t wanted() const;

  /// Adds the reply to `output`. Throws if the other end is no member, after adding what tells it so.
  void hear(std::span<const std::byte> input, Message& output);

  /// Known once the handshake is done.
  const Credentials& credentials() const { return credentials_; }

 private:
  enum class Stage { greeting, proof, done };

  void hear_greeting(Reader input);
  Token proof_of(bool caller) const;
  bool is_caller() const { return !keyring_; }

  Keyring keyring_;
  Credentials credentials_{};
  bool group_is_known_ = true;
  Stage stage_ = Stage::greeting;
  Token own_nonce_;
  Token their_nonce_{};
};

}  // namespace tutti::net
