#include <span>

#include <algorithm>

#include "features/top/state/scene.hpp"

namespace gwatt::app {
namespace {

struct HelpEntry {
  std::string_view term, meaning;  // A heading has no meaning.
};

constexpr auto entries = std::to_array<HelpEntry>({
    {"Move", ""},
    {"Up Down", "Select a process or a GPU; also PgUp, PgDn, Home, End"},
    {"Tab", "Between GPUs and processes"},
    {"Enter", "Details of the selection; fold a group"},
    {"Left Right", "Scroll the commands"},
    {"Esc", "Back; clear the filter, then the selection"},
    {"Mouse", "Click to select, again for details; click a heading to sort"},
    {"Arrange", ""},
    {"< > F6", "Sort by the column before or after; also , and ."},
    {"M U P N E", "Sort by memory, utilisation, CPU, PID, energy"},
    {"r", "Reverse the order"},
    {"/ F4", "Filter by words; user:NAME and gpu:N match exactly"},
    {"u", "Only the selected process's user, or only you"},
    {"g", "Group by user, by job, or not at all"},
    {"c", "Compact: a row for each GPU"},
    {"Time", ""},
    {"Space p", "Pause. Energy and history go on behind it"},
    {"+ -", "A longer or shorter interval; in a replay, faster or slower"},
    {"Left Right", "In a replay, 10 s back or on; [ and ] go 5 min"},
    {"0 to 9", "In a replay, to that tenth of the file"},
    {"[ and n", "Live, back into this machine's history; and to now again"},
    {"Act", ""},
    {"k F9", "Send a signal, after a question; T, K, I choose TERM, KILL, INT"},
    {"Ctrl+L", "Draw the screen anew"},
    {"q F10", "Quit; also Ctrl+C"},
    {"Read", ""},
    {"- and ?", "Not offered; offered but not read. A GPU's details say why"},
    {"Energy", "The process's estimated share of its GPU's, since gwatt began"},
    {"Rate Each", "Its job's own counter, and the joules for each unit"},
    {"Idle", "How long it has held memory unused"},
    {">", "At least that much: a part of the time was not seen"},
    {"PCIe", "Bytes a second out of the GPU (up) and into it (down)"},
    {"! and r", "Where words have no room: throttled or a fault; reserved"},
});

constexpr auto cluster_entries = std::to_array<HelpEntry>({
    {"Move", ""},
    {"Up Down", "Select; also Left, Right, PgUp, PgDn, Home, End, the mouse"},
    {"Tab", "Between hosts and jobs"},
    {"Enter", "A host's GPUs with their history, or a job's GPUs"},
    {"Esc", "Back; clear the filter, then the selection"},
    {"Arrange", ""},
    {"f", "Only the hosts with a free GPU"},
    {"/ F4",
     "Filter by words of a host, model, user or job. user:NAME, host:NAME, job:ID and "
     "is:free, busy, idle, faulty or unknown match exactly"},
    {"u", "Only the selected job's user, or only you"},
    {"< > F6", "Sort by the column before or after; r reverses"},
    {"F M U P N", "Sort by free GPUs, memory, utilisation, power, host name"},
    {"g", "A row for each user, or for each job"},
    {"c", "A row for each host, even if they must scroll"},
    {"Time", ""},
    {"Space p", "Pause"},
    {"+ -", "A longer or shorter interval. Values change only with a scrape"},
    {"q F10", "Quit; also Ctrl+C"},
    {"Read", ""},
    {"free",
     "As for `gwatt pick`. A GPU that a scheduler has given out, but that has no process "
     "yet, looks free"},
    {"held idle", "Its jobs have not used it for a minute"},
    {"faulty", "Lost, stalled or missing"},
    {"unknown", "Its host is silent, or does not tell enough"},
    {"Power", "A job's is its estimated share, and 0 while it is idle"},
});

}  // namespace

std::vector<Line> help_lines(const Scene& scene) {
  constexpr std::size_t indent = 14;
  const std::size_t room = std::max(scene.display.columns, indent + 10) - indent;
  std::vector<Line> lines;
  const bool is_cluster =
      scene.playback.origin == PlaybackKind::cluster && !scene.view.cluster_choices;
  for (const auto& [term, meaning] :
       is_cluster ? std::span<const HelpEntry>(cluster_entries) : entries) {
    if (meaning.empty()) {
      lines.emplace_back(term, Tone::strong);
      continue;
    }
    const Line start = Line("  ").add(term, Tone::accent);
    append_all(lines, hanging(start, indent, wrap(meaning, room, SIZE_MAX)));
  }
  return lines;
}

}  // namespace gwatt::app
