#include "plan/preferences.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/error.h"
#include "base/split.h"
#include "base/text.h"

namespace tutti::plan {
namespace {

/// A bit for each algorithm.
using Set = unsigned;

constexpr Set only(Algorithm algorithm) {
  return 1U << static_cast<int>(algorithm);
}

Set algorithms_where(bool (*holds)(Algorithm, Collective), Collective collective) {
  Set set = 0;
  for (const Algorithm algorithm : all_algorithms) set |= holds(algorithm, collective) ? only(algorithm) : 0;
  return set;
}

void append(std::string& list, std::string_view word) {
  if (!list.empty()) list += ", ";
  list += word;
}

std::string names_in(Set set) {
  std::string list;
  for (const Algorithm algorithm : all_algorithms) {
    if ((set & only(algorithm)) != 0) append(list, name_of(algorithm));
  }
  return list;
}

/// Without case and underscores.
std::string plain(std::string_view word) {
  std::string result;
  for (const unsigned char letter : word) {
    if (letter != '_') result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

std::string_view trimmed(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of(" \t"), word.size()));
  return word.substr(0, word.find_last_not_of(" \t") + 1);
}

/// Trims them, and leaves out empty ones.
std::vector<std::string_view> entries_of(std::string_view list, std::string_view separator) {
  std::vector<std::string_view> entries;
  for (const std::string_view part : split(list, separator)) {
    if (const std::string_view entry = trimmed(part); !entry.empty()) entries.push_back(entry);
  }
  return entries;
}

class Reader {
 public:
  explicit Reader(std::string_view value) : value_(value) {
    const std::vector<std::string_view> entries = entries_of(value, ";");
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const std::string_view entry = entries[index];
      if (const std::size_t colon = entry.find(':'); colon != std::string_view::npos) {
        const int collective = read_collective(trimmed(entry.substr(0, colon)));
        particular_[collective] = read_list(trimmed(entry.substr(colon + 1)));
      } else if (index == 0) {
        general_ = read_list(entry);
      } else {
        fail(text("only the first entry may lack a collective, and '{}' is not the first", entry));
      }
    }
  }

  Set allowed_for(Collective collective, bool deterministic) const {
    const Set possible = algorithms_where(implements, collective);
    Set allowed = general_.value_or(possible) & possible;
    if (allowed == 0) allowed = possible;
    if (const std::optional<Set> particular = particular_[static_cast<int>(collective)]) {
      allowed = *particular & possible;
      if (allowed == 0) {
        fail(text("it leaves {} no algorithm; choose from {}", name_of(collective), names_in(possible)));
      }
    }
    if (!deterministic) return allowed;
    const Set fixed = possible & algorithms_where(is_deterministic, collective);
    if ((allowed & fixed) == 0) {
      fail(text(
          "it conflicts with TUTTI_DETERMINISTIC=1, under which {} cannot use {}; allow one of {}, or unset "
          "either variable",
          name_of(collective), names_in(allowed), names_in(fixed)));
    }
    return allowed & fixed;
  }

  const std::string& dropped() const { return dropped_; }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw Error(ErrorKind::invalid_argument, text("NCCL_ALGO is '{}', but {}", value_, reason));
  }

  int read_collective(std::string_view word) const {
    std::string known;
    for (int index = 0; index < planned_collectives; ++index) {
      const std::string name = plain(name_of(static_cast<Collective>(index)));
      if (plain(word) == name) return index;
      append(known, name);
    }
    fail(text("no collective is called '{}'; choose from {}", word, known));
  }

  /// Gives nothing for a list that asks only for what we lack.
  std::optional<Set> read_list(std::string_view list) {
    const bool excludes = list.starts_with('^');
    const std::vector<std::string_view> words = entries_of(list.substr(excludes ? 1 : 0), ",");
    if (words.empty()) fail("one of its lists names no algorithm");
    Set named = 0;
    for (const std::string_view word : words) named |= read_name(word, excludes);
    if (excludes) return ~named;
    return named == 0 ? std::nullopt : std::optional(named);
  }

  Set read_name(std::string_view word, bool excludes) {
    const std::string wanted = plain(word);
    if (wanted == "pat") return only(Algorithm::bruck);
    for (const Algorithm algorithm : all_algorithms) {
      if (wanted == plain(name_of(algorithm))) return only(algorithm);
    }
    for (const char* lacking : {"CollNet", "CollNetChain", "CollNetDirect", "NVLS", "NVLSTree"}) {
      if (wanted != plain(lacking)) continue;
      const std::vector<std::string_view> known = entries_of(dropped_, ",");
      if (!excludes && std::find(known.begin(), known.end(), lacking) == known.end())
        append(dropped_, lacking);
      return 0;
    }
    fail(text("no algorithm is called '{}'; choose from {}, pat", word, names_in(~0U)));
  }

  std::string_view value_;
  std::optional<Set> general_;
  std::array<std::optional<Set>, planned_collectives> particular_;
  std::string dropped_;
};

}  // namespace

bool Preferences::allows(Algorithm algorithm, Collective collective) const {
  return implements(algorithm, collective) && (excluded[static_cast<int>(collective)] & only(algorithm)) == 0;
}

Preferences read_preferences(std::string_view nccl_algo, bool deterministic,
                             std::vector<std::string>& warnings) {
  const Reader reader(nccl_algo);
  Preferences preferences;
  for (int index = 0; index < planned_collectives; ++index) {
    const auto collective = static_cast<Collective>(index);
    preferences.excluded[index] =
        algorithms_where(implements, collective) & ~reader.allowed_for(collective, deterministic);
  }
  if (!reader.dropped().empty()) {
    warnings.push_back(text("NCCL_ALGO asks for {}, which Tutti lacks and ignores", reader.dropped()));
  }
  return preferences;
}

}  // namespace tutti::plan
