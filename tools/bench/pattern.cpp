#include "bench/pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tutti::bench {
namespace {

static_assert(std::endian::native == std::endian::little);

std::uint64_t mix(std::uint64_t value) {
  value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
  value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
  return value ^ value >> 32;
}

/// The pseudo-random number at `index` of the series that `key` names.
std::uint64_t draw(std::uint64_t key, int index) {
  return mix(key + 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(index + 1));
}

/// Maps the low half of `random` to a number below `limit`.
std::uint32_t below(std::uint64_t random, std::uint32_t limit) {
  return static_cast<std::uint32_t>((random & 0xffffffff) * limit >> 32);
}

std::uint64_t up_to(std::uint64_t random, std::uint64_t most) {
  return most == UINT64_MAX ? random : random % (most + 1);
}

/// Modulo 2^64. An odd number is its own inverse to 3 bits, and each of Newton's steps doubles that.
std::uint64_t inverse(std::uint64_t odd) {
  std::uint64_t result = odd;
  for (int step = 0; step < 5; ++step) result *= 2 - odd * result;
  return result;
}

template <std::size_t Size, typename Element>
void write_elements(std::size_t position, std::size_t count, std::byte* to, Element element) {
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint64_t bits = element(position + index);
    std::memcpy(to + index * Size, &bits, Size);
  }
}

}  // namespace

Pattern::Pattern(DataType type, std::optional<ReduceOp> op, int ranks, std::uint64_t seed)
    : op_(op),
      format_(format_of(type)),
      element_size_(size_of(type)),
      is_signed_(type == DataType::int8 || type == DataType::int32 || type == DataType::int64),
      ranks_(ranks),
      seed_(draw(seed, 0)),
      mask_(UINT64_MAX >> (64 - 8 * element_size_)) {
  if (!format_) return;
  exact_limit_ = std::uint32_t{1} << std::min(format_->fraction_bits + 1, 30);
  addends_ = std::min(ranks, static_cast<int>(exact_limit_ / 3));
  spread_ = (exact_limit_ / addends_ - 1) / 2;
}

std::uint64_t Pattern::key_of(std::size_t position) const {
  return mix(seed_ + position);
}

/// Ranks take parts in an order that starts at another rank for each position. So even where a narrow type
/// has room for only a few addends, every rank counts somewhere.
int Pattern::turn_of(std::uint64_t key, int rank) const {
  const int turn = rank + static_cast<int>(below(key, ranks_));
  return turn < ranks_ ? turn : turn - ranks_;
}

/// The minimum or maximum, or else what `rank` holds: that on its turn, and otherwise a value that loses.
std::uint64_t Pattern::extreme(std::uint64_t key, std::optional<int> rank) const {
  const std::uint64_t top = format_ ? 2 * std::uint64_t{exact_limit_} : mask_;
  std::uint64_t level = up_to(draw(key, -2), top);
  if (rank && turn_of(key, *rank) != 0) level = up_to(draw(key, *rank), level);
  if (op_ == ReduceOp::min) level = top - level;
  if (format_) return format_->encode(static_cast<double>(level) - exact_limit_);
  return is_signed_ ? level ^ (mask_ / 2 + 1) : level;
}

/// The wrapping sum or product of the ranks from `first` to before `end`.
std::uint64_t Pattern::integer_between(std::uint64_t key, int first, int end) const {
  if (op_ == ReduceOp::prod) return (draw(key, end) | 1) * inverse(draw(key, first) | 1) & mask_;
  return (draw(key, end) - draw(key, first)) & mask_;
}

std::uint64_t Pattern::integer_average(std::uint64_t sum) const {
  const bool negative = is_signed_ && sum > mask_ / 2;
  return negative ? -((-sum & mask_) / ranks_) & mask_ : sum / ranks_;
}

