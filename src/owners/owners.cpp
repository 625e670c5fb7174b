#include "owners/owners.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "os/file.hpp"
#include "text/strings.hpp"

namespace gwatt {
namespace {

constexpr std::size_t longest_command = 16384;
constexpr auto reread_after = std::chrono::seconds(5);  // Programs change their titles and users.

bool in_container_of_nvidia_host(const std::string& root) {
  const std::string initial_namespace = "pid:[4026531836]";  // Fixed in the kernel.
  return os::exists(root + "/proc/driver/nvidia/version") &&
         os::read_link(root + "/proc/self/ns/pid").value_or(initial_namespace) != initial_namespace;
}

bool has_nvidia_device_open(const std::string& directory) {
  return std::ranges::any_of(os::list_directory(directory + "/fd"), [&](const std::string& name) {
    return os::read_link(directory + "/fd/" + name).value_or("").starts_with("/dev/nvidia");
  });
}

Value read_command(const std::string& directory, const std::string& short_name) {
  std::string line = os::read_file(directory + "/cmdline", longest_command).text_or("");
  line.erase(line.find_last_not_of(std::string_view("\0 ", 2)) + 1);
  std::ranges::replace(line, '\0', ' ');
  return line.empty() ? short_name : line;  // A process that is exiting has none.
}

Value read_uid(const std::string& directory) {
  Value status = os::read_file(directory + "/status");
  if (!status.present()) return status;
  const auto ids = text::words(text::line_after(*status.text(), "Uid:").value_or(""));
  return ids.empty() ? Reason::error : Value(std::string(ids.front()));
}

std::string read_user_name(const std::string& root, const std::string& uid) {
  if (!root.empty()) {
    const std::string accounts = os::read_file(root + "/etc/passwd", 1U << 24U).text_or("");
    for (const std::string_view line : text::split(accounts, '\n')) {
      const std::vector<std::string_view> parts = text::split(line, ':');
      if (parts.size() > 2 && parts[2] == uid) return std::string(parts[0]);
    }
    return uid;
  }
  passwd account{};
  passwd* found = nullptr;
  std::string storage(16384, '\0');
  if (const auto id = text::parse_integer<uid_t>(uid)) {
    getpwuid_r(*id, &account, storage.data(), storage.size(), &found);
  }
  return found != nullptr ? found->pw_name : uid;
}

}  // namespace

struct Owners::Lookup {
  std::mutex mutex;
  Value result = Reason::stalled;
  bool running = false;

  Value get() {
    const std::lock_guard lock(mutex);
    return result;
  }
};

Owners::Owners(std::string root)
    : root_(std::move(root)), pids_may_be_foreign_(in_container_of_nvidia_host(root_)) {}

void Owners::describe(Snapshot& snapshot, os::Instant deadline) {
  std::vector<std::pair<Process*, const Known*>> rows;
  std::map<unsigned, Known> seen;
  for (Gpu& gpu : snapshot.gpus) {
    for (Process& process : gpu.processes.items) {
      if (process[ProcessField::user].present()) continue;
      const auto pid = static_cast<unsigned>(process[ProcessField::pid].number().value_or(0));
      const auto [entry, is_new] = seen.try_emplace(pid);
      if (is_new) entry->second = identify(pid);
      rows.emplace_back(&process, &entry->second);
    }
  }
  errands_.wait(deadline);
  for (const auto& [process, known] : rows) {
    (*process)[ProcessField::user] = user_name(known->uid);
    (*process)[ProcessField::command] = known->command ? known->command->get() : known->uid;
  }
  processes_.swap(seen);
}

Owners::Known Owners::identify(unsigned pid) {
  const std::string directory = root_ + "/proc/" + std::to_string(pid);
  const auto unknown = [](Reason reason) { return Known{"", reason, "", nullptr, {}}; };
  const Value stat = os::read_file(directory + "/stat");
  if (const auto reason = stat.reason()) return unknown(why_not_found(pid, *reason));

  // The name is between the first "(" and the last ")", and may hold both.
  const std::string& line = *stat.text();
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (close == std::string::npos || open > close) return unknown(Reason::error);
  const auto columns = text::words(std::string_view(line).substr(close + 1));
  const std::string start_time(columns.size() > 19 ? columns[19] : "");

  const auto before = processes_.find(pid);
  const bool same = before != processes_.end() && before->second.command &&
                    before->second.start_time == start_time;
  const os::Instant now = os::Clock::now();
  if (same && now - before->second.read_at < reread_after) return before->second;
  if (pids_may_be_foreign_ && !has_nvidia_device_open(directory)) {
    return unknown(Reason::no_permission);
  }

  Known known{start_time, read_uid(directory), line.substr(open + 1, close - open - 1),
              same ? before->second.command : std::make_shared<Lookup>(), now};
  look_up(known.command,
          [directory, name = known.short_name] { return read_command(directory, name); });
  if (const std::string* uid = known.uid.text(); uid != nullptr && !user_names_.contains(*uid)) {
    look_up(user_names_[*uid] = std::make_shared<Lookup>(),
            [root = root_, id = *uid] { return Value(read_user_name(root, id)); });
  }
  return known;
}

Reason Owners::why_not_found(unsigned pid, Reason reading) const {
  if (reading != Reason::unsupported) return reading;
  if (pids_may_be_foreign_) return Reason::no_permission;
  // With hidepid, /proc denies that others' processes exist. Signal 0 only asks, and gets the
  // truth.
  const auto id = static_cast<pid_t>(pid);
  const bool hidden = root_.empty() && id > 0 && kill(id, 0) != 0 && errno == EPERM;
  return hidden ? Reason::no_permission : Reason::lost;
}

Value Owners::user_name(const Value& uid) const {
  if (!uid.present()) return uid;
  const Value name = user_names_.at(*uid.text())->get();
  return name.present() ? name : uid;
}

void Owners::look_up(const std::shared_ptr<Lookup>& lookup, std::function<Value()> work) {
  {
    const std::lock_guard lock(lookup->mutex);
    if (std::exchange(lookup->running, true)) return;
  }
  errands_.post([lookup, work = std::move(work)] {
    Value result = work();
    const std::lock_guard lock(lookup->mutex);
    lookup->result = std::move(result);
    lookup->running = false;
  });
}

}  // namespace gwatt
