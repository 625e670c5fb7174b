#include "lib/control/journal.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/checksum.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr std::string_view system_directory = "/run/gwatt";
constexpr std::string_view first_line_prefix = "gwatt journal ";
constexpr std::string_view checksum_prefix = "checksum ";

std::string prefix_of(const TargetMachine& machine) {
  if (machine.is_real()) return "gwatt-lease-";
  return "gwatt-made-up-lease-" + std::to_string(geteuid()) + "-" +
         text::hexadecimal(text::checksum_of(machine.sysroot)) + "-";
}

std::string boot_id() {
  const Value id = os::read_file("/proc/sys/kernel/random/boot_id");
  return std::string(text::trim(id.text_or("unknown")));
}

bool is_plain_word(std::string_view word) {
  return std::ranges::all_of(word, [](char letter) {
    return letter == '_' || letter == '-' || (letter >= '0' && letter <= '9') ||
           (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
  });
}

std::string process_text(const JournalProcess& process) {
  return std::to_string(process.pid) + " " + std::to_string(process.start_ticks);
}

[[noreturn]] void throw_unusable_journal(const std::string& path, const std::string& problem) {
  throw Error(Failure::failed,
              "the journal " + path + " " + problem +
                  ", so the GPU's earlier settings are not known. Look at them with "
                  "`gwatt clocks`, reboot or set them by hand, and remove that file");
}

std::optional<LeaseJournal> parse_body(std::string_view body) {
  const auto numbers = [&](std::string_view key) {
    std::vector<std::uint64_t> found;
    for (const std::string_view word : text::words(text::line_after(body, key).value_or(""))) {
      if (const auto number = text::parse_integer<std::uint64_t>(word)) found.push_back(*number);
    }
    return found;
  };
  const std::vector<std::uint64_t> holder = numbers("holder ");
  const std::vector<std::uint64_t> guard = numbers("guard ");
  const auto held = parse_values(text::line_after(body, "held ").value_or(""));
  if (holder.size() != 3 || guard.size() != 2 || !held) return std::nullopt;
  LeaseJournal journal{{static_cast<unsigned>(holder[0]), holder[1]},
                       static_cast<uid_t>(holder[2]),
                       {static_cast<unsigned>(guard[0]), guard[1]},
                       *held,
                       {}};
  for (const SettingInfo& info : setting_table) {
    const auto line = text::line_after(body, "saved " + std::string(info.name) + " ");
    if (!line) continue;
    const std::vector<std::string_view> words = text::words(*line);
    if (words.empty() || !std::ranges::all_of(words, is_plain_word)) return std::nullopt;
    journal.saved[info.kind].assign(words.begin(), words.end());
  }
  return journal;
}

}  // namespace

std::string TargetMachine::directory() const {
  const std::string chosen = os::get_env("GWATT_RUNTIME_DIR").value_or("");
  return !chosen.empty() ? chosen : std::string(is_real() ? system_directory : "/dev/shm");
}

std::string TargetMachine::journal_path(const std::string& device) const {
  return directory() + "/" + prefix_of(*this) + device;
}

bool is_device_id(std::string_view id) {
  constexpr std::size_t max_size = 64;
  return id == "jetson" || text::canonical_pci_address(id) == id ||
         (id.starts_with("GPU-") && id.size() <= max_size && is_plain_word(id));
}

std::optional<JournalProcess> JournalProcess::of(unsigned pid) {
  const std::optional<ProcessStat> stat = read_stat(pid);
  if (!stat || stat->ended) return std::nullopt;
  return JournalProcess{pid, static_cast<std::uint64_t>(stat->start_ticks.number_or(0))};
}

bool JournalProcess::is_running() const {
  if (const std::optional<ProcessStat> stat = read_stat(pid)) {
    return !stat->ended && stat->start_ticks.number() == static_cast<double>(start_ticks);
  }
  // /proc may hide other users' processes.
  return is_hidden_process(pid);
}

std::string LeaseJournal::user_name() const { return read_user_name(user); }

std::string LeaseJournal::describe_holder() const {
  const std::optional<ProcessStat> stat =
      holder.is_running() ? read_stat(holder.pid) : std::nullopt;
  return "process " + std::to_string(holder.pid) + (stat ? " (" + stat->short_name + ")" : "") +
         " of " + user_name();
}

std::string LeaseJournal::text() const {
  std::string body = std::string(first_line_prefix) + std::to_string(journal_version) + "\nboot " +
                     boot_id() + "\nholder " + process_text(holder) + " " + std::to_string(user) +
                     "\nguard " + process_text(guard) + "\nheld " + values_text(held) + "\n";
  for (const auto& [kind, words] : saved) {
    body.append("saved ").append(info_of(kind).name).append(" " + text::join(words, " ") + "\n");
  }
  return body + std::string(checksum_prefix) + text::hexadecimal(text::checksum_of(body)) + "\n";
}

std::optional<LeaseJournal> LeaseJournal::read(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || (status.st_uid != 0 && status.st_uid != geteuid())) {
    throw_unusable_journal(path, "is not a plain file of root's or yours");
  }
  const Value file = os::read_file(path, 4096);
  if (file.reason() == Reason::unsupported) return std::nullopt;
  const std::string content = file.text_or("");
  const auto version =
      text::parse_integer<int>(text::line_after(content, first_line_prefix).value_or(""));
  const std::string_view boot = text::line_after(content, "boot ").value_or("");
  const std::string this_boot = boot_id();
  // A reboot has reset every setting, whatever else the file says.
  if (version && boot.size() == this_boot.size() && boot != this_boot) return std::nullopt;
  if (version > journal_version) {
    throw Error(Failure::failed, "the journal " + path + " has format version " +
                                     std::to_string(version.value_or(0)) + ". Upgrade gwatt");
  }
  const std::string_view body = std::string_view(content).substr(0, content.rfind(checksum_prefix));
  const bool is_whole =
      version && boot == this_boot &&
      text::line_after(content, checksum_prefix) == text::hexadecimal(text::checksum_of(body));
  std::optional<LeaseJournal> journal = is_whole ? parse_body(body) : std::nullopt;
  if (!journal) throw_unusable_journal(path, "is damaged");
  return journal;
}

std::vector<JournalFile> list_journals(const TargetMachine& machine) {
  std::set<std::string> directories{machine.directory()};
  if (machine.is_real()) directories.emplace(system_directory);
  const std::string prefix = prefix_of(machine);
  std::vector<JournalFile> files;
  for (const std::string& directory : directories) {
    for (const std::string& name : os::list_directory(directory)) {
      if (!name.starts_with(prefix) || !is_device_id(name.substr(prefix.size()))) continue;
      files.push_back(
          {name.substr(prefix.size()), std::string(directory).append("/").append(name)});
    }
  }
  return files;
}

}  // namespace gwatt::control
