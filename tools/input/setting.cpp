#include "input/setting.h"

#include <algorithm>

#include "base/text.h"
#include "input/refusal.h"
#include "input/words.h"
#include "result/phrases.h"
#include "result/usage_error.h"

namespace tutti::input {
namespace {

using Kind = YamlNode::Kind;

constexpr std::size_t longest_value = 80;

std::string shortened(std::string_view words) {
  return text("{}{}", words.substr(0, longest_value), words.size() > longest_value ? "..." : "");
}

std::string described(const YamlNode& node) {
  if (node.kind == Kind::scalar) return text("\"{}\"", shortened(node.words));
  return node.kind == Kind::list ? "a list" : "a mapping";
}

}  // namespace

Setting Setting::load(const std::string& path) {
  Setting whole;
  whole.file_ = path == "-" ? "standard input" : path;
  try {
    whole.node_ = read_yaml(path);
  } catch (const Refusal& refusal) {
    throw UsageError(text("{} {}", whole.file_, refusal.what()));
  }
  return whole;
}

Setting Setting::below(std::string key, int line, std::shared_ptr<const YamlNode> node) const {
  Setting child;
  child.file_ = file_;
  child.key_ = std::move(key);
  child.line_ = line;
  child.node_ = std::move(node);
  return child;
}

const YamlNode* Setting::node_of(Kind kind, std::string_view wanted) const {
  if (!is_set()) return nullptr;
  if (contains(lower_case(node_->words), "<changeme>")) refuse("is still <changeme>; fill it in");
  if (node_->kind != kind) refuse(text("must be {}, not {}", wanted, described(*node_)));
  return node_.get();
}

Setting Setting::operator[](std::string_view key) const {
  std::string dotted = text("{}{}{}", key_, key_.empty() ? "" : ".", shortened(key));
  if (const YamlNode* node = node_of(Kind::mapping, "a mapping of keys to values")) {
    if (const auto found = node->places.find(key); found != node->places.end()) {
      const YamlNode::Child& child = node->children[found->second];
      return below(std::move(dotted), child.line, child.node);
    }
  }
  return below(std::move(dotted), line_, nullptr);
}

std::vector<std::string> Setting::keys() const {
  std::vector<std::string> keys;
  if (const YamlNode* node = node_of(Kind::mapping, "a mapping of keys to values")) {
    for (const YamlNode::Child& child : node->children) keys.push_back(child.key);
  }
  return keys;
}

void Setting::allow_only(std::initializer_list<std::string_view> known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::count(known, key) != 0) continue;
    const Setting unknown = (*this)[key];
    if (std::empty(known)) unknown.refuse("is an unknown key");
    const std::string lower = lower_case(shortened(key));
    const auto distance_to = [&](std::string_view other) { return edit_distance(lower, lower_case(other)); };
    const std::string_view nearest = *std::ranges::min_element(known, {}, distance_to);
    if (2 * distance_to(nearest) <= nearest.size())
      unknown.refuse(text("is an unknown key; the nearest known one is {}", nearest));
    unknown.refuse(text("is an unknown key; the known ones are {}", result::listed(known, known.size())));
  }
}

std::optional<double> Setting::number(double least, double most) const {
  const std::string wanted = text("a number from {} to {}", least, most);
  const YamlNode* node = node_of(Kind::scalar, wanted);
  if (node == nullptr) return std::nullopt;
  // YAML allows +1 and 12_000.
  std::string digits(trim(node->words));
  std::erase(digits, '_');
  const auto value = to_number<double>(std::string_view(digits).substr(digits.starts_with('+') ? 1 : 0));
  if (!value || *value < least || *value > most) refuse(text("must be {}, not {}", wanted, described(*node)));
  return value;
}

std::optional<std::string> Setting::word() const {
  const YamlNode* node = node_of(Kind::scalar, "text");
  return node == nullptr ? std::nullopt : std::optional(node->words);
}

std::optional<bool> Setting::flag() const {
  const YamlNode* node = node_of(Kind::scalar, "true or false");
  if (node == nullptr) return std::nullopt;
  const std::string lower = lower_case(trim(node->words));
  if (lower == "true" || lower == "yes" || lower == "on" || lower == "1") return true;
  if (lower == "false" || lower == "no" || lower == "off" || lower == "0") return false;
  refuse(text("must be true or false, not {}", described(*node)));
}

std::vector<Setting> Setting::items() const {
  std::vector<Setting> items;
  if (const YamlNode* node = node_of(Kind::list, "a list")) {
    for (const YamlNode::Child& child : node->children)
      items.push_back(below(text("{}[{}]", key_, items.size()), child.line, child.node));
  }
  return items;
}

void Setting::refuse(std::string_view reason) const {
  if (file_.empty()) throw UsageError(text("the setting {} {}", key_, reason));
  throw UsageError(text("{}:{}: {} {}", file_, line_, key_.empty() ? "the file" : key_, reason));
}

}  // namespace tutti::input
