#include "pipeline/formats/csv/column_names.hpp"

#include <map>

#include "lib/text/strings.hpp"

namespace gwatt::app::logs {
namespace {

using enum GpuField;

constexpr auto query_gpu_names = std::to_array<ColumnName>({
    {"index", gpu},
    {"name", name},
    {"gpu_name", name},
    {"uuid", uuid},
    {"gpu_uuid", uuid},
    {"pci.bus_id", pci_address},
    {"gpu_bus_id", pci_address},
    {"driver_version", driver},
    {"kmd_version", driver},
    {"compute_cap", compute_capability},
    {"utilization.gpu", gpu_util},
    {"utilization.memory", mem_util},
    {"utilization.encoder", enc_util},
    {"utilization.decoder", dec_util},
    {"memory.used", mem_used},
    {"memory.free", mem_free},
    {"memory.reserved", mem_reserved},
    {"memory.total", mem_total},
    {"temperature.gpu", temp},
    {"temperature.memory", mem_temp},
    {"fan.speed", fan_speed},
    {"power.draw.instant", power},
    {"power.draw", power},
    {"power.draw.average", power},
    {"enforced.power.limit", power_limit},
    {"power.limit", power_limit},
    {"module.power.draw.instant", module_power},
    {"module.power.draw.average", module_power},
    {"clocks.current.graphics", gpu_clock},
    {"clocks.gr", gpu_clock},
    {"clocks.current.sm", gpu_clock},
    {"clocks.sm", gpu_clock},
    {"clocks.max.graphics", gpu_clock_max},
    {"clocks.max.sm", gpu_clock_max},
    {"clocks.current.memory", mem_clock},
    {"clocks.mem", mem_clock},
    {"clocks.max.memory", mem_clock_max},
    {"clocks.current.video", video_clock},
    {"pstate", perf_state},
    {"clocks_event_reasons_counters.sw_power_cap", power_cap_time},
    {"clocks_event_reasons_counters.sync_boost", sync_boost_time},
    {"clocks_event_reasons_counters.sw_thermal_slowdown", sw_thermal_time},
    {"clocks_event_reasons_counters.hw_thermal_slowdown", hw_thermal_time},
    {"clocks_event_reasons_counters.hw_power_brake_slowdown", power_brake_time},
    {"pcie.link.gen.current", pcie_gen},
    {"pcie.link.gen.gpucurrent", pcie_gen},
    {"pcie.link.gen.max", pcie_gen_max},
    {"pcie.link.width.current", pcie_width},
    {"pcie.link.width.max", pcie_width_max},
    {"ecc.errors.corrected.volatile.total", ecc_corrected},
    {"ecc.errors.uncorrected.volatile.total", ecc_uncorrected},
    {"remapped_rows.correctable", remapped_corrected},
    {"remapped_rows.uncorrectable", remapped_uncorrected},
    {"remapped_rows.failure", remap_failure},
    {"remapped_rows.pending", remap_pending},
    {"retired_pages.pending", remap_pending},
    {"ecc.errors.corrected.aggregate.total", ecc_corrected_lifetime},
    {"ecc.errors.uncorrected.aggregate.total", ecc_uncorrected_lifetime},
    {"ecc.errors.uncorrected.aggregate.sram.thresholdexceeded", sram_threshold_exceeded},
    {"gpu_recovery_action", recovery_action},
    {"fabric.health.summary", fabric_state},
    {"fabric.status", fabric_state},
    {"fabric.state", fabric_state},
    {"temperature.gpu.tlimit", temp_margin},
    {"compute_mode", compute_mode},
    {"persistence_mode", persistence_mode},
    {"mig.mode.current", mig_mode},
    {"clocks.video", video_clock},
    {"clocks.max.gr", gpu_clock_max},
    {"clocks.max.mem", mem_clock_max},
});

// These are without punctuation, and without `gpu` before or after them.
constexpr auto other_spellings = std::to_array<std::pair<GpuField, std::string_view>>({
    {gpu, "index id idx device deviceid deviceindex"},
    {name, "name model devicename"},
    {pci_address, "busid pcibus"},
    {gpu_util, "util utilization utilisation usage load sm smutil"},
    {mem_util, "memoryutil memutilization memoryutilization utilmem utilmemory utilizationmem"},
    {mem_used, "usedmemory usedmem vramused usedvram fbused"},
    {mem_total, "totalmemory totalmem vramtotal totalvram"},
    {mem_free, "freememory freemem vramfree"},
    {temp, "temperature"},
    {mem_temp, "memorytemp memorytemperature tempmem"},
    {fan_speed, "fan"},
    {power, "powerusage powerconsumption pwr watts"},
    {power_limit, "powercap"},
    {gpu_clock,
     "smclock clocksm graphicsclock clockgraphics clockgr clocksgraphics coreclock clock"},
    {mem_clock, "memoryclock clockmem clockmemory clocksmemory"},
});

constexpr auto unit_words = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"w", "W"},        {"watt", "W"},  {"watts", "W"},     {"mw", "mW"},     {"mib", "MiB"},
    {"mb", "MiB"},     {"gib", "GiB"}, {"gb", "GiB"},      {"bytes", "B"},   {"c", "°C"},
    {"celsius", "°C"}, {"%", "%"},     {"pct", "%"},       {"percent", "%"}, {"mhz", "MHz"},
    {"j", "J"},        {"mj", "mJ"},   {"s", "s"},         {"sec", "s"},     {"seconds", "s"},
    {"ms", "ms"},      {"min", "min"}, {"minutes", "min"}, {"kw", "kW"},     {"wh", "Wh"},
    {"kwh", "kWh"},
});

