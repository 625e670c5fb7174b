// Finds the inference servers among a job's processes or the machine's, and reads their counts.
// A stray request can kill a training job, so only a process that `recognize_server` knows is
// asked, and only on the port that it names and owns.

#include <mutex>

#include "lib/os/duty_cycle_limiter.hpp"
#include "lib/os/environment.hpp"
#include "lib/owners/proc_files.hpp"
#include "pipeline/progress/counter_source.hpp"
#include "pipeline/progress/servers/server_poller.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_servers = 64;

// Lists the machine's processes. One that has had its name for long is read only seldom.
class MachineProcesses {
 public:
  std::vector<ProcessStat> possible_servers() {
    const os::Instant now = os::Clock::now();
    std::map<unsigned, Entry> before = std::exchange(entries_, {});
    std::vector<ProcessStat> possible;
    for (const std::string& name : os::list_directory("/proc")) {
      const auto pid = text::parse_integer<unsigned>(name);
      if (!pid) continue;
      entries_.insert(before.extract(*pid));
      Entry& entry = entries_[*pid];
      if (now >= entry.due) {
        entry.stat = read_stat(*pid).value_or(ProcessStat());
        entry.may_be_server = may_be_server(entry.stat.short_name);
        entry.due = now + entry.pause;
        entry.pause = std::min<os::Duration>(3 * entry.pause, 60s);
      }
      if (entry.may_be_server) possible.push_back(entry.stat);
    }
    return possible;
  }

 private:
  struct Entry {
    ProcessStat stat;
    bool may_be_server = false;
    os::Instant due;
    os::Duration pause = 1s;
  };
  std::map<unsigned, Entry> entries_;
};

// TGI's shards and Triton's ranks are siblings of the process that listens.
unsigned root_of_server(unsigned pid) {
  const auto parent = read_stat(read_stat(pid).value_or(ProcessStat()).parent);
  return parent && (parent->short_name == "text-generation" || parent->short_name == "mpirun")
             ? parent->pid
             : pid;
}

// A look at one process, which blocks for good if that is stuck in the driver.
struct ServerInspection {
  std::mutex mutex;
  bool is_done = false, is_recognized = false;
  std::optional<FoundServer> found;

  void run(unsigned pid) {
    const std::string line = os::read_file(proc_directory(pid) + "/cmdline").text_or("");
    const auto command = recognize_server(text::split(line, '\0'), [&](std::string_view name) {
      const Value value = read_variable(SystemRoot(), pid, name);
      return value.present() ? std::optional(value.text_or("")) : std::nullopt;
    });
    const auto listener = command ? find_listener(pid, command->port) : std::nullopt;
    const std::lock_guard lock(mutex);
    is_done = true;
    is_recognized = command.has_value();
    if (command && listener) found = {pid, *command, *listener};
  }
};

class InferenceServers : public CounterSource {
 public:
  explicit InferenceServers(const CounterScope& scope)
      : scope_(scope),
        finds_servers_(scope.options.scrape_urls.empty() &&
                       os::get_env_flag("GWATT_FIND_SERVERS").value_or(true)) {
    for (const std::string& url : scope.options.scrape_urls)
      servers_.push_back({ServerPoller(url)});
  }

  void search() override {
    if (!finds_servers_) return;
    std::erase_if(servers_, [](const Server& server) { return server.is_read_to_end; });
    for (Server& server : servers_)
      server.has_ended = server.found && !server.found->listener.is_open();
    if (scope_.job != nullptr) {
      list_candidates(scope_.job->tree().members());
    } else if (os::Clock::now() >=
               std::clamp(listing_limiter_.next(), listed_at_ + 2s, listed_at_ + 15s)) {
      listed_at_ = os::Clock::now();
      listing_limiter_.run_cpu_bound([&] { list_candidates(machine_.possible_servers()); });
    }
    inspect_candidates();
  }

  void catch_up(bool has_ended) override {
    has_ended_ = has_ended;
    const os::Instant deadline = os::Clock::now() + 1500ms;
    if (!has_ended) inspections_.wait(os::Clock::now() + 200ms);
    adopt_found();
    for (Server& server : servers_) server.poller.poll_now();
    for (Server& server : servers_) server.poller.wait(deadline);
    has_begun_ = true;
  }

  std::vector<JobCounters> read() override {
    adopt_found();
    std::vector<JobCounters> jobs;
    for (Server& server : servers_) {
      JobCounters& job = jobs.emplace_back();
      server.poller.take(job);
      if (!has_ended_) server.poller.poll_if_due(scope_.job == nullptr);
      server.is_read_to_end = server.has_ended;
      if (scope_.job == nullptr) describe(server, job);
    }
    std::erase_if(
        jobs, [](const JobCounters& job) { return job.counters.empty() && job.gauges.empty(); });
    return jobs;
  }

