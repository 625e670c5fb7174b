// What gwatt's processes leave for each other. A fuzzer cannot guess a checksum, so each input is
// read as it is, and again with the right checksums.

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "lib/control/guard/request.hpp"
#include "lib/control/journal.hpp"
#include "lib/metrics/job_aggregator.hpp"
#include "lib/metrics/jobs.hpp"
#include "lib/metrics/sections.hpp"
#include "lib/sources/nvml/gpu_cache.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "targets.hpp"

#include "lib/metrics/registry.hpp"

#include "lib/sources/nvml/probe/gpm.hpp"

#include "features/top/cluster/tables.hpp"

namespace gwatt::fuzz {
namespace {

using metrics::bytes_of;
using text::checksum_of;

// Changes the structure that lies at an offset, if there is room for one.
template <class Plain, class Change>
bool change_at(std::string& bytes, std::size_t offset, const Change& change) {
  Plain plain{};
  if (offset + sizeof plain > bytes.size()) return false;
  bytes.copy(reinterpret_cast<char*>(&plain), sizeof plain, offset);
  change(plain);
  bytes.replace(offset, sizeof plain, bytes_of(plain));
  return true;
}

std::string sealed_seat(std::string bytes) {
  using namespace metrics;
  std::size_t whole = sizeof(WorkerFileHeader);
  std::size_t end = 0;
  const auto seal = [&](RecordHeader& header) {
    header.checksum = metrics::checksum_of(
        header, std::string_view(bytes).substr(whole + sizeof header, header.payload_size));
    end = words_offset(whole, header) + header.word_count * sizeof(Word64);
  };
  while (change_at<RecordHeader>(bytes, whole, seal) && end <= bytes.size()) whole = end;
  change_at<WorkerFileHeader>(bytes, 0,
                              [&](WorkerFileHeader& header) { header.committed = whole; });
  return bytes;
}

// Prometheus drops a whole scrape for a series or a family that comes twice.
void require_scrapable(const metrics::AllJobMetrics& jobs) {
  std::string lines = metrics::jobs_text(jobs, {});
  std::erase(lines, '\t');
  require_printable(lines);
  std::set<std::string_view> seen;
  for (const std::string_view line : text::split(lines, '\n')) {
    if (line.empty() || line.starts_with("# HELP ")) continue;
    require(seen.insert(line.substr(0, line.rfind(' '))).second, "each series comes once", line);
  }
}

bool read_as_two_workers(std::string_view content) {
  using namespace metrics;
  const os::Descriptor file(open(scratch_file("seat", content).c_str(), O_RDONLY | O_CLOEXEC));
  ByteBudget budget(4U << 20U);
  OutputBudget room(1U << 20U);
  JobAggregator sum(0, "job", room);
  bool is_whole = true;
  try {
    const WorkerFileContents contents = read_worker_file(file, budget);
    sum.add_worker(0, true, contents);
    sum.add_worker(1, false, contents);
  } catch (const BadFile&) {
    is_whole = false;
  }
  AllJobMetrics jobs;
  std::vector<std::string> disputed;
  jobs.jobs.push_back(sum.finish(disputed));
  require_scrapable(jobs);
  return is_whole;
}

bool read_as_running_job(std::string_view content) {
  const std::string path = scratch_file("gwatt-metrics-0-0/job", content);
  const os::Descriptor member(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  metrics::try_lock(member, metrics::membership_lock_offset, metrics::LockMode::shared);
  const metrics::AllJobMetrics jobs = metrics::read_jobs(scratch_directory());
  require_scrapable(jobs);
  return !jobs.jobs.empty();
}

std::optional<control::LeaseJournal> read_journal(std::string_view content) {
  try {
    return control::LeaseJournal::read(scratch_file("journal", content));
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Of this boot, too.
std::string sealed_journal(std::string_view input) {
  static const std::string empty = control::LeaseJournal().text();
  std::string body;
  for (const std::string_view line : text::split(input, '\n')) {
    if (line.starts_with("checksum ")) break;
    if (line.starts_with("boot ")) {
      body.append("boot ").append(text::line_after(empty, "boot ").value_or(""));
    } else {
      body += line;
    }
    body += '\n';
  }
  return body + "checksum " + text::hexadecimal(checksum_of(body)) + "\n";
}

}  // namespace

bool seat(std::string_view input) {
  const std::string sealed = sealed_seat(std::string(input));
  if (sealed != input) read_as_two_workers(input);
  return read_as_two_workers(sealed);
}

bool job(std::string_view input) {
  std::string sealed(input);
  change_at<metrics::JobHeader>(sealed, 0, [](metrics::JobHeader& header) {
    header.checksum = metrics::checksum_of(header);
  });
  if (sealed != input) read_as_running_job(input);
  return read_as_running_job(sealed);
}

bool sections(std::string_view input) {
  using namespace metrics;
  std::string sealed(input);
  const auto seal = [](SectionRecord& record) {
    record.checksum = checksum_of(bytes_of(record).substr(sizeof record.checksum));
  };
  for (std::size_t offset = 0; change_at<SectionRecord>(sealed, offset, seal);) {
    offset += sizeof(SectionRecord);
  }
  const os::Descriptor file(open(scratch_file("run/sections", "").c_str(), O_WRONLY | O_CLOEXEC));
  const os::Descriptor runtime = open_runtime_directory(scratch_directory());
  const std::optional<JobDirectory> directory = JobDirectory::open(runtime, "run");
  if (!directory) return false;
  SectionReader reader(*directory);
  os::write_all(file.get(), sealed.append(input));
  const std::vector<SectionRecord> records = reader.take();
  for (const SectionRecord& record : records) {
    require(record.name_text().size() <= record.name.size(), "a name is within its record");
    require(record.nanoseconds >= 0 && record.time() <= os::Clock::now(),
            "an edge is from between the boot and now");
  }
  return !records.empty();
}

bool journal(std::string_view input) {
  read_journal(input);
  const std::optional<control::LeaseJournal> found = read_journal(sealed_journal(input));
  if (!found) return false;
  const std::string written = found->text();
  require_printable(written);
  const std::optional<control::LeaseJournal> again = read_journal(written);
  require(again && again->text() == written, "a journal reads back", written);
  return true;
}

// Nothing is carried out.
bool guard_request(std::string_view input) {
  using namespace control;
  try {
    const GuardRequest request = GuardRequest::parse(input);
    require(request.device.find('/') == std::string::npos && !request.device.starts_with('.'),
            "a device is no path", request.device);
    require_printable(request.device);
    require(parse_values(values_text(request.values)) == request.values, "values read back");
    const AllowedValues steps = AllowedValues::of_steps({210, 921.6, 1410});
    for (const auto& [knob, wanted] : request.values) {
      require(std::ranges::count(steps.steps, steps.snap(knob, wanted)) == 1,
              "only a step of the device's would be written");
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool guard_answer(std::string_view input) {
  using namespace control;
  try {
    const SettingState state = SettingState::parse(input);
    require(SettingState::parse(state.text()).text() == state.text(), "an answer reads back",
            input);
    if (state.choices) std::ignore = state.choices->snap(SettingKind::gpu_clock, 1000);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The topic, and what follows the GPU's index.
bool probe_packet(std::string_view input) {
  using namespace nvml;
  GpuCache cache;
  try {
    PacketReader packet(input);
    switch (packet.take<ProbeMessageType>()) {
      case ProbeMessageType::readings: cache.take_readings(packet); break;
      case ProbeMessageType::processes: cache.take_processes(packet); break;
      case ProbeMessageType::mig: cache.take_mig(packet); break;
      default: return false;
    }
  } catch (const std::out_of_range&) {  // NOLINT(bugprone-empty-catch): what came before stays.
  }
  Snapshot snapshot;
  Gpu& gpu = snapshot.gpus.emplace_back(cache.at(os::Instant(), GpuState::ok));
  gpu[GpuField::gpu] = 0;
  require_json(snapshot_json(snapshot));
  require_printable(render_table(snapshot, {}));
  return true;
}

}  // namespace gwatt::fuzz
