#include "lib/sysinfo/cpu.hpp"

#include <sys/utsname.h>

#include <cstdio>
#include <span>

#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

constexpr unsigned max_cpus = 16384;

// Each instruction set is listed with the kernel's flags for it, of which one is enough.
constexpr auto instruction_sets = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"AVX2", "avx2"},
    {"AVX-512", "avx512f"},
    {"NEON", "asimd neon"},
    {"VNNI", "avx512_vnni avx_vnni"},
    {"FP16", "avx512_fp16 asimdhp"},
    {"dotprod", "asimddp"},
    {"i8mm", "i8mm"},
    {"BF16", "avx512_bf16 amx_bf16 bf16"},
    {"AMX", "amx_tile"},
    {"SVE", "sve"},
    {"SVE2", "sve2"},
    {"SME", "smef32f32"},  // On AMD, the flag `sme` means memory encryption.
});

// The widest comes first.
constexpr auto isas = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"AVX-512", "avx512"}, {"AVX2", "avx2"}, {"SVE", "sve"}, {"NEON", "neon"}});

std::string_view entry_of(const CpuEntry& entry, std::string_view key) {
  const auto found = entry.find(key);
  return found != entry.end() ? std::string_view(found->second) : "";
}

std::vector<std::string> common_instruction_sets(const std::map<unsigned, CpuEntry>& entries) {
  std::set<std::string_view> kinds;
  for (const auto& [number, entry] : entries)
    kinds.insert(entry_of(entry, entry.contains("flags") ? "flags" : "Features"));
  std::vector<std::string> found;
  for (const auto& [name, wanted] : instruction_sets) {
    const std::vector<std::string_view> signs = text::words(wanted);
    const auto has_it = [&](std::string_view flags) {
      const std::vector<std::string_view> own = text::words(flags);
      return std::ranges::find_first_of(own, signs) != own.end();
    };
    if (std::ranges::all_of(kinds, has_it)) found.emplace_back(name);
  }
  return found;
}

unsigned hexadecimal(std::string_view number) {
  if (number.starts_with("0x")) number.remove_prefix(2);
  return text::parse_integer<unsigned>(number, 16).value_or(0);
}

// The names behind the implementer and part numbers of an Arm core's main id register.
using ArmName = std::pair<unsigned, std::string_view>;
constexpr auto arm_implementers = std::to_array<ArmName>({{0x41, "ARM"},
                                                          {0x42, "Broadcom"},
                                                          {0x43, "Cavium"},
                                                          {0x46, "Fujitsu"},
                                                          {0x48, "HiSilicon"},
                                                          {0x4e, "NVIDIA"},
                                                          {0x50, "APM"},
                                                          {0x51, "Qualcomm"},
                                                          {0x61, "Apple"},
                                                          {0x6d, "Microsoft"},
                                                          {0xc0, "Ampere"}});
// Each key is the implementer's two hexadecimal digits, followed by the part's three.
constexpr auto arm_cores = std::to_array<ArmName>(
    {{0x41c07, "Cortex-A7"},   {0x41c0f, "Cortex-A15"},    {0x41d03, "Cortex-A53"},
     {0x41d05, "Cortex-A55"},  {0x41d07, "Cortex-A57"},    {0x41d08, "Cortex-A72"},
     {0x41d09, "Cortex-A73"},  {0x41d0a, "Cortex-A75"},    {0x41d0b, "Cortex-A76"},
     {0x41d0c, "Neoverse-N1"}, {0x41d0d, "Cortex-A77"},    {0x41d40, "Neoverse-V1"},
     {0x41d41, "Cortex-A78"},  {0x41d42, "Cortex-A78AE"},  {0x41d44, "Cortex-X1"},
     {0x41d46, "Cortex-A510"}, {0x41d47, "Cortex-A710"},   {0x41d48, "Cortex-X2"},
     {0x41d49, "Neoverse-N2"}, {0x41d4d, "Cortex-A715"},   {0x41d4e, "Cortex-X3"},
     {0x41d4f, "Neoverse-V2"}, {0x41d80, "Cortex-A520"},   {0x41d81, "Cortex-A720"},
     {0x41d82, "Cortex-X4"},   {0x41d83, "Neoverse-V3AE"}, {0x41d84, "Neoverse-V3"},
     {0x41d85, "Cortex-X925"}, {0x41d87, "Cortex-A725"},   {0x41d8e, "Neoverse-N3"},
     {0x42516, "ThunderX2"},   {0x430a1, "ThunderX"},      {0x430af, "ThunderX2"},
     {0x46001, "A64FX"},       {0x48d01, "Kunpeng-920"},   {0x4e000, "Denver"},
     {0x4e003, "Denver 2"},    {0x4e004, "Carmel"},        {0x4e010, "Olympus"},
     {0x50000, "X-Gene"},      {0x51001, "Oryon"},         {0x6dd49, "Cobalt 100"},
     {0xc0ac3, "Ampere-1"},    {0xc0ac4, "Ampere-1a"}});

std::string arm_name_or_number(std::span<const ArmName> table, unsigned key, const char* label,
                               unsigned number) {
  if (const ArmName* const found = find_by(table, key, &ArmName::first))
    return std::string(found->second);
  std::array<char, 32> words{};
  std::snprintf(words.data(), words.size(), "%s 0x%x", label, number);
  return words.data();
}

