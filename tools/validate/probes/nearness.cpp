#include "validate/probes/nearness.h"

#include <algorithm>
#include <fstream>

#include "input/words.h"

namespace tutti::validate {

void bind_near(const std::string& device, const launch::Cpus& allowed) {
  std::string list;
  std::ifstream(device + "/local_cpulist") >> list;
  launch::Cpus near;
  for (const std::string_view range : input::split(list, ",")) {
    const auto first = input::to_number<int>(range.substr(0, range.find('-')));
    const auto last = input::to_number<int>(range.substr(range.find('-') + 1));
    std::ranges::copy_if(allowed, std::back_inserter(near),
                         [&](int cpu) { return first <= cpu && cpu <= last; });
  }
  launch::bind_this_thread(near.empty() ? allowed : near);
}

}  // namespace tutti::validate
