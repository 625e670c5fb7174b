#include "features/table/gpu_cells.hpp"

#include <map>
#include <span>

#include "lib/health/advice.hpp"
#include "lib/model/throttle.hpp"

#include "lib/text/strings.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

// These prefixes are dropped from a name in this order, two at a time.
constexpr std::array<std::string_view, 4> brands{"NVIDIA ", "AMD ", "GeForce ", "Radeon "};

std::vector<std::string> remarks_on(const Gpu& one) {
  if (!one.is(GpuState::ok)) return {};
  std::map<Reason, std::vector<std::string>> unread;
  for (const GpuField field : main_readings) {
    if (const auto reason = one[field].reason()) unread[*reason].emplace_back(info_of(field).name);
  }
  const bool blank = std::ranges::any_of(
      unread, [](const auto& entry) { return entry.second.size() == main_readings.size(); });
  if (one.processes.missing)
    unread[*one.processes.missing].emplace_back(one.processes.items.empty() ? "processes"
                                                                            : "some processes");
  unread.erase(Reason::unsupported);
  std::vector<std::string> remarks = mapped(unread, [&](const auto& entry) {
    return in_words(entry.first) + (blank ? "" : " for " + text::join(entry.second, ", "));
  });
  if (one.shares_host_memory()) remarks.emplace_back("its memory is the host's RAM");
  if (std::string scope = scope_remark(one[power_scope]); !scope.empty())
    remarks.push_back(std::move(scope));
  if (one[gpu_util_method].text_or("") == "awake")
    remarks.emplace_back("its utilisation is its time awake, which is an upper bound");
  return remarks;
}

const ThrottleCause* most_serious_cause(const Value& causes) {
  const auto applies = [&](const auto& cause) { return (throttle_mask(causes) & cause.bit) != 0; };
  return find_by(throttle_causes, true, applies);
}

}  // namespace

Line name_cell(const Gpu& gpu, std::size_t brands_dropped) {
  if (!gpu[name].present()) return cell(gpu[pci_address]);
  std::string_view shown = *gpu[name].text();
  for (const std::string_view brand : std::span(brands).first(2 * brands_dropped)) {
    if (shown.starts_with(brand) && !shown.substr(brand.size()).starts_with("GPU"))
      shown.remove_prefix(brand.size());
  }
  return shown;
}

Tone throttle_tone(const Value& causes) {
  const ThrottleCause* const cause = most_serious_cause(causes);
  return cause != nullptr && cause->alarming ? Tone::alarm : Tone::warning;
}

Line throttle_cell(const Value& causes, bool every_cause) {
  if (!causes.present()) return absent_cell(causes);
  std::vector<std::string> names = throttle_names(causes);
  if (names.empty()) return {"none", Tone::faint};
  for (std::string& cause : names) std::ranges::replace(cause, '_', ' ');
  if (every_cause) return {text::join(names, ", "), throttle_tone(causes)};
  const ThrottleCause* const cause = most_serious_cause(causes);
  const std::string_view label = cause != nullptr ? cause->label : "unknown";
  return {std::string(label) + (names.size() > 1 ? "+" : ""), throttle_tone(causes)};
}

Line temperature_cell(const Value& degrees, const Display& display) {
  return cell(degrees, display.pick("°C", "C"), tone_for(degrees, 78, 87));
}

Line watts_cell(const Gpu& gpu) {
  const Tone tone = tone_for(percent_of(gpu[power], gpu[power_limit]), 95, 110);
  const double watts = gpu[power].number_or(100);
  return watts < 9.95 ? Line(text::format_fixed(watts, 1), tone) : cell(gpu[power], "", tone);
}

Tone memory_tone(const Value& used, const Value& total) {
  return tone_for(percent_of(used, total), 90, 98);
}

Line memory_figure(const Value& used, const Value& total, FigureDetail detail) {
  const auto in_gibibytes = [&](double mebibytes) {
    const double amount = mebibytes / 1024;
    return text::format_fixed(amount,
                              amount < (detail == FigureDetail::full ? 999.95 : 9.95) ? 1 : 0);
  };
  const auto amount = used.number();
  if (!amount) return absent_cell(used);
  Line figure(in_gibibytes(*amount), memory_tone(used, total));
  if (const auto whole = total.number(); whole && detail != FigureDetail::tiny) {
    figure.add("/" + in_gibibytes(*whole), Tone::faint);
  }
  return figure.add(detail == FigureDetail::full ? " GiB" : "G", Tone::faint);
}

Line gpu_state_cell(const Gpu& gpu) {
  if (gpu.is(GpuState::lost)) return {"lost: the driver cannot reach it", Tone::alarm};
  if (gpu.is(GpuState::stalled)) return {"stalled: the driver does not answer", Tone::alarm};
  if (gpu.is_denied()) return {"unreadable: the driver refuses this user", Tone::warning};
  if (gpu.is(GpuState::unreadable)) return {"unreadable: every call fails", Tone::alarm};
  return {gpu.is(GpuState::asleep) ? "asleep, and not woken to be read" : "", Tone::faint};
}

Tone health_tone(HealthStatus status) {
  return std::array{Tone::good, Tone::faint, Tone::warning, Tone::alarm}.at(
      static_cast<std::size_t>(status));
}

bool has_hidden_fault(const Gpu& gpu) {
  return gpu.health() >= HealthStatus::warn && (gpu.is(GpuState::ok) || gpu.is(GpuState::asleep));
}

std::vector<Line> health_rows(const std::vector<Gpu>& gpus, const Display& display) {
  std::map<std::tuple<HealthStatus, HealthAction, std::string>, std::vector<int>, std::greater<>>
      gpus_by_verdict;
  for (const Gpu& one : gpus) {
    if (!has_hidden_fault(one)) continue;
    gpus_by_verdict[{one.health(), one.health_action(), one[health_reason].text_or("?")}].push_back(
        one.index());
  }
  std::vector<Line> lines;
  for (const auto& [verdict, indices] : gpus_by_verdict) {
    const auto& [status, action, reason] = verdict;
    const std::string sentence =
        health::need_of(indices, action) + ": " + reason + ". See `gwatt health`";
    append_all(lines, wrapped_lines(sentence, health_tone(status), display, 4));
  }
  return lines;
}

std::vector<Line> remark_rows(const std::vector<Gpu>& gpus, const Display& display) {
  std::map<std::string, std::vector<std::string>> gpus_by_remark;
  for (const Gpu& one : gpus) {
    for (const std::string& remark : remarks_on(one)) {
      gpus_by_remark[remark].push_back(std::to_string(one.index()));
    }
  }
  std::vector<Line> lines;
  for (const auto& [remark, indices] : gpus_by_remark) {
    const std::string sentence = "GPU " + text::join(indices, ", ") + ": " + remark;
    append_all(lines, wrapped_lines(sentence, Tone::faint, display, 4));
  }
  return lines;
}

}  // namespace gwatt::app
