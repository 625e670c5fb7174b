// Reads the dump of NVML calls that scripts/check-hardware writes. docs/reference/hardware-check.md
// has the format.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/sources/nvml/abi.hpp"

namespace gwatt::replay {

struct Answer {
  nvml::Status status = nvml::Status::not_supported;
  std::vector<std::string> outputs;  ///< The bytes behind each pointer, in the arguments' order.
};

class Dump {
 public:
  /// The dump that GWATT_SIM names. It is read once, and is empty if there is a mistake.
  static const Dump& instance();

  /// The cause and the remedy, or nothing.
  [[nodiscard]] const std::string& mistake() const { return mistake_; }

  /// `call` is a function's name and its inputs, separated by spaces.
  [[nodiscard]] Answer find(const std::string& call) const;

 private:
  std::string load(std::string_view options);
  bool add_line(std::string_view line);

  std::map<std::string, Answer> answers_;
  std::set<std::string, std::less<>> absent_;
  std::string mistake_;
};

}  // namespace gwatt::replay
