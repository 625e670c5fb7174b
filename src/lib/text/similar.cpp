#include "lib/text/similar.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "lib/text/strings.hpp"

namespace gwatt::text {
namespace {

constexpr std::size_t longest_name = 64;
constexpr std::size_t most_suggestions = 4;

std::string plain(std::string_view name) {
  std::string words = lower(name);
  std::ranges::replace_if(
      words, [](char letter) { return letter == '-' || letter == '_' || letter == '.'; }, ' ');
  return std::string(trim(words));
}

// Letters added, dropped, changed, or swapped with their neighbour.
std::size_t slips_between(std::string_view one, std::string_view other) {
  std::vector slips(one.size() + 1, std::vector<std::size_t>(other.size() + 1));
  for (std::size_t i = 0; i <= one.size(); ++i) {
    for (std::size_t j = 0; j <= other.size(); ++j) {
      if (i == 0 || j == 0) {
        slips[i][j] = i + j;
        continue;
      }
      slips[i][j] = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1,
                              slips[i - 1][j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
        slips[i][j] = std::min(slips[i][j], slips[i - 2][j - 2] + 1);
    }
  }
  return slips.back().back();
}

// As `mem` is to `memory`.
bool is_alike(std::string_view one, std::string_view other) {
  return one == other || (std::min(one.size(), other.size()) >= 3 &&
                          (one.starts_with(other) || other.starts_with(one)));
}

// Lower is more alike: slips first, then the names with most words in common and fewest besides.
std::optional<std::size_t> unlikeness(const std::string& typed, const std::string& name) {
  const std::size_t slips = slips_between(typed, name);
  if (slips <= (typed.size() > 5 ? 2U : 1U) && slips < typed.size()) return slips;
  const std::vector<std::string_view> ours = words(name);
  const std::vector<std::string_view> theirs = words(typed);
  const auto shared = static_cast<std::size_t>(std::ranges::count_if(ours, [&](auto word) {
    return std::ranges::any_of(theirs, [&](auto other) { return is_alike(word, other); });
  }));
  if (shared < std::min(ours.size(), theirs.size()) || shared == 0) return std::nullopt;
  return longest_name * (longest_name - shared) + ours.size();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  if (typed.size() > longest_name) return "";
  std::map<std::size_t, std::vector<std::string>> ranked;
  for (const std::string& name : known) {
    if (const auto rank = unlikeness(plain(typed), plain(name))) ranked[*rank].push_back(name);
  }
  if (ranked.empty()) return "";
  std::vector<std::string>& best = ranked.begin()->second;
  best.resize(std::min(best.size(), most_suggestions));
  const std::string last = best.back();
  best.pop_back();
  return "Did you mean " + (best.empty() ? "" : join(best, ", ") + " or ") + last + "? ";
}

}  // namespace gwatt::text