// On Arm, `model name` is absent, or the same on very different chips.
void describe_arm(const std::map<unsigned, CpuEntry>& entries, Cpu& cpu) {
  std::vector<std::string> names;
  for (const auto& [number, entry] : entries) {
    const unsigned implementer = hexadecimal(entry_of(entry, "CPU implementer"));
    const unsigned part = hexadecimal(entry_of(entry, "CPU part"));
    const std::string name = arm_name_or_number(arm_cores, implementer << 12U | part, "part", part);
    fill_if_absent(cpu.vendor,
                   arm_name_or_number(arm_implementers, implementer, "implementer", implementer));
    if (!contains(names, name)) cpu.core_types.push_back({names.emplace_back(name), {}});
    std::ranges::find(cpu.core_types, name, &CoreType::name)->cpus.insert(number);
  }
  cpu.vendor_id = cpu.vendor;
  cpu.model = text::join(names, " + ");
  const std::vector<std::string_view> features =
      text::words(entry_of(entries.begin()->second, "Features"));
  cpu.architecture = std::string(contains(features, "asimd") ? "aarch64" : "armv7l");
}

void describe_x86(const SystemRoot& root, const CpuEntry& first, Cpu& cpu) {
  const std::string_view vendor = entry_of(first, "vendor_id");
  cpu.architecture = std::string("x86_64");
  cpu.vendor = cpu.vendor_id = unless_empty(vendor);
  for (const char* brand : {"Intel", "AMD", "Hygon"}) {
    if (text::contains(vendor, brand)) cpu.vendor_id = std::string(brand);
  }
  cpu.model = unless_empty(entry_of(first, "model name"));
  for (const auto& [unit, name] : {std::pair{"cpu_core", "performance"},
                                   {"cpu_atom", "efficiency"},
                                   {"cpu_lowpower", "low-power efficiency"}}) {
    auto cpus =
        parse_cpu_list(root.text(std::string("/sys/devices/") + unit + "/cpus").text_or(""));
    if (!cpus.empty()) cpu.core_types.push_back({name, std::move(cpus)});
  }
}

}  // namespace

std::map<unsigned, CpuEntry> read_cpuinfo(const SystemRoot& root) {
  const std::string content = root.file("/proc/cpuinfo", 64U << 20U).text_or("");
  const std::vector<std::string_view> wanted = text::split(
      "vendor_id,cpu family,model,model name,flags,physical id,core id,Features,CPU "
      "implementer,CPU part,cpu",
      ',');
  std::map<unsigned, CpuEntry> entries;
  CpuEntry anywhere;
  CpuEntry* current = &anywhere;
  for (const std::string_view line : text::split(content, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = text::trim(line.substr(0, colon));
    const std::string_view value = text::trim(line.substr(colon + 1));
    const auto number = key == "processor" ? text::parse_integer<unsigned>(value) : std::nullopt;
    if (number && *number < max_cpus) current = &entries[*number];
    if (!contains(wanted, key)) continue;
    current->emplace(key, value);
    anywhere.emplace(key, value);
  }
  if (entries.empty() && !anywhere.empty()) entries[0] = {};
  for (auto& [number, entry] : entries) entry.insert(anywhere.begin(), anywhere.end());
  return entries;
}

Cpu read_cpu(const SystemRoot& root, const std::map<unsigned, CpuEntry>& entries) {
  Cpu cpu;
  if (!entries.empty()) {
    const CpuEntry& first = entries.begin()->second;
    if (first.contains("CPU implementer")) {
      describe_arm(entries, cpu);
    } else if (first.contains("flags")) {
      describe_x86(root, first, cpu);
      const std::vector<std::string_view> flags = text::words(entry_of(first, "flags"));
      cpu.has_vbmi = contains(flags, "avx512vbmi");
      cpu.has_vbmi2 = contains(flags, "avx512_vbmi2");
      // In AMD's family 17h, the models from 30h on are Zen 2.
      cpu.is_zen1 = entry_of(first, "vendor_id") == "AuthenticAMD" &&
                    entry_of(first, "cpu family") == "23" &&
                    text::parse_integer<unsigned>(entry_of(first, "model")).value_or(0x30) < 0x30;
    } else {
      cpu.model = unless_empty(entry_of(first, "cpu"));
      if (entry_of(first, "cpu").starts_with("POWER"))
        cpu.vendor = cpu.vendor_id = std::string("IBM");
    }
    cpu.instruction_sets = common_instruction_sets(entries);
  }
  for (const auto& [instruction_set, isa] : isas) {
    if (cpu.has(instruction_set)) fill_if_absent(cpu.isa, std::string(isa));
  }
  if (utsname names{}; root.is_real() && uname(&names) == 0)
    cpu.architecture = std::string(names.machine);
  return cpu;
}

std::set<unsigned> parse_cpu_list(std::string_view list) {
  std::set<unsigned> cpus;
  for (const std::string_view range : text::split(text::trim(list), ',')) {
    const auto first = text::parse_integer<unsigned>(range.substr(0, range.find('-')));
    const auto last = text::parse_integer<unsigned>(range.substr(range.find('-') + 1));
    if (!first || !last) continue;
    for (unsigned cpu = *first; cpu <= *last && cpu < max_cpus; ++cpu) cpus.insert(cpus.end(), cpu);
  }
  return cpus;
}

}  // namespace gwatt::sysinfo
