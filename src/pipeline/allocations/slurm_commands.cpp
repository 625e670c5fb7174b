#include "pipeline/allocations/slurm_commands.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "lib/os/environment.hpp"
#include "lib/os/helper_process.hpp"
#include "pipeline/allocations/slurm_config.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration slurm_timeout = 10s;
constexpr std::size_t max_answer_bytes = 16U << 20U;

// A user's own SQUEUE_ variables would filter the jobs.
std::vector<std::string> slurm_environment() {
  std::vector<std::string> variables = os::copy_of_environment();
  std::erase_if(variables, [](const std::string& one) {
    return std::ranges::any_of(std::array{"SQUEUE_", "SCONTROL_", "SLURM_CLUSTERS=",
                                          "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN=", "LC_ALL="},
                               [&](const char* start) { return one.starts_with(start); });
  });
  variables.insert(variables.end(), {"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "LC_ALL=C"});
  return variables;
}

// Returns false at the deadline, or past the limit.
bool read_to_end(const os::Descriptor& from, std::string& text) {
  const os::Instant deadline = os::Clock::now() + slurm_timeout;
  std::array<char, 4096> block{};
  while (text.size() < max_answer_bytes && os::wait_readable(from.get(), deadline)) {
    const ssize_t size = read(from.get(), block.data(), block.size());
    if (size <= 0) return true;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return false;
}

Value output_of(std::vector<std::string> words, std::vector<std::string> variables) {
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  pid_t child = 0;
  if (os::spawn_detached(child, std::move(words),
                         {{theirs.get(), STDOUT_FILENO}, {theirs.get(), STDERR_FILENO}},
                         os::to_c_string_array(variables).data()) != 0)
    return Reason::error;
  theirs = {};
  std::string output;
  if (!read_to_end(ours, output)) {
    kill(-child, SIGKILL);
    os::reap(child, 100ms);
    return Reason::stalled;
  }
  int status = 0;
  waitpid(child, &status, 0);
  // The commands fail for a job or a node that does not exist, which is an answer too.
  if (status == 0) return output;
  return text::contains(output, "Invalid job id") || text::contains(output, " not found")
             ? Value(std::string())
             : Reason::error;
}

std::string_view value_in(std::string_view line, std::string_view key) {
  for (const std::string_view word : text::words(line)) {
    if (word.starts_with(key)) return word.substr(key.size());
  }
  return {};
}

// Reads a list such as `gpu:a100:2(IDX:0,3),shard:0`, or with `(S:0-1)` in the brackets.
NodeGpus gpus_in(std::string_view list) {
  NodeGpus gpus;
  while (!list.empty()) {
    const std::string_view head = list.substr(0, list.find_first_of("(,"));
    list.remove_prefix(head.size());
    // The type `(null)` stands for none.
    const bool has_null_type = list.starts_with("(null):");
    const std::string_view count = has_null_type ? list.substr(7, list.find_first_of("(,", 7) - 7)
                                                 : head.substr(head.rfind(':') + 1);
    if (has_null_type) list.remove_prefix(7 + count.size());
    const std::string_view detail = list.starts_with('(') ? list.substr(0, list.find(')')) : "";
    list.remove_prefix(std::min(list.find(',', detail.size()), list.size() - 1) + 1);
    if (head != "gpu" && !head.starts_with("gpu:")) continue;
    gpus.count += text::parse_integer<std::uint16_t>(count).value_or(0);
    if (!detail.starts_with("(IDX:")) continue;
    for (const std::string& position : expand_slurm_list("[" + std::string(detail.substr(5)) + "]"))
      gpus.used_positions.push_back(text::parse_integer<std::size_t>(position).value_or(0));
  }
  return gpus;
}

}  // namespace

std::optional<AskSlurm> find_slurm_commands() {
  const std::string path = os::get_env("PATH").value_or("") + ":/usr/bin:/opt/slurm/bin";
  for (const std::string_view entry : text::split(path, ':')) {
    const std::string directory = std::string(entry) + "/";
    if (!entry.starts_with('/') || access((directory + "scontrol").c_str(), X_OK) != 0) continue;
    return [directory, variables = slurm_environment()](std::vector<std::string> words) {
      words.front().insert(0, directory);
      return output_of(std::move(words), variables);
    };
  }
  return std::nullopt;
}

// None of these columns is free text of the user's. scontrol's answer has the job's name, in which
// a user can imitate any of its lines.
Listing<ListedJob> list_slurm_jobs(const AskSlurm& ask, const std::string& option) {
  using enum AllocationField;
  const Value answer = ask({"squeue", "--noheader", "--all", "--array", "--states=R,CF,S,ST,CG",
                            option, "--format=%A|%F|%K|%u|%a|%P|%T|%S|%i"});
  Listing<ListedJob> listing{{}, answer.reason()};
  const std::string lines = answer.text_or("");
  for (const std::string_view line : text::split(lines, '\n')) {
    const std::vector<std::string_view> cells = text::split(line, '|');
    if (cells.size() != 9 || !text::parse_integer<std::uint64_t>(cells[0])) continue;
    ListedJob& listed = listing.items.emplace_back();
    std::size_t position = 0;
    for (const AllocationField field : {job, array_job, array_task, user, account, partition}) {
      const std::string_view cell = cells[position++];
      if (cell != "N/A" && cell != "(null)") listed.allocation[field] = unless_empty(cell);
    }
    if (!listed.allocation[array_task].present()) listed.allocation[array_job] = Value();
    if (const auto time = text::parse_number(cells[7])) listed.allocation[start] = *time;
    listed.own_id = cells[8];
    listed.is_completing = cells[6] == "COMPLETING";
  }
  return listing;
}

// The lines are like `Nodes=n[1-2] CPU_IDs=0 Mem=1 GRES=gpu:2(IDX:0-1)`.
Listing<std::size_t> list_gpus_of_job(const AskSlurm& ask, const ListedJob& job,
                                      const std::string& node) {
  // The plain number of an array or a heterogeneous job would give all of its parts.
  const Value answer = ask({"scontrol", "--details", "show", "job", job.own_id});
  Listing<std::size_t> listing{{}, answer.reason()};
  const std::string lines = answer.text_or("");
  for (const std::string_view line : text::split(lines, '\n')) {
    if (!line.starts_with("     Nodes=") ||
        !contains(expand_slurm_list(value_in(line, "Nodes=")), node))
      continue;
    // All such lines count, so that one which the job's name imitates cannot hide the real one.
    append_all(listing.items, gpus_in(value_in(line, "GRES=")).used_positions);
  }
  std::ranges::sort(listing.items);
  listing.items.erase(std::unique(listing.items.begin(), listing.items.end()), listing.items.end());
  return listing;
}

NodeGpus read_node_gpus(const AskSlurm& ask, const std::string& node) {
  const Value answer = ask({"scontrol", "--details", "show", "node", node});
  const std::string lines = answer.text_or("");
  if (lines.empty()) return {answer.reason().value_or(Reason::unsupported)};
  NodeGpus used = gpus_in(value_in(lines, "GresUsed="));
  return {std::nullopt, gpus_in(value_in(lines, "Gres=")).count, used.count,
          std::move(used.used_positions)};
}

}  // namespace gwatt::app
