#include "lib/sources/drm/amd_ras.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::drm {
namespace {

// Each block of the chip has a file with the lines `ue: N` and `ce: N`, or else with "Query
// currently inaccessible".
void read_error_counts(const SystemRoot& root, const std::string& directory,
                       Record<GpuField>& out) {
  double corrected = 0, uncorrected = 0;
  std::optional<Reason> missing = Reason::unsupported;
  for (const std::string& path : root.entries(directory)) {
    if (!path.ends_with("_err_count")) continue;
    const Value content = root.text(path);
    const std::string lines = content.text_or("");
    const auto ce = text::parse_number(text::line_after(lines, "ce:").value_or(""));
    const auto ue = text::parse_number(text::line_after(lines, "ue:").value_or(""));
    if (missing == Reason::unsupported) missing.reset();
    if (!ce || !ue)
      missing = content == Reason::no_permission ? Reason::no_permission : Reason::error;
    corrected += ce.value_or(0);
    uncorrected += ue.value_or(0);
  }
  out[GpuField::ecc_corrected] = missing ? Value(*missing) : corrected;
  // One block's uncorrected errors must show even while another cannot be asked.
  out[GpuField::ecc_uncorrected] = missing && uncorrected == 0 ? Value(*missing) : uncorrected;
}

// A line is `PAGE : SIZE : FLAG`, where R is retired, P is pending, and F could not be retired.
void read_bad_pages(const SystemRoot& root, const std::string& directory, Record<GpuField>& out) {
  const Value pages = root.file(directory + "/gpu_vram_bad_pages", 1U << 20U);
  const std::string lines = pages.text_or("");
  const auto count = [&](char flag, double max) {
    const auto has_flag = [&](std::string_view line) {
      return text::trim(line).ends_with(std::string(": ") + flag);
    };
    return pages.present()
               ? std::min(
                     static_cast<double>(std::ranges::count_if(text::split(lines, '\n'), has_flag)),
                     max)
               : pages;
  };
  out[GpuField::retired_pages] = count('R', HUGE_VAL);
  out[GpuField::remap_pending] = count('P', 1);
  out[GpuField::remap_failure] = count('F', 1);
}

}  // namespace

void AmdRas::read(const SystemRoot& root, const std::string& device, Gpu& out) {
  if (const os::Instant now = os::Clock::now(); now >= read_again_at_) {
    read_again_at_ = now + 10s;
    read_error_counts(root, device + "/ras", counts_);
    read_bad_pages(root, device + "/ras", counts_);
  }
  const FieldSet<GpuField> own = fields();
  for (const GpuField field : all_fields<GpuField>()) {
    if (own.has(field)) out[field] = counts_[field];
  }
}

}  // namespace gwatt::drm