std::string letters_of(std::string_view words) {
  std::string letters = text::lower(words);
  std::erase_if(letters,
                [](char one) { return (one < 'a' || one > 'z') && (one < '0' || one > '9'); });
  return letters;
}

using Names = std::map<std::string, NamedColumn, std::less<>>;

Names all_names() {
  using enum Column::Role;
  Names names;
  // Earlier names rank first.
  const auto add = [&](std::string_view words, Column column, Spelling spelling) {
    column.rank = names.size();
    column.has_decimals = spelling != Spelling::nvidia_smi;
    names.try_emplace(letters_of(words), NamedColumn{std::move(column), spelling});
  };
  for (const ColumnName& known : query_gpu_names)
    add(known.name, {gpu_field, known.field, info_of(known.field).unit == "s" ? "us" : ""},
        Spelling::nvidia_smi);
  add("timestamp", {time}, Spelling::other);
  add("count", {gpu_count}, Spelling::other);
  for (const GpuField field : all_fields<GpuField>())
    add(info_of(field).name, {gpu_field, field}, Spelling::gwatt);
  for (const HostField field : all_fields<HostField>())
    add(info_of(field).name, {.role = host_field, .host_field = field}, Spelling::gwatt);
  for (const auto& [field, spellings] : other_spellings) {
    for (const std::string_view spelling : text::words(spellings))
      add(spelling, {gpu_field, field}, Spelling::other);
  }
  for (const char* const spelling :
       {"datetime", "ts", "unixtime", "timestamputc", "timestampiso", "isotime", "walltime"})
    add(spelling, {time}, Spelling::other);
  add("time", {time, gpu, "s"}, Spelling::gwatt);
  for (const char* const spelling : {"elapsed", "elapsedtime", "seconds"})
    add(spelling, {time, gpu, "s"}, Spelling::other);
  add("date", {date}, Spelling::other);
  add("hostname", {hostname}, Spelling::gwatt);
  for (const char* const spelling : {"host", "node"}) add(spelling, {hostname}, Spelling::other);
  add("simulated", {simulated}, Spelling::gwatt);
  return names;
}

