#include "claims.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>

#include "config.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sim {

std::vector<Claim> read_claims(const std::string& path) {
  const std::string content = os::read_file(path).text_or("");
  std::vector<Claim> claims;
  for (const std::string_view line : text::split(content, '\n')) {
    std::vector<std::string_view> words = text::words(line);
    words.resize(4);
    const auto number = [&](std::size_t i) { return text::parse_integer<unsigned>(words[i]); };
    const auto gpu = number(0);
    const auto pid = number(1);
    if (!gpu || !pid || *gpu >= max_gpus) continue;
    const Claim usual;
    claims.push_back({*gpu, *pid, number(2).value_or(usual.memory_mib),
                      std::min(number(3).value_or(usual.percent), 100U)});
  }
  return claims;
}

void ClaimedLoad::refresh(double now) {
  const std::lock_guard lock(mutex_);
  std::vector<unsigned> percents(max_gpus);
  for (const Claim& claim : read_claims(path_))
    percents[claim.gpu] = std::min(percents[claim.gpu] + claim.percent, 100U);
  const double before = std::exchange(looked_at_, std::max(now, looked_at_));
  if (!changes_.empty() && changes_.back().percents == percents) return;
  double time = changes_.empty() ? 0 : looked_at_;
  if (struct stat status{}; !changes_.empty() && stat(path_.c_str(), &status) == 0) {
    const double written = static_cast<double>(status.st_mtim.tv_sec) +
                           static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
    time = std::clamp(now - (os::unix_time() - written), before, looked_at_);
  }
  changes_.push_back({time, std::move(percents)});
}

ClaimedLoad::Span ClaimedLoad::at(unsigned gpu, double time) const {
  const std::lock_guard lock(mutex_);
  const auto next = std::ranges::upper_bound(changes_, time, {}, &Change::time);
  return {next != changes_.begin() ? std::prev(next)->percents[gpu] / 100.0 : 0,
          next != changes_.end() ? next->time : HUGE_VAL};
}

}  // namespace gwatt::sim
