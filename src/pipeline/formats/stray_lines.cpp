#include "pipeline/formats/stray_lines.hpp"

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/limits.hpp"

namespace gwatt::app::logs {
namespace {

constexpr std::size_t max_waiting_messages = 4096;

std::string in_quotes(std::string_view line) {
  return "'" + text::printable(text::utf8_prefix(line, 60)) + "'";
}

// The message looks like `Unable to determine the device handle for GPU1: 0000:41:00.0: Unknown
// Error`. Before driver 550 it has no index.
std::optional<LostGpu> lost_gpu_in(std::string_view line) {
  constexpr std::string_view start = "Unable to determine the device handle for ";
  if (!line.starts_with(start) || line.size() < start.size() + 3) return std::nullopt;
  LostGpu lost;
  for (std::string_view word : text::words(line.substr(start.size() + 3, 60))) {
    if (!word.ends_with(':')) break;
    word.remove_suffix(1);
    const auto index = text::parse_integer<unsigned>(word);
    if (index && *index < max_gpus_in_log) lost.index = static_cast<int>(*index);
    if (!index) lost.address = text::canonical_pci_address(word);
  }
  // A cgroup gives this message too, for the GPUs of other jobs.
  const bool is_denied =
      text::contains(line, "Permission") || text::contains(line, "operating system");
  return (lost.index || lost.address) && !is_denied ? std::optional(lost) : std::nullopt;
}

bool is_tools_message(std::string_view line) {
  return std::ranges::any_of(
      std::array{"Unable to determine", "Failed to initialize NVML", "NVML library version",
                 "NVIDIA-SMI has failed", "No devices were found"},
      [&](const char* start) { return line.starts_with(start); });
}

}  // namespace

bool is_shell_noise(std::string_view line) {
  line = text::trim(line);
  const auto has = [&](std::string_view part) { return text::contains(line, part); };
  const bool prompt = has("$ ") || (has("# ") && !has("%|")) || has("❯") || has("─") ||
                      line.starts_with("PS ") || line.ends_with('$') || line.ends_with('#') ||
                      line.ends_with('>');
  const bool is_session_end = line == "exit" || line == "logout" || line.starts_with("Script ") ||
                              line.starts_with("Connection to ");
  return line.empty() || prompt || is_session_end ||
         (line.starts_with('#') && !line.starts_with("#N/A")) || has("--query-gpu") ||
         line.starts_with("gwatt: ") ||
         line.substr(std::min<std::size_t>(line.size(), 1)).starts_with(":\\");
}

void StrayLines::add(std::string_view line, const std::string& problem, bool is_strange) {
  if (line.empty()) return;
  if (lines_->count() > std::exchange(last_position_, lines_->count()) + 1) settle_prompts();
  ++other_than_data_;
  line = text::trim(line);
  // Rules and Markdown's fences are as good as blank.
  if (line.find_first_not_of("-=+|*_~`,;\" \t") == std::string_view::npos) return;
  if (std::optional<LogTime> date = problem.empty() ? clock_.read_line(line) : std::nullopt) {
    drop_date();
    date_ = std::move(date);
    date_line_ = {has_begun_ && !line.starts_with("Every ") ? lines_->line_number() : 0,
                  in_quotes(line)};
    return;
  }
  if (std::optional<LostGpu> gpu = lost_gpu_in(line); gpu && lost.size() < max_waiting_messages) {
    gpu->position = lines_->count();
    if (gpu->index) lost_indices.insert(*gpu->index);
    lost.push_back(std::move(*gpu));
  }
  if (problem.empty() && is_shell_noise(line))
    return count_if_data_follows({lines_->line_number(), in_quotes(line)});
  // A whole table of nvidia-smi's counts as one line.
  const bool is_of_table =
      line.starts_with('|') && line.ends_with('|') && !line.starts_with("| NVIDIA-SMI");
  const bool is_usual = is_of_table || is_tools_message(line) || text::contains(line, "%|");
  if (has_begun_ && is_strange && !is_usual) ++strange_;
  count(problem.empty() ? in_quotes(line) : problem);
}

void StrayLines::count(const std::string& words) {
  if (has_begun_ && count_++ == 0) first_ = {lines_->line_number(), words};
}

void StrayLines::count_if_data_follows(Example example) {
  if (has_begun_ && prompts_++ == 0) first_prompt_ = std::move(example);
}

void StrayLines::settle_prompts() {
  if (prompts_ > 0 && (count_ == 0 || first_prompt_.line < first_.line)) first_ = first_prompt_;
  count_ += std::exchange(prompts_, 0);
}

void StrayLines::end_data() {
  if (lines_->count() > last_position_) settle_prompts();
}

LogTime StrayLines::take_date() { return std::exchange(date_, std::nullopt).value_or(LogTime()); }

void StrayLines::drop_date() {
  if (std::exchange(date_, std::nullopt) && date_line_.line > 0) count_if_data_follows(date_line_);
}

bool StrayLines::are_most(std::size_t min_count) const {
  return strange_ >= min_count && strange_ + other_than_data_ > lines_->count();
}

}  // namespace gwatt::app::logs
