#include "cli/neighbours.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "analysis/free_gpus.hpp"
#include "cli/console.hpp"
#include "cli/reservation.hpp"
#include "monitor/monitor.hpp"
#include "os/ancestry.hpp"
#include "os/environment.hpp"
#include "owners/proc_files.hpp"
#include "text/strings.hpp"

namespace gwatt::cli {
namespace {

// One for each holder, in the order of the GPUs.
std::vector<std::string> notes_on_holders(const std::vector<Gpu>& gpus,
                                          const std::map<std::string, Reserver>& holders) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> titles;
  const auto add = [&](const std::vector<std::string>& names, const std::string& title) {
    const auto name = std::ranges::find_if(
        names, [&](const std::string& each) { return holders.contains(each); });
    if (name == names.end()) return;
    const std::string holder = holders.at(*name).in_words();
    if (!titles.contains(holder)) order.push_back(holder);
    titles[holder].push_back(title);
  };
  for (const Gpu& gpu : gpus) {
    const std::string index = std::to_string(gpu.index());
    add(reservation_names(gpu), index);
    for (const MigInstance& instance : gpu.mig.items) {
      add({instance[MigField::uuid].text_or("")},
          index + " MIG " + text::format_number(instance[MigField::mig].number().value_or(0)));
    }
  }
  std::vector<std::string> notes;
  notes.reserve(order.size());
  for (const std::string& holder : order)
    notes.push_back("GPU " + text::join(titles.at(holder), ", ") + ": reserved by " + holder);
  return notes;
}

// Under sudo, the user who called that.
std::string name_of_caller() {
  const auto caller = text::parse_integer<unsigned>(os::variable("SUDO_UID").value_or(""));
  return read_user_name(geteuid() == 0 ? caller.value_or(0) : getuid());
}

// A job whose user is hidden is not the caller's either.
void warn_of_others_jobs(const Gpu& gpu) {
  std::map<std::string, std::vector<Process>> jobs;
  for (const Process& process : gpu.processes.items) {
    if (is_job(process)) jobs[process[ProcessField::user].text_or("")].push_back(process);
  }
  if (!jobs.empty()) jobs.erase(name_of_caller());
  for (const auto& [user, theirs] : jobs) {
    tell("warning: GPU " + std::to_string(gpu.index()) + ": " + users_in_words(theirs) +
         ". Your settings can slow that work");
  }
}

void warn_of_others_reservations(const Snapshot& snapshot) {
  std::map<std::string, Reserver> holders = reserved_gpus(snapshot.simulated);
  std::erase_if(holders, [](const auto& entry) {
    const auto own = static_cast<unsigned>(getpid());
    return entry.second.pid == own || descends_from(own, entry.second.pid);
  });
  for (const std::string& note : notes_on_holders(snapshot.gpus, holders))
    tell("warning: " + note + ". Your settings can slow that work");
}

void warn_of_hidden_gpus(Monitor& monitor, const Query& leased) {
  const std::optional<std::string> list = os::variable("CUDA_VISIBLE_DEVICES");
  if (!list) return;
  const Selection selection("visible", list);
  Query query = selection.query();
  query.may_list_processes = false;
  const Snapshot present = monitor.sample(query);
  try {
    query.gpus = monitor.resolve(selection, present);
  } catch (const Error& error) {
    return tell(std::string("warning: ") + error.what());
  }
  for (const Gpu& gpu : present.gpus) {
    if (!leased.wants_gpu(gpu.index()) || !is_nvidia(gpu) || query.wants_gpu(gpu.index())) continue;
    tell("warning: CUDA_VISIBLE_DEVICES=" + *list + " hides GPU " + std::to_string(gpu.index()) +
         " from the command. Change it, or use --gpu visible");
  }
}

}  // namespace

std::vector<std::string> reservation_notes(const Snapshot& snapshot) {
  if (std::ranges::none_of(snapshot.gpus, is_nvidia)) return {};
  return notes_on_holders(snapshot.gpus, reserved_gpus(snapshot.simulated));
}

void warn_before_holding(const Settings& settings, const std::vector<control::Device>& devices) {
  Query query;
  query.gpu_fields = identity_fields();
  query.process_fields = free_gpus_query().process_fields;
  query.mig_fields = {MigField::mig, MigField::uuid};
  std::vector<int>& indices = query.gpus.emplace();
  for (const control::Device& device : devices) indices.push_back(device.gpu);
  Monitor monitor(settings);
  warn_of_hidden_gpus(monitor, query);
  const Snapshot snapshot = monitor.sample(query);
  for (const Gpu& gpu : snapshot.gpus) warn_of_others_jobs(gpu);
  warn_of_others_reservations(snapshot);
}

}  // namespace gwatt::cli
