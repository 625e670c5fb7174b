#include "curve.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sim {

Curve::Curve(const std::string& path) {
  const std::string content = os::read_file(path).text_or("");
  unsigned line_number = 0;
  for (const std::string_view line : text::split(content, '\n')) {
    ++line_number;
    std::vector<std::string_view> words = text::words(line.substr(0, line.find('#')));
    if (words.empty()) continue;
    const bool is_limit = words[0].ends_with('W');
    if (is_limit) words[0].remove_suffix(1);
    if (points_.empty()) sweeps_limit_ = is_limit;
    const auto number = [&](std::size_t i) {
      const double value = words.size() == 3 ? text::parse_number(words[i]).value_or(0) : 0;
      return value < 1e6 ? value : 0;
    };
    const Point point{number(0), number(1), number(2)};
    if (is_limit != sweeps_limit_ || point.setting < (is_limit ? 1 : clock_step) ||
        point.seconds <= 0 || point.watts <= 0) {
      throw std::invalid_argument(
          std::string("needs ") + (sweeps_limit_ ? "a limit such as 250W" : "MHz") +
          ", seconds and watts, all above 0, in line " + std::to_string(line_number));
    }
    points_.push_back(point);
  }
  std::ranges::sort(points_, {}, &Point::setting);
  if (points_.size() < 2 ||
      std::ranges::adjacent_find(points_, {}, &Point::setting) != points_.end()) {
    throw std::invalid_argument("needs a readable file of two or more settings, each given once");
  }
}

GpuModel Curve::fit(GpuModel model) const {
  const auto [cheapest, dearest] = std::ranges::minmax(points_, {}, &Point::watts);
  model.idle_watts = std::min(model.idle_watts, cheapest.watts);
  model.work_watts = dearest.watts - model.idle_watts;
  if (sweeps_limit_) {
    model.min_limit = points_.front().setting;
    model.max_limit = points_.back().setting;
    model.locks_clocks = false;
    return model;
  }
  model.max_clock = static_cast<unsigned>(points_.back().setting);
  const unsigned range = model.max_clock - static_cast<unsigned>(points_.front().setting);
  model.min_clock = model.max_clock - range / clock_step * clock_step;
  if (model.max_limit > 0) {
    model.min_limit = std::ceil(points_.front().watts);
    model.max_limit = std::floor(dearest.watts) + 1;
  }
  return model;
}

Response Curve::at(const GpuModel& model, double setting) const {
  const auto above = std::ranges::lower_bound(points_.begin() + 1, points_.end() - 1, setting, {},
                                              &Point::setting);
  const Point& below = *std::prev(above);
  const double part =
      std::clamp((setting - below.setting) / (above->setting - below.setting), 0.0, 1.0);
  return {std::lerp(below.seconds, above->seconds, part), 1,
          std::lerp(below.watts, above->watts, part) - model.idle_watts};
}

}  // namespace gwatt::sim
