#include "report/json_reader.h"

#include <algorithm>

#include "base/text.h"
#include "input/json.h"
#include "input/line.h"
#include "input/refusal.h"
#include "input/words.h"
#include "report/json_results.h"

namespace tutti::report {
namespace {

using input::Json;
using input::member;

constexpr int deepest_json = 32;
constexpr std::size_t largest_json = std::size_t{256} << 20;

bool opens_json(std::string_view words) {
  if (words.empty() || (words[0] != '{' && words[0] != '[')) return false;
  const std::string_view rest = input::trim(words.substr(1));
  return rest.empty() || (words[0] == '{' ? rest[0] == '"' : rest[0] == '{' || rest[0] == '[');
}

}  // namespace

bool JsonReader::read(std::string_view line) {
  if (depth_ == 0 && !input::contains(line, "{") && !input::trim(line).ends_with('[') &&
      !input::contains(line, "[["))
    return false;
  line = input::trim(line);
  if (!opens_json(line)) line = input::take_prefixes(line).text;
  if (line.empty()) return depth_ > 0;
  if (depth_ > 0 && !input::contains("\"{}[],:-0123456789tfn", line.substr(0, 1))) {
    text_.append("\n").append(line);
    interpret();
  }
  if (depth_ == 0) {
    if (!opens_json(line)) return false;
    first_line_ = last_line_ = lines_.number();
  }
  const auto gap = static_cast<std::size_t>(lines_.number() - std::exchange(last_line_, lines_.number()));
  if (text_.size() + gap + line.size() > largest_json)
    throw input::Refusal(text("has more than {} MiB of JSON, the limit", largest_json >> 20));
  text_.append(gap, '\n').append(line);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\\')
      ++at;
    else if (line[at] == '"')
      quoted = !quoted;
    else if (!quoted && (line[at] == '}' || line[at] == ']'))
      --depth_;
    else if (!quoted && (line[at] == '{' || line[at] == '[') && ++depth_ > deepest_json) {
      throw input::Refusal(text("has JSON nested more than {} deep, the limit", deepest_json));
    }
  }
  if (depth_ <= 0) interpret();
  return true;
}

void JsonReader::interpret() {
  const std::string words = std::exchange(text_, "");
  depth_ = 0;
  const bool has_results = input::contains(words, "\"busbw\"") || input::contains(words, "\"busBw\"") ||
                           input::contains(words, "\"bus_bw\"") || input::contains(words, "_busbw_gbs\"");
  // A log may have millions of lines of its own JSON.
  if (!has_results && !input::contains(words, "\"config\"") && !input::contains(words, "\"schema\"") &&
      last_line_ > 100)
    return;
  Json document;
  try {
    document = input::parse_json(words, first_line_);
  } catch (const input::Refusal& refusal) {
    if (has_results) throw;
    if (trouble_.empty()) trouble_ = refusal.what();
  }
  const result::Evidence where{lines_.name(), first_line_, "a result in JSON"};
  if (document.is_array()) {
    for (const Json& record : document) {
      if (!inspector_.take(record, first_line_)) read_record(record, where, records_);
    }
  } else if (document.contains("schema") && document.contains("command")) {
    read_ours(document, where, readings_);
    take_document_(document, where);
  } else if (member(document, "results").is_array() && (has_results || document.contains("nccl_version"))) {
    readings_.push_back(read_nccl_tests(document, where));
  } else if (!inspector_.take(document, first_line_)) {
    read_record(document, where, records_);
  }
}

void JsonReader::finish(bool matters) {
  if (depth_ > 0) interpret();
  if (matters && !trouble_.empty()) throw input::Refusal(trouble_);
}

}  // namespace tutti::report