  [[nodiscard]] std::vector<std::string> problems() const override {
    std::vector<std::string> all;
    for (const Server& server : servers_) {
      if (auto problem = server.poller.problem(has_ended_)) all.push_back(std::move(*problem));
    }
    return all;
  }

 private:
  struct Server {
    ServerPoller poller;
    std::optional<FoundServer> found = {};  ///< This is absent for a URL that the user gave.
    unsigned root = 0;
    std::unique_ptr<ProcessTree> tree = {};
    bool has_ended = false, is_read_to_end = false;
  };

  struct Candidate {
    std::shared_ptr<ServerInspection> inspection;
    os::Instant due;
    os::Duration pause = 500ms;
    bool is_new = false;  ///< It was first seen after the run's start.
  };
  /// A key is a PID, the process's start and its name, which changes with most calls of exec.
  using Candidates = std::map<std::tuple<unsigned, double, std::string>, Candidate>;

  void list_candidates(const std::vector<ProcessStat>& processes) {
    Candidates before = std::exchange(candidates_, {});
    for (const ProcessStat& process : processes) {
      if (process.forked || process.ended || !may_be_server(process.short_name)) continue;
      if (scope_.only_user && *scope_.only_user != owner_of_process(process.pid)) continue;
      const Candidates::key_type key{process.pid, process.start_ticks.number_or(0),
                                     process.short_name};
      if (!candidates_.insert(before.extract(key)).inserted) candidates_[key].is_new = has_begun_;
    }
  }

  void inspect_candidates() {
    const os::Instant now = os::Clock::now();
    for (auto& [key, candidate] : candidates_) {
      const unsigned pid = std::get<0>(key);
      const auto is_this = [&](const Server& server) {
        return server.found && server.found->pid == pid;
      };
      if (candidate.inspection || now < candidate.due || std::ranges::any_of(servers_, is_this))
        continue;
      candidate.inspection = std::make_shared<ServerInspection>();
      inspections_.post([inspection = candidate.inspection, pid] { inspection->run(pid); });
    }
    inspections_.wait(now);
  }

  void adopt_found() {
    for (auto& [key, candidate] : candidates_) {
      const std::shared_ptr<ServerInspection> inspection = candidate.inspection;
      if (!inspection) continue;
      const std::lock_guard lock(inspection->mutex);
      if (!inspection->is_done) continue;
      candidate.inspection = nullptr;
      // A known server may take minutes to open its port. Any other Python may yet call exec.
      if (!inspection->is_recognized)
        candidate.pause = std::min<os::Duration>(2 * candidate.pause, 60s);
      candidate.due = os::Clock::now() + (inspection->is_recognized ? 0s : candidate.pause);
      const std::optional<FoundServer>& found = inspection->found;
      const auto shares_socket = [&](const Server& server) {
        return server.found && found &&
               server.found->listener.socket_name == found->listener.socket_name;
      };
      if (!found || servers_.size() == max_servers || std::ranges::any_of(servers_, shares_socket))
        continue;
      const bool starts_at_zero = std::exchange(candidate.is_new, false) || scope_.job == nullptr;
      servers_.push_back({ServerPoller(*found, starts_at_zero), found, root_of_server(found->pid)});
    }
  }

  static void describe(Server& server, JobCounters& job) {
    if (!server.found) return;
    if (!server.tree) server.tree = std::make_unique<ProcessTree>(server.root);
    server.tree->find_members();
    job.id = server.found->listener.socket_name;
    job.name =
        std::string(server.found->command.kind->name) + " at " + server.found->listener.address;
    job.pids = mapped(server.tree->members(), &ProcessStat::pid);
    job.root_pid = server.found->pid;
    job.uid = owner_of_process(server.found->pid);
  }

  CounterScope scope_;
  bool finds_servers_;
  bool has_begun_ = false, has_ended_ = false;
  std::vector<Server> servers_;
  MachineProcesses machine_;
  Candidates candidates_;
  os::BlockingCallPool inspections_;
  os::DutyCycleLimiter listing_limiter_{2000};
  os::Instant listed_at_;
};

}  // namespace

std::unique_ptr<CounterSource> inference_servers(const CounterScope& scope) {
  return std::make_unique<InferenceServers>(scope);
}

}  // namespace gwatt::app
