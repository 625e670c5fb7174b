// The names behind the implementer and part numbers of an Arm core's main id register.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <string_view>

namespace gwatt::sysinfo {

inline std::string arm_name_or_number(const auto& table, unsigned key, const char* label,
                                      unsigned number) {
  const auto* const found =
      std::ranges::find(table, key, [](const auto& entry) { return entry.first; });
  if (found != table.end()) return std::string(found->second);
  std::array<char, 32> words{};
  std::snprintf(words.data(), words.size(), "%s 0x%x", label, number);
  return words.data();
}

inline std::string arm_implementer_name(unsigned implementer) {
  constexpr auto names = std::to_array<std::pair<unsigned, std::string_view>>({{0x41, "ARM"},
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
  return arm_name_or_number(names, implementer, "implementer", implementer);
}

inline std::string arm_core_name(unsigned implementer, unsigned part) {
  // Each key is the implementer's two hexadecimal digits, followed by the part's three.
  constexpr auto names = std::to_array<std::pair<unsigned, std::string_view>>(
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
  return arm_name_or_number(names, implementer << 12U | part, "part", part);
}

}  // namespace gwatt::sysinfo
