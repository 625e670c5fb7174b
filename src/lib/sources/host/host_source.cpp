#include "lib/sources/host/host_source.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

using enum HostField;

Value number_or_error(std::string_view word) {
  const auto number = text::parse_number(word);
  return number ? Value(*number) : Reason::error;
}

void read_load(const SystemRoot& root, Host& host) {
  const Value file = root.file("/proc/loadavg");
  const std::string line = file.text_or("");
  std::vector<std::string_view> loads = text::words(line);
  loads.resize(3);
  host[load_1] = file.present() ? number_or_error(loads[0]) : file;
  host[load_5] = file.present() ? number_or_error(loads[1]) : file;
  host[load_15] = file.present() ? number_or_error(loads[2]) : file;
}

void read_memory(const SystemRoot& root, Host& host) {
  const Value file = root.bytes("/proc/meminfo");
  host[ram_used] = host[ram_total] = file.reason().value_or(Reason::error);
  const std::string lines = file.text_or("");
  const auto mib = [&](std::string_view key) -> std::optional<double> {
    const std::string_view rest = text::line_after(lines, key).value_or("");
    const auto kib = text::parse_number(rest.substr(0, rest.find(' ')));
    return kib ? std::optional(*kib / 1024) : std::nullopt;
  };
  host[swap_used] = host[swap_total] = file.reason().value_or(Reason::unsupported);
  if (const auto swap = mib("SwapTotal:")) {
    host[swap_total] = std::round(*swap);
    if (const auto unused = mib("SwapFree:"))
      host[swap_used] = std::round(std::max(*swap - *unused, 0.0));
  }
  const auto total = mib("MemTotal:");
  if (!total) return;
  host[ram_total] = std::round(*total);
  if (const auto available = mib("MemAvailable:")) {
    host[ram_used] = std::round(std::max(*total - *available, 0.0));
  }
}

}  // namespace

void HostSource::sample(const Query& query, Snapshot& snapshot) {
  if (query.hostname) snapshot.hostname = read_hostname();
  if (query.host_fields.overlaps({cpu_util, cpu_count}) || query.core_fields.has(CoreField::core))
    read_cpu(query, snapshot.host);
  if (query.host_fields.overlaps({load_1, load_5, load_15})) read_load(root_, snapshot.host);
  // A GPU without memory of its own reports the host's.
  if (query.host_fields.overlaps({ram_used, ram_total, swap_used, swap_total}) ||
      query.gpu_fields.overlaps({GpuField::mem_used, GpuField::mem_free, GpuField::mem_total})) {
    read_memory(root_, snapshot.host);
  }
}

Value HostSource::read_hostname() const {
  if (root_.is_real()) {
    utsname names{};
    return uname(&names) == 0 ? Value(std::string(names.nodename)) : Reason::error;
  }
  Value file = root_.file("/proc/sys/kernel/hostname");
  if (!file.present()) file = root_.file("/etc/hostname");
  return file.present() ? Value(std::string(text::trim(*file.text()))) : file;
}

void HostSource::read_cpu(const Query& query, Host& host) {
  const Value file = root_.file("/proc/stat", std::size_t{1} << 20U);
  host[cpu_util] = host[cpu_count] = file.reason().value_or(Reason::error);
  const std::string content = file.text_or("");
  const std::vector<std::string_view> lines = text::split(content, '\n');
  if (!lines.front().starts_with("cpu ")) return;
  const auto cpus = static_cast<std::size_t>(
      std::count_if(lines.begin() + 1, lines.end(),
                    [](std::string_view line) { return line.starts_with("cpu"); }));
  host[cpu_util] = total_load_.update(lines.front(), std::max<std::size_t>(cpus, 1));
  if (cpus > 0 && host[cpu_util] != Reason::error) host[cpu_count] = static_cast<double>(cpus);
  if (query.core_fields.has(CoreField::core))
    host.cores = cores_.read(root_, content, query.core_fields);
}

}  // namespace gwatt
