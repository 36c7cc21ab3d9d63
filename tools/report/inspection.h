#pragma once

#include <map>
#include <string>
#include <tuple>

#include "report/reading.h"

namespace tutti::report {

/// One line of NCCL's Inspector or of Tutti's.
struct Operation {
  std::string communicator;
  std::string collective;
  int ranks;
  int nodes;
  int rank;
  std::string host;
  /// Of one rank's block.
  std::uint64_t bytes;
  result::Measurement measurement;
};

/// The totals of any number of operations, in memory that does not grow with them.
class Inspection {
 public:
  /// Refuses input that makes too many rows.
  void add(const Operation& operation, const std::string& file, std::int64_t line);
  void add(Inspection other);

  bool empty() const { return series_.empty(); }

  /// A run for each collective on each kind of communicator. Its file is the first that had it.
  Readings readings() const;

  /// By collective, by size and by rank.
  std::vector<result::Table> tables() const;

  /// Of what could not be counted.
  std::vector<result::Finding> findings;

 private:
  struct Tally {
    void add(const Tally& other);
    result::Measurement mean() const;
    void put_into(std::vector<result::Value>& row) const;

    std::int64_t operations = 0;
    double bytes = 0;
    std::uint64_t least_bytes = ~std::uint64_t{0};
    std::uint64_t most_bytes = 0;
    /// The rest is of those that took some time. Bandwidths are weighted by it.
    std::int64_t timed = 0;
    double time_us = 0;
    double algbw = 0;
    double busbw = 0;
    double best_busbw = 0;
  };

  /// A collective, the ranks and nodes of its communicator, and that one's name.
  using Kind = std::tuple<std::string, int, int, std::string>;

  struct Series {
    void add_size(const Tally& tally);
    void coarsen();
    std::size_t rows() const { return by_size.size() + by_rank.size(); }

    result::Evidence first;
    /// It has so many sizes that they are kept by the power of two that they round up to.
    bool is_coarse = false;
    std::map<std::uint64_t, Tally> by_size;
    std::map<std::pair<int, std::string>, Tally> by_rank;
  };

  std::map<Kind, Series> series_;
  std::size_t rows_ = 0;
};

}  // namespace tutti::report
