#pragma once

#include <string>
#include <vector>

#include "base/call.h"
#include "base/error.h"
#include "base/fixed_text.h"

namespace tutti::health {

/// What one rank has seen go wrong. The accused may be only the next victim, so a complaint is evidence, and
/// not yet a cause.
struct Complaint {
  enum class Kind : std::uint8_t {
    disagreement,
    /// The accused has departed, or the link to it has broken.
    absence,
    /// The accused's host has not answered for TUTTI_PEER_TIMEOUT.
    silence,
    /// A wait has lasted for TUTTI_TIMEOUT.
    lateness,
  };

  Kind kind;
  int accused;
  /// For a disagreement. See is_chained() for those that a kernel has compared.
  Signature theirs;
  Signature own;
  /// The transport's words.
  FixedText<448> detail;
  /// The call that cannot go on.
  CallName call;
};

/// Ends an operation. Whoever drives it lodges the complaint, and reports the verdict in its place.
class Symptom : public Error {
 public:
  explicit Symptom(const Complaint& complaint);

  const Complaint& complaint() const { return complaint_; }

 private:
  Complaint complaint_;
};

inline Symptom disagreement_with(int rank, const Signature& theirs, const Signature& own) {
  return Symptom({Complaint::Kind::disagreement, rank, theirs, own});
}

inline Symptom absence_of(int rank) {
  return Symptom({Complaint::Kind::absence, rank});
}

/// For an error of kind `remote` on a connection.
Symptom broken_link_to(int rank, const Error& error);

/// The root cause of a communicator's failure, which all of its ranks report.
struct Verdict {
  Error cause;
  CallName call;
  /// The ranks that a shrink to the survivors does not wait for.
  std::vector<int> late;
  std::vector<int> lost;
};

}  // namespace tutti::health
