#include "features/info/capture.hpp"

#include <unistd.h>

#include <cstdio>

#include "lib/monitor/monitor.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Processes are never queried, so only these files could identify the user or the host.
bool is_private(std::string_view path) {
  return path.ends_with("/hostname") || path.ends_with("/unique_id") ||
         (path.starts_with("/proc/") && path.find_first_of("0123456789") == 6);
}

// A board's /proc/cpuinfo may have its serial number.
std::string only_clock_lines(const std::string& cpuinfo) {
  std::string kept;
  for (const std::string_view line : text::split(cpuinfo, '\n')) {
    if (line.starts_with("processor") || line.starts_with("cpu MHz")) kept.append(line) += '\n';
  }
  return kept;
}

// KFD's properties hold serial numbers, and a configuration file whatever its owner wrote there.
std::string without_private_lines(std::string_view path, const std::string& content) {
  if (path == "/proc/cpuinfo") return only_clock_lines(content);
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

constexpr std::size_t tar_block = 512;

void append_tar_entry(std::string& archive, const std::string& path, char type,
                      const std::string& content) {
  std::string header(tar_block, '\0');
  const auto put_octal = [&](std::size_t offset, int digits, std::size_t number) {
    std::snprintf(&header[offset], static_cast<std::size_t>(digits) + 1, "%0*zo", digits, number);
  };
  path.copy(header.data(), 100);
  put_octal(100, 7, 0644);
  put_octal(108, 7, 0);
  put_octal(116, 7, 0);
  put_octal(124, 11, content.size());
  put_octal(136, 11, 946684800);  // A fixed time, late enough for tar not to warn of it.
  header.replace(148, 8, 8, ' ');
  header[156] = type;
  header.replace(257, 7, "ustar  ");
  std::size_t checksum = 0;
  for (const char byte : header) checksum += static_cast<unsigned char>(byte);
  put_octal(148, 6, checksum);
  archive.append(header).append(content).append(
      (tar_block - content.size() % tar_block) % tar_block, '\0');
}

}  // namespace

std::map<std::string, std::string> capture_files(const MonitorSettings& settings) {
  Query query = Query::everything().with_cores_and_engines();
  query.process_fields = {};
  query.gpu_fields.remove(GpuField::mem_unattributed);
  query.gpu_fields.remove(GpuField::process_list);
  query.may_list_processes = false;
  FileReadLog read_log;
  Monitor monitor(settings, &read_log);
  monitor.warm_up(query);
  const Snapshot snapshot = monitor.sample(query);

  std::map<std::string, std::string> files;
  files["snapshot.json"] = snapshot_json(without_identities(snapshot)) + "\n";
  std::string notes = "gwatt " GWATT_VERSION "\n";
  for (const std::string& notice : snapshot.notices) notes += notice + "\n";
  for (const auto& [path, content] : read_log) {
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

std::string tar_archive(const std::map<std::string, std::string>& files) {
  std::string archive;
  for (const auto& [path, content] : files) {
    if (path.size() >= 100) append_tar_entry(archive, "././@LongLink", 'L', path + '\0');
    append_tar_entry(archive, path, '0', content);
  }
  return archive.append(2 * tar_block, '\0');
}

}  // namespace gwatt::app
