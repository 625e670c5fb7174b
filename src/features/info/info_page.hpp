// `gwatt info`: the facts about a machine in sections, as text or as Markdown for a bug report.
#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"
#include "render/line.hpp"

namespace gwatt::app {

struct InfoSection {
  struct Entry {
    std::string label, words;
    Tone tone = Tone::plain;
    bool is_private = false;       ///< A bug report leaves this entry out.
    bool may_name_people = false;  ///< The entry holds paths or a program's output.
  };

  std::string title;
  std::vector<Entry> entries;
};

std::vector<InfoSection> info_sections(const sysinfo::MachineInfo& machine, const Value& ip_address,
                                       const sysinfo::PythonEnvironment& environment);

std::string info_text(const std::vector<InfoSection>& sections, const Display& display);

/// The names that are masked in a bug report.
struct PrivateNames {
  std::string home, user, hostname, ip_address;
};

std::string info_markdown(const std::vector<InfoSection>& sections, const PrivateNames& secrets);

}  // namespace gwatt::app