/// All addends of a position have one sign and total at most exact_limit_, so any subset's sum is exact.
double Pattern::float_sum(std::uint64_t key, int first_turn, int end_turn) const {
  if (first_turn >= addends_) return 0;
  end_turn = std::min(end_turn, addends_);
  const std::int64_t whole = std::int64_t{spread_ + 1} * (end_turn - first_turn) +
                             below(draw(key, end_turn), spread_ + 1) -
                             below(draw(key, first_turn), spread_ + 1);
  const std::int64_t sign = static_cast<std::int64_t>(key >> 63) * 2 - 1;
  return static_cast<double>(sign * (whole << (key >> 61 & 3)));
}

/// The first three turns hold a whole number, 2 and a half, and the rest 1. All have a sign.
double Pattern::float_product(std::uint64_t key, int first_turn, int end_turn) const {
  const auto includes = [&](int turn) { return first_turn <= turn && turn < end_turn; };
  const double whole = includes(0) ? 1 + below(key >> 32, exact_limit_) : 1;
  const double sign = static_cast<double>((draw(key, first_turn) ^ draw(key, end_turn)) & 1) * -2 + 1;
  return sign * whole * (includes(1) ? 2 : 1) * (includes(2) ? 0.5 : 1);
}

std::uint64_t Pattern::input(int rank, std::size_t position) const {
  const std::uint64_t key = key_of(position);
  if (!op_) return draw(key, rank) & mask_;
  if (op_ == ReduceOp::min || op_ == ReduceOp::max) return extreme(key, rank);
  if (!format_) return integer_between(key, rank, rank + 1);
  const int turn = turn_of(key, rank);
  return format_->encode(op_ == ReduceOp::prod ? float_product(key, turn, turn + 1)
                                               : float_sum(key, turn, turn + 1));
}

std::uint64_t Pattern::reduced(std::size_t position) const {
  const std::uint64_t key = key_of(position);
  if (op_ == ReduceOp::min || op_ == ReduceOp::max) return extreme(key, std::nullopt);
  if (!format_) {
    const std::uint64_t all = integer_between(key, 0, ranks_);
    return op_ == ReduceOp::avg ? integer_average(all) : all;
  }
  if (op_ == ReduceOp::prod) return format_->encode(float_product(key, 0, ranks_));
  const double sum = float_sum(key, 0, ranks_);
  if (op_ == ReduceOp::sum) return format_->encode(sum);
  return format_->encode(element_size_ == 8 ? sum / ranks_
                                            : static_cast<float>(sum) / static_cast<float>(ranks_));
}

// Flattened, as filling and checking would otherwise take most of a sweep's time.
[[gnu::flatten]] void Pattern::write(std::optional<int> source, std::size_t position, std::size_t count,
                                     std::byte* to) const {
  const Pattern copy = *this;  // Stores through `to` cannot alias a local, so it stays in registers.
  const auto element = [&](std::size_t at) { return source ? copy.input(*source, at) : copy.reduced(at); };
  switch (element_size_) {
    case 1:
      return write_elements<1>(position, count, to, element);
    case 2:
      return write_elements<2>(position, count, to, element);
    case 4:
      return write_elements<4>(position, count, to, element);
    default:
      return write_elements<8>(position, count, to, element);
  }
}

bool Pattern::is_prescaled_average(std::uint64_t expected, std::uint64_t actual) const {
  if (op_ != ReduceOp::avg || !format_) return false;
  // An addend is rounded as 1/n, as a product and in each later addition; the expected value, once.
  const double relative = std::expm1((addends_ + 2) * std::ldexp(1, -format_->fraction_bits - 1));
  const double wanted = format_->decode(expected);
  // Where 1/n or a product is subnormal, its error is absolute instead.
  const double absolute = (std::abs(wanted) * ranks_ + addends_) * format_->smallest() / 2;
  return std::abs(format_->decode(actual) - wanted) <= std::abs(wanted) * relative + absolute;
}

}  // namespace tutti::bench
