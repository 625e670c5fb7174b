#include "features/info/info_page.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using namespace sysinfo;

std::string words_of(const Value& value) {
  const auto number = value.number();
  return number ? text::format_number(std::round(*number * 100) / 100) : value.text_or("");
}

// These formatters return an empty text for an absent value.

std::string formatted(std::string_view before, const Value& value, std::string_view after = "") {
  return value.present() ? std::string(before).append(words_of(value)).append(after) : "";
}

std::string counted(const Value& count, const std::string& noun) {
  return formatted("", count, " " + noun + (count.number() == 1.0 ? "" : "s"));
}

std::string sized(std::string_view before, const Value& mebibytes, std::string_view after = "") {
  const auto amount = mebibytes.number();
  return amount ? std::string(before).append(text::memory(*amount)).append(after) : "";
}

std::string cache(std::string_view level, const Value& bytes) {
  const bool is_large = bytes.number() >= bytes_per_mib;
  return formatted(level, scaled(bytes, 1, is_large ? bytes_per_mib : 1024),
                   is_large ? " MiB" : " KiB");
}

std::string joined(std::vector<std::string> parts, std::string_view separator = ", ") {
  std::erase(parts, "");
  return text::join(parts, separator);
}

InfoSection system_section(const MachineInfo& machine, const Value& ip_address) {
  const SystemInfo& system = machine.system;
  return {"System",
          {{"Host", joined({words_of(machine.snapshot.hostname), words_of(ip_address)}),
            Tone::plain, true},
           {"Board", words_of(machine.snapshot.host[HostField::board])},
           {"OS", joined({words_of(system.os), formatted("Linux ", system.kernel),
                          words_of(system.libc)})},
           {"Runs in", joined({system.is_wsl ? "WSL" : "", words_of(system.container)})},
           {"gwatt", GWATT_VERSION}}};
}

InfoSection cpu_section(const MachineInfo& machine) {
  const auto& [cpu, topology] = machine.processor;
  const auto kinds = mapped(cpu.core_types, [](const CoreType& type) {
    return type.name + " (CPUs " + text::number_ranges(type.cpus) + ")";
  });
  const CpuCounts& online = topology.online;
  const bool names_vendor = text::contains(words_of(cpu.model), words_of(cpu.vendor_id));
  InfoSection section{
      "CPU and memory",
      {{"Model",
        joined({joined({names_vendor ? "" : words_of(cpu.vendor_id), words_of(cpu.model)}, " "),
                words_of(cpu.architecture)})},
       {"Cores", joined({counted(online.sockets, "socket"), counted(online.cores, "core"),
                         counted(online.threads, "thread")})},
       {"Kinds", kinds.size() > 1 ? joined(kinds) : ""},
       {"For ML",
        cpu.instruction_sets.empty() ? "no instruction set of note" : joined(cpu.instruction_sets)},
       {"Caches", joined({cache("L1d ", topology.l1_data), cache("L1i ", topology.l1_instruction),
                          cache("L2 ", topology.l2), cache("L3 ", topology.l3)})},
       {"RAM", joined({sized("", machine.snapshot.host[HostField::ram_total]),
                       sized("/dev/shm ", machine.system.shm_size)})}}};
  for (const NumaNode& node : topology.nodes) {
    // A Grace has dozens of nodes without CPUs or memory.
    if (topology.nodes.size() == 1 || (node.cpus.empty() && node.ram_total.number() <= 0.0))
      continue;
    section.entries.push_back(
        {"NUMA node " + std::to_string(node.number),
         joined({node.cpus.empty() ? "no CPUs" : "CPUs " + text::number_ranges(node.cpus),
                 sized("", node.ram_total)})});
  }
  const bool is_pinned = topology.available.threads != online.threads;
  const std::string limits =
      joined({is_pinned ? "affinity " + text::number_ranges(topology.affinity) : "",
              formatted("CPU quota ", machine.limits.cpu_quota),
              sized("memory limit ", machine.limits.ram_limit)});
  const std::string usable = joined(
      {counted(usable_cpus(topology, machine.limits), "CPU"), sized("", machine.usable_ram())});
  section.entries.push_back({"Usable here", usable + (limits.empty() ? "" : " (" + limits + ")"),
                             limits.empty() ? Tone::plain : Tone::warning});
  return section;
}

std::string link_of(const Gpu& one) {
  using enum GpuField;
  const auto link = [&](GpuField generation, GpuField width) {
    return joined({formatted("gen ", one[generation]), formatted("x", one[width])}, " ");
  };
  const std::string now = link(pcie_gen, pcie_width);
  const std::string max_link = link(pcie_gen_max, pcie_width_max);
  if (now.empty() || one.shares_host_memory()) return "";
  return "PCIe " + now + (max_link.empty() || max_link == now ? "" : " of " + max_link);
}

