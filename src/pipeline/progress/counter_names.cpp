#include "pipeline/progress/counter_names.hpp"

#include "lib/model/generic.hpp"

namespace gwatt::app {

std::string source_name(std::string_view source) {
  return std::string(source.empty() ? "program" : source.substr(0, source.find(' ')));
}

bool is_from_hook(std::string_view source) {
  return contains(std::array{"pytorch", "transformers", "lightning", "tqdm"}, source_name(source));
}

int order_of_found_counter(std::string_view name) {
  constexpr std::array order{"tokens", "steps", "samples", "requests", "prompt_tokens"};
  return static_cast<int>(std::ranges::find(order, name) - order.begin());
}

std::map<CounterId, std::string> shown_names(const std::map<CounterId, double>& moving_seconds) {
  const auto is_bar = [](const auto& entry) { return source_name(entry.first.source) == "tqdm"; };
  if (!moving_seconds.empty() && std::ranges::all_of(moving_seconds, is_bar)) {
    const auto seconds = [](const auto& entry) { return entry.second; };
    const CounterId& longest = std::ranges::max_element(moving_seconds, {}, seconds)->first;
    return {{longest, longest.name}};
  }
  std::map<CounterId, std::string> shown;
  std::map<std::string, std::pair<bool, double>> best;
  std::map<std::string, CounterId> holders;
  for (const auto& entry : moving_seconds) {
    if (is_bar(entry)) continue;
    const auto& [id, seconds] = entry;
    shown[id] = id.name + " (" + id.source + ")";
    const std::pair rank{id.source.empty(), seconds};
    if (best.contains(id.name) && rank <= best[id.name]) continue;
    best[id.name] = rank;
    holders[id.name] = id;
  }
  for (const auto& [name, id] : holders) shown[id] = name;
  return shown;
}

}  // namespace gwatt::app
