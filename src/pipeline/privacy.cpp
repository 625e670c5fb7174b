#include "pipeline/privacy.hpp"

#include "lib/text/secrets.hpp"

namespace gwatt::app {
namespace {

template <class Predicate>
void shorten_commands(std::vector<Gpu>& gpus, const Predicate& is_others) {
  for (Gpu& gpu : gpus) {
    for (Process& process : gpu.processes.items) {
      const std::string* const line = process[ProcessField::command].text();
      if (line == nullptr || !is_others(process)) continue;
      const std::string path = line->substr(0, line->find(' '));
      process[ProcessField::command] = path.substr(path.find_last_of("/\\") + 1);
    }
  }
}

}  // namespace

void mask_secrets(Tick& tick) {
  for (Gpu& gpu : tick.snapshot.gpus) {
    for (Process& process : gpu.processes.items) {
      Value& command = process[ProcessField::command];
      if (const std::string* const line = command.text()) command = text::without_secrets(*line);
    }
  }
  for (RunEvent& event : tick.run_events) {
    if (auto* const start = std::get_if<CommandStart>(&event))
      start->command = text::without_secrets(start->command);
  }
}

void redact_commands(Snapshot& snapshot) {
  for (Gpu& gpu : snapshot.gpus) {
    for (Process& process : gpu.processes.items) {
      process[ProcessField::command] = Reason::no_permission;
    }
  }
}

// An unidentified process is probably the job's only if the job has a daemon start its work.
void shorten_others_commands(std::vector<Gpu>& gpus, const JobPids& job) {
  shorten_commands(gpus, [&](const Process& process) {
    return job.uses_daemon ? !job.may_have(pid_of(process)) : !job.is_own(pid_of(process));
  });
}

void shorten_others_commands(std::vector<Gpu>& gpus, const std::string& own_user) {
  shorten_commands(gpus, [&](const Process& process) {
    return process[ProcessField::user].text_or(own_user) != own_user;
  });
}

}  // namespace gwatt::app