InfoSection gpu_section(const MachineInfo& machine) {
  using enum GpuField;
  InfoSection section{machine.snapshot.simulated ? "GPUs (simulated)" : "GPUs", {}};
  std::vector<std::set<unsigned>> indices;
  for (const Gpu& one : machine.snapshot.gpus) {
    const std::string condition = one[state].text_or("ok");
    const std::string words =
        joined({one[name].text_or("unnamed"), condition == "ok" ? "" : condition,
                sized("", one[mem_total], one.shares_host_memory() ? " shared" : ""),
                formatted("compute capability ", one[compute_capability]), link_of(one),
                formatted("NUMA node ", machine.numa_node_of(one)),
                one[mig_mode].text_or("") == "enabled" ? "MIG" : "",
                is_nvidia(one) ? "" : formatted("driver ", one[driver])});
    // Consecutive GPUs with the same description share a line.
    if (section.entries.empty() || section.entries.back().words != words) {
      section.entries.push_back(
          {"", words, condition == "ok" || condition == "asleep" ? Tone::plain : Tone::alarm});
      indices.emplace_back();
    }
    indices.back().insert(static_cast<unsigned>(one.index()));
    section.entries.back().label = "GPU " + text::number_ranges(indices.back());
  }
  const std::vector<PciDevice>& cards = machine.nvidia.cards;
  if (!cards.empty() && !machine.of_nvidia(vendor).present()) {
    for (const PciDevice& card : cards) {
      section.entries.push_back(
          {card.address, card.product_name(machine.root, "NVIDIA") + ", which no driver lists",
           Tone::warning});
    }
  }
  if (section.entries.empty()) section.entries.push_back({"Found", "none"});
  for (const std::string& notice : machine.snapshot.notices)
    section.entries.push_back({"Problem", notice, Tone::warning, false, true});
  return section;
}

InfoSection software_section(const MachineInfo& machine) {
  const Toolkits& toolkits = machine.toolkits;
  return {"System software",
          {{"NVIDIA driver",
            joined({words_of(machine.driver_version()),
                    formatted("for CUDA up to ", machine.of_nvidia(GpuField::cuda_version))})},
           {"JetPack", joined({words_of(toolkits.jetpack),
                               formatted("L4T ", machine.snapshot.host[HostField::l4t_release])})},
           {"CUDA toolkit", words_of(toolkits.cuda)},
           {"cuDNN", words_of(toolkits.cudnn)},
           {"NCCL", words_of(toolkits.nccl)},
           {"TensorRT", words_of(toolkits.tensorrt)},
           {"ROCm", words_of(toolkits.rocm)}}};
}

std::string devices_of(const ImportResult& import) {
  std::vector<std::pair<std::string, int>> runs;
  for (const std::string& gpu : import.gpus) {
    if (runs.empty() || runs.back().first != gpu) runs.emplace_back(gpu, 0);
    ++runs.back().second;
  }
  if (runs.empty()) return "no GPU";
  return joined(mapped(runs, [](const auto& run) {
    return (run.second > 1 ? std::to_string(run.second) + " x " : "") + run.first;
  }));
}

void add_framework(const Framework& framework, InfoSection& section) {
  const auto add = [&](const std::string& label, const std::string& words, Tone tone) {
    section.entries.push_back({label, words, tone, false, true});
  };
  const bool has_own_name =
      !framework.distribution.empty() && framework.distribution != framework.module;
  const std::string built_for = framework.built_for();
  add(framework.title,
      joined({(framework.version.empty() ? "no version" : framework.version) +
                  (has_own_name ? " (" + framework.distribution + ")" : ""),
              built_for.empty() ? "" : "built for " + built_for}),
      Tone::plain);
  add("  kernels", joined(framework.architectures, " "), Tone::plain);
  if (!framework.import) return;
  const ImportResult& import = *framework.import;
  if (!import.succeeded()) {
    add("  fails", import.error_types.front() + ": " + import.error, Tone::alarm);
  } else if (!import.device_error.empty()) {
    add("  fails", import.device_error, Tone::warning);
  } else if (framework.module != "deepsparse") {
    add("  sees", devices_of(import), Tone::plain);
  }
  add("  offers", joined(import.providers), Tone::plain);
  const std::vector<std::string_view> lines = text::split(import.output, '\n');
  constexpr std::size_t max_lines = 3;
  for (std::size_t i = lines.size() - std::min(lines.size(), max_lines); i < lines.size(); ++i)
    add("  prints", std::string(lines[i]), Tone::faint);
}

InfoSection python_section(const PythonEnvironment& environment) {
  const PythonInterpreter& python = environment.python;
  InfoSection section{"Python", {}};
  if (python.executable.empty()) return {"Python", {{"Found", "none"}}};
  section.entries.push_back({"Interpreter",
                             joined({python.version, python.executable, python.problem}),
                             python.works() ? Tone::plain : Tone::warning, false, true});
  if (python.works() && environment.frameworks.empty())
    section.entries.push_back({"Frameworks", "none"});
  for (const Framework& framework : environment.frameworks) add_framework(framework, section);
  std::vector<std::string> packages;
  for (const Distribution& one : python.distributions) {
    if (!contains(environment.frameworks, one.name, &Framework::distribution))
      packages.push_back(one.name + "==" + one.version);
  }
  section.entries.push_back({"Packages", joined(packages, " ")});
  return section;
}

}  // namespace

std::vector<InfoSection> info_sections(const MachineInfo& machine, const Value& ip_address,
                                       const PythonEnvironment& environment) {
  std::vector<InfoSection> sections{system_section(machine, ip_address), cpu_section(machine),
                                    gpu_section(machine), software_section(machine),
                                    python_section(environment)};
  for (InfoSection& section : sections)
    std::erase_if(section.entries, [](const auto& entry) { return entry.words.empty(); });
  std::erase_if(sections, [](const InfoSection& section) { return section.entries.empty(); });
  return sections;
}

}  // namespace gwatt::app
