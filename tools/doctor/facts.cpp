#include "doctor/facts.h"

#include <algorithm>

#include "input/words.h"

namespace tutti::doctor {
namespace {

/// "linkup" of "5: LinkUp" and of "LINK_UP".
std::string letters_of(std::string_view words) {
  std::string letters = input::lower_case(words);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters.starts_with("port") && !letters.starts_with("portconf") ? letters.substr(4) : letters;
}

}  // namespace

void Port::set(std::string_view field, std::string_view value, const Evidence& source) {
  const std::string key = letters_of(field);
  const std::string word = letters_of(value);
  const std::optional<double> figure = input::leading_number(value);
  if (key == "state" && !word.empty()) state = {word == "initializing" ? "init" : word, source};
  if (key == "physstate" || key == "physicalstate") physical = word;
  if (key == "linklayer") layer = word == "ib" ? "infiniband" : word;
  if (key == "netdev") interface = value;
  if (key == "rate" && figure > 0) gigabits = {*figure, source};
  if (key == "smlid" && figure >= 0 && figure <= 0xffff) manager_lid = {static_cast<int>(*figure), source};
}

const Gid* Port::best_gid() const {
  if (!gids) return nullptr;
  const auto best =
      std::ranges::find_if(gids->value, [](const Gid& gid) { return gid.is_v2 && gid.is_routable(); });
  return best == gids->value.end() ? nullptr : &*best;
}

void Affinity::consider(const std::string& adapter, const std::string& its_distance) {
  const auto rank_of = [](const std::string& name) {
    return name.empty() ? std::string::npos : std::string_view("PIX PXB PHB NODE SYS").find(name);
  };
  if (rank_of(its_distance) == std::string::npos || rank_of(its_distance) > rank_of(distance)) return;
  if (its_distance != std::exchange(distance, its_distance)) adapters.clear();
  if (adapters.empty() || adapters.back() != adapter) adapters.push_back(adapter);
}

std::string Node::setting(const std::string& name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second.value;
}

const PciDevice* Node::device_at(const std::string& address) const {
  const auto found = std::ranges::find(pci, address, &PciDevice::address);
  return found == pci.end() ? nullptr : &*found;
}

}  // namespace tutti::doctor
