#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"
#include "render/line.hpp"

namespace gwatt::app {

struct InfoSection {
  struct Entry {
    std::string label, words;
    Tone tone = Tone::plain;
    bool is_private = false;       ///< It is left out of a bug report.
    bool may_name_people = false;  ///< It holds paths, or what a program has printed.
  };

  std::string title;
  std::vector<Entry> entries;
};

std::vector<InfoSection> info_sections(const sysinfo::MachineInfo& machine, const Value& ip_address,
                                       const sysinfo::PythonEnvironment& environment);

std::string info_text(const std::vector<InfoSection>& sections, const Display& display);

/// What a bug report must not show.
struct Secrets {
  std::string home, user, hostname, ip_address;
};

std::string info_markdown(const std::vector<InfoSection>& sections, const Secrets& secrets);

}  // namespace gwatt::app
