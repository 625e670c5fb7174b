#include "features/govern/distributed_job.hpp"

#include "lib/model/generic.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// The variables in which a launcher tells a rank its number, and how many there are in all and
// here.
struct RankVariables {
  std::string_view rank, all, here;
};
constexpr auto launchers = std::to_array<RankVariables>({
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""},
});

// torchrun takes a range such as `1:4`, of which the larger number counts.
unsigned count_in(std::string_view text) {
  return text::parse_integer<unsigned>(text.substr(text.find(':') + 1)).value_or(0);
}

unsigned count_in(const VariableReader& variable, std::string_view name) {
  return name.empty() ? 0 : count_in(variable(name).value_or(""));
}

std::string assignment(const VariableReader& variable, std::string_view name) {
  return std::string(name) + "=" + variable(name).value_or("");
}

std::string spans_hosts(const std::string& evidence) {
  return "the job spans several hosts (" + evidence +
         "), whose governors would mislead each other. Measure it with `gwatt run`, or hold one "
         "clock on every host with `gwatt lock`";
}

}  // namespace

std::string why_rank_is_refused(const VariableReader& variable) {
  for (const char* const nodes : {"SLURM_STEP_NUM_NODES", "PET_NNODES", "GROUP_WORLD_SIZE"}) {
    if (count_in(variable, nodes) > 1) return spans_hosts(assignment(variable, nodes));
  }
  for (const auto& [rank, all, here] : launchers) {
    if (count_in(variable, here) > 0 && count_in(variable, all) > count_in(variable, here))
      return spans_hosts(assignment(variable, all) + ", " + assignment(variable, here));
  }
  return "";
}

std::string why_command_is_refused(const std::vector<std::string>& words,
                                   const VariableReader& variable) {
  // Other programs have a --num_nodes that counts the nodes of a graph.
  const bool is_deepspeed = contains(words, "deepspeed", base_name);
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::size_t sign = words[at].find('=');
    const std::string option = words[at].substr(0, sign);
    const std::string value = sign != std::string::npos ? words[at].substr(sign + 1)
                              : at + 1 < words.size()   ? words[at + 1]
                                                        : "";
    const bool counts_hosts =
        contains(std::array{"--nnodes", "--num_machines", "--num-machines", "--trainer.num_nodes"},
                 option) ||
        (is_deepspeed && option == "--num_nodes");
    if (counts_hosts && count_in(value) > 1)
      return spans_hosts(std::string(option).append(" ").append(value));
  }
  if (std::string why = why_rank_is_refused(variable); !why.empty()) return why;
  for (const auto& [rank, all, here] : launchers) {
    if (!variable(rank) || count_in(variable, all) < 2) continue;
    return "this is one rank of several (" + assignment(variable, all) +
           "), whose GPUs must move together. Put `gwatt govern` before their launcher, or give "
           "it the launcher's PID";
  }
  return "";
}

VariableReader variables_of(unsigned pid) {
  return [pid](std::string_view name) {
    const Value value = read_variable(SystemRoot(), pid, name);
    return value.present() ? std::optional(value.text_or("")) : std::nullopt;
  };
}

}  // namespace gwatt::app