std::optional<NamedColumn> throttle_column(std::string words) {
  std::ranges::replace(words, ' ', '_');
  if (!words.starts_with("clocks_event_reasons.") && !words.starts_with("clocks_throttle_reasons."))
    return std::nullopt;
  const std::string reason = words.substr(words.find('.') + 1);
  const std::optional<std::uint64_t> bit = throttle_bit(reason);
  if (!bit && reason != "active") return std::nullopt;
  return NamedColumn{{.role = bit ? Column::Role::throttle_bit : Column::Role::throttle_mask,
                      .has_decimals = false,
                      .bit = bit.value_or(0)},
                     Spelling::nvidia_smi};
}

std::optional<NamedColumn> column_named(std::string_view words, std::string_view unit) {
  static const Names names = all_names();
  std::string key = letters_of(words);
  auto found = names.find(key);
  const bool is_whole = found != names.end();
  if (!is_whole && key.starts_with("gpu")) found = names.find(key.erase(0, 3));
  if (found == names.end() && key.ends_with("gpu")) found = names.find(key.erase(key.size() - 3));
  // Only the unit tells whether these are an amount or a share.
  const bool is_size = contains(std::array{"mib", "mb", "gib", "gb", "b"}, text::lower(unit));
  if (is_size && contains(std::array{"mem", "memory", "memusage", "memoryusage", "vram"}, key))
    found = names.find("usedmem");
  if (unit == "%" && key == "gpu") found = names.find("util");
  if (found == names.end()) return std::nullopt;
  NamedColumn named = found->second;
  // People leave out nvidia-smi's dots, and may then write any decimals.
  const bool is_changed = !is_whole || (named.spelling == Spelling::nvidia_smi && key != "index" &&
                                        key != "pstate" && !text::contains(words, "."));
  if (is_changed) named.spelling = Spelling::other, named.column.has_decimals = true;
  std::string joined(words);
  std::ranges::replace(joined, ' ', '_');
  if (named.column.role == Column::Role::gpu_field && joined == info_of(named.column.field).name)
    named.spelling = Spelling::gwatt, named.column.has_decimals = true;
  if (!unit.empty()) named.column.unit = unit;
  return named;
}

}  // namespace

bool may_be_header(std::string_view line) {
  return std::ranges::count_if(line, [](char one) { return one >= '0' && one <= '9'; }) * 20 <
         std::ssize(line);
}

std::optional<NamedColumn> recognise_heading(std::string_view heading) {
  constexpr std::size_t max_length = 100;
  if (heading.size() > max_length) return std::nullopt;
  if (auto item = ItemColumn::named(heading))
    return NamedColumn{{.role = Column::Role::host_item, .item = std::move(item)}, Spelling::gwatt};
  const std::size_t bracket = std::min(heading.find_first_of("[("), heading.size());
  const std::string words = text::lower(text::trim(heading.substr(0, bracket)));
  std::string unit(heading.substr(std::min(bracket + 1, heading.size())));
  unit.erase(std::min(unit.find_first_of("])"), unit.size()));
  std::erase(unit, ' ');
  const auto unit_named = [](std::string_view word) {
    return find_by(unit_words, text::lower(word), [](const auto& entry) { return entry.first; });
  };
  if (const auto* const spelt = unit_named(unit)) unit = spelt->second;
  if (auto column = throttle_column(words)) return column;
  const std::size_t last_word =
      words.ends_with('%') ? words.size() - 1 : words.find_last_of(" _./") + 1;
  const auto* const suffix =
      unit.empty() && last_word > 0 ? unit_named(words.substr(last_word)) : nullptr;
  std::optional<NamedColumn> named =
      suffix != nullptr ? column_named(words.substr(0, last_word), suffix->second) : std::nullopt;
  // `power_min` is a least value, and no power in minutes.
  if (named && suffix->second == "min" && named->column.role != Column::Role::time) named.reset();
  if (!named) return column_named(words, unit);
  named->spelling = Spelling::other;
  return named;
}

}  // namespace gwatt::app::logs
