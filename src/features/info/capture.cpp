#include "features/info/capture.hpp"

#include <unistd.h>

#include "lib/monitor/monitor.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using Files = std::map<std::string, std::string>;

// Processes are never asked for, so only these can tell who or where the user is.
bool is_private(std::string_view path) {
  return path.ends_with("/hostname") || path.ends_with("/unique_id") ||
         (path.starts_with("/proc/") && path.find_first_of("0123456789") == 6);
}

// KFD's properties hold serial numbers, and a configuration file whatever its owner wrote there.
std::string without_private_lines(std::string_view path, const std::string& content) {
  const bool modes = path.ends_with("/nvpmodel.conf");
  if (!modes && !path.ends_with("/properties")) return content;
  std::string kept;
  for (const std::string_view line : text::split(content, '\n')) {
    const std::vector<std::string_view> words = text::words(line);
    if (modes && words.size() >= 4 && words[0] == "<" && words[1] == "POWER_MODEL") {
      kept += text::join({words.begin(), words.begin() + 4}, " ") + " >\n";
    } else if (!modes && !words.empty() && words[0] != "unique_id" && words[0] != "hive_id") {
      kept.append(line) += '\n';
    }
  }
  return kept;
}

Snapshot without_identities(Snapshot snapshot) {
  snapshot.hostname = {};
  for (Gpu& gpu : snapshot.gpus) {
    gpu[GpuField::uuid] = {};
    gpu.processes = {};
    for (MigInstance& instance : gpu.mig.items) instance[MigField::uuid] = {};
  }
  return snapshot;
}

}  // namespace

Files capture_files(const MonitorSettings& settings) {
  Query query = Query::everything();
  query.process_fields = {};
  query.gpu_fields.remove(GpuField::mem_unattributed);
  query.gpu_fields.remove(GpuField::process_list);
  query.may_list_processes = false;
  FileReadLog journal;
  Monitor monitor(settings, &journal);
  monitor.warm_up(query);
  const Snapshot snapshot = monitor.sample(query);

  Files files{{"snapshot.json", snapshot_json(without_identities(snapshot)) + "\n"}};
  std::string notes = "gwatt " GWATT_VERSION "\n";
  for (const std::string& notice : snapshot.notices) notes += notice + "\n";
  for (const auto& [path, content] : journal) {
    if (is_private(path)) continue;
    if (const auto reason = content.reason()) {
      if (*reason != Reason::unsupported)
        notes.append(path).append(": ").append(name_of(*reason)) += '\n';
    } else {
      files[path.substr(1)] = without_private_lines(path, *content.text());
    }
  }
  files["notes.txt"] = notes;
  return files;
}

}  // namespace gwatt::app
