#include "lib/text/did_you_mean.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "lib/text/strings.hpp"

namespace gwatt::text {
namespace {

constexpr std::size_t max_name_size = 64;
constexpr std::size_t max_suggestions = 4;

std::string normalized(std::string_view name) {
  std::string words = lower(name);
  std::ranges::replace_if(
      words, [](char letter) { return letter == '-' || letter == '_' || letter == '.'; }, ' ');
  return std::string(trim(words));
}

// Counts the letters that were added, dropped, changed, or swapped with a neighbour.
std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector distance(one.size() + 1, std::vector<std::size_t>(other.size() + 1));
  for (std::size_t i = 0; i <= one.size(); ++i) {
    for (std::size_t j = 0; j <= other.size(); ++j) {
      if (i == 0 || j == 0) {
        distance[i][j] = i + j;
        continue;
      }
      distance[i][j] = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1,
                                 distance[i - 1][j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
        distance[i][j] = std::min(distance[i][j], distance[i - 2][j - 2] + 1);
    }
  }
  return distance.back().back();
}

// Returns whether one word abbreviates the other, as `mem` does `memory`.
bool is_prefix_match(std::string_view one, std::string_view other) {
  return one == other || (std::min(one.size(), other.size()) >= 3 &&
                          (one.starts_with(other) || other.starts_with(one)));
}

// A lower result is a better match. Names within a small edit distance come first, and then those
// with the most words in common and the fewest other words.
std::optional<std::size_t> dissimilarity(const std::string& typed, const std::string& name) {
  const std::size_t distance = edit_distance(typed, name);
  if (distance <= (typed.size() > 5 ? 2U : 1U) && distance < typed.size()) return distance;
  const std::vector<std::string_view> ours = words(name);
  const std::vector<std::string_view> theirs = words(typed);
  const auto shared = static_cast<std::size_t>(std::ranges::count_if(ours, [&](auto word) {
    return std::ranges::any_of(theirs, [&](auto other) { return is_prefix_match(word, other); });
  }));
  if (shared < std::min(ours.size(), theirs.size()) || shared == 0) return std::nullopt;
  return max_name_size * (max_name_size - shared) + ours.size();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  if (typed.size() > max_name_size) return "";
  std::map<std::size_t, std::vector<std::string>> ranked;
  for (const std::string& name : known) {
    if (const auto rank = dissimilarity(normalized(typed), normalized(name)))
      ranked[*rank].push_back(name);
  }
  if (ranked.empty()) return "";
  std::vector<std::string>& best = ranked.begin()->second;
  best.resize(std::min(best.size(), max_suggestions));
  const std::string last = best.back();
  best.pop_back();
  return "Did you mean " + (best.empty() ? "" : join(best, ", ") + " or ") + last + "? ";
}

}  // namespace gwatt::text
