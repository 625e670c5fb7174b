#include "pipeline/formats/log_reader.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {

bool is_shell_noise(std::string_view line) {
  line = text::trim(line);
  const auto has = [&](std::string_view part) { return text::contains(line, part); };
  const bool prompt = has("$ ") || has("# ") || has("❯") || has("─") || line.starts_with("PS ") ||
                      line.ends_with('$') || line.ends_with('#') || line.ends_with('>');
  const bool is_session_end = line == "^C" || line == "exit" || line == "logout" ||
                              line.starts_with("Script ") || line.starts_with("Connection to ");
  return line.empty() || prompt || is_session_end ||
         (line.starts_with('#') && !line.starts_with("#N/A")) || has("--query-gpu");
}

void complete_logged_gpu(Gpu& logged) {
  using enum GpuField;
  const bool lost = std::ranges::any_of(all_fields<GpuField>(), [&](GpuField field) {
    return logged[field].reason() == Reason::lost;
  });
  logged[state] = std::string(lost ? "lost" : "ok");
  const Value own = std::string("gpu");
  logged[power_scope] = logged[power].present() ? own : logged[power];
  const bool has_memory = logged[mem_total].present() || logged[mem_used].present();
  logged[mem_scope] = has_memory ? own : logged[mem_total];
  logged[vendor] = std::string("nvidia");
  derive_fields(logged, {});
}

}  // namespace gwatt::app
