#pragma once

#include <cstddef>
#include <memory>
#include <string>

/// Times Tutti and one peer by turns, in the same processes and on the same buffers. MPI starts them all.
namespace beside {

enum class Collective { all_reduce, all_gather, reduce_scatter, broadcast, all_to_all };

/// A call on float32. A broadcast is from rank 0 and in `output`, since MPI has it only in place.
struct Call {
  Collective collective;
  /// Of one block.
  int count;
  float* input;
  float* output;
};

struct World {
  int rank = 0;
  int size = 0;
};

class Library {
 public:
  virtual ~Library() = default;
  virtual void run(const Call& call) = 0;
  /// Whether its results are those of the collective.
  virtual bool communicates() const { return true; }
};

std::unique_ptr<Library> open_tutti(World world);
std::unique_ptr<Library> open_mpi();
/// `interface` is the network interface that it uses.
std::unique_ptr<Library> open_gloo(World world, const std::string& interface);
/// A call's least work: one bare exchange of flags, and one pass over the rank's own buffers.
std::unique_ptr<Library> open_floor(World world);

}  // namespace beside
