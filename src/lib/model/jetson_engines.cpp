#include "lib/model/jetson_engines.hpp"

#include <array>

#include "lib/model/generic.hpp"

namespace gwatt::jetson {

std::optional<std::string> engine_name(std::string_view label) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"ape", "dla", "nvdec", "nvenc", "nvjpg", "ofa", "pva", "se", "vic"});
  if (label.ends_with("_FREQ")) label.remove_suffix(5);
  std::string number;
  if (!label.empty() && label.back() >= '0' && label.back() <= '9') {
    number = label.back();
    label.remove_suffix(1);
  }
  std::string kind(label);
  for (char& letter : kind) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  if (kind == "nvdla") kind = "dla";
  if (kind == "msenc") kind = "nvenc";  // This is the encoder's name on older releases.
  if (!contains(kinds, kind)) return std::nullopt;
  if (kind == "dla" || kind == "pva") return kind + (number.empty() ? "0" : number);
  return number == "0" ? kind : kind + number;
}

}  // namespace gwatt::jetson
