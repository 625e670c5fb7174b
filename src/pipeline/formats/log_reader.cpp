#include "pipeline/formats/log_reader.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {

void LogInput::note(const std::string& words, std::optional<std::size_t> line) {
  constexpr std::size_t max_notes = 10;
  const std::string sentence = text::upper(words.substr(0, 1)) + words.substr(1);
  if (remarks.notes.size() == max_notes || contains(remarks.notes, sentence)) return;
  remarks.notes.push_back(sentence);
  warn(lines.locate(line.value_or(lines.line_number()), words));
}

void LogReader::check_room_for_gpu(std::size_t count) const {
  if (count >= max_gpus_in_log)
    throw lines_->error("the file has more GPUs than the limit of 1024. Split it by machine");
}

void complete_logged_gpu(Gpu& logged, std::string_view maker) {
  using enum GpuField;
  const bool lost = std::ranges::any_of(all_fields<GpuField>(), [&](GpuField field) {
    return logged[field].reason() == Reason::lost;
  });
  if (lost || !contains(gpu_state_names, logged[state].text_or("")))
    logged[state] = std::string(lost ? "lost" : "ok");
  const Value own = std::string("gpu");
  fill_if_absent(logged[power_scope], logged[power].present() ? own : logged[power]);
  const bool has_memory = logged[mem_total].present() || logged[mem_used].present();
  fill_if_absent(logged[mem_scope], has_memory ? own : logged[mem_total]);
  fill_if_absent(logged[vendor], unless_empty(maker));
  // AMD's Instinct GPUs have no sensor at the edge.
  if (logged[temp] == Reason::unsupported) logged[temp] = logged[hotspot_temp];
  if (!logged.shares_host_memory()) derive_fields(logged, {});
}

}  // namespace gwatt::app::logs
