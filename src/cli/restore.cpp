#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "lib/control/devices.hpp"
#include "lib/control/guard_link.hpp"

namespace gwatt::cli {
namespace {

using namespace control;

// Returns what to tell; nothing for a journal that is from another boot, or has just gone.
std::string repair(const World& world, const JournalFile& file) {
  const std::optional<Journal> journal = Journal::read(file.path);
  if (!journal) return "";
  if (journal->holder.is_running())
    return "left alone, since " + journal->holder_in_words() + " holds it";
  GuardLink link(world, file.device);
  if (file.path != world.journal_path(file.device)) link.insist_on_sudo();
  link.ask("release");
  if (Journal::read(file.path).value_or(Journal()).holder == journal->holder) {
    throw Error(Failure::failed,
                "its journal is " + file.path + ". Run this without GWATT_RUNTIME_DIR");
  }
  return "put back from " + values_in_words(journal->held);
}

// They only give the messages their numbers, so restoring goes on without them.
std::vector<Device> devices_if_any(const Settings& settings) {
  try {
    return find_devices(settings, {});
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

int run_restore(const SourceOptions& source) {
  const World world = world_of(source.settings);
  std::vector<JournalFile> files = list_journals(world);
  std::vector<Device> devices;
  if (const std::optional<Selection> selection = live_selection(source)) {
    devices = find_devices(source.settings, selection);
    std::erase_if(files, [&](const JournalFile& file) {
      return std::ranges::count(devices, file.device, &Device::id) == 0;
    });
  } else if (!files.empty()) {
    devices = devices_if_any(source.settings);
  }
  int status = 0;
  bool has_told = false;
  for (const JournalFile& file : files) {
    const std::string whose = title_of_device(file.device, devices) + ": ";
    try {
      const std::string outcome = repair(world, file);
      if (!outcome.empty()) tell(whose + outcome);
      has_told = has_told || !outcome.empty();
    } catch (const Error& error) {
      tell(Error(error.failure(), whose + error.what(), error.details()));
      status = std::max(status, static_cast<int>(error.failure()));
    }
  }
  if (!has_told && status == 0) tell("nothing to restore");
  return status;
}

}  // namespace gwatt::cli
