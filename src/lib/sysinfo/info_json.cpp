#include "lib/sysinfo/info_json.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

using JsonMembers = std::initializer_list<std::pair<std::string_view, Value>>;

// An empty text becomes null, with no entry in `missing`.
std::string text_or_null(std::string_view words) {
  return words.empty() ? "null" : json_string(words);
}

std::string json_strings(const std::vector<std::string>& all) {
  return json_array(all, json_string);
}

void add_all(JsonMembers members, JsonObject& object) {
  for (const auto& [name, value] : members) object.add(name, value);
}

std::string object_of(JsonMembers members) {
  JsonObject object;
  add_all(members, object);
  return object.finish();
}

std::string pairs_json(const std::vector<std::pair<std::string, std::string>>& versions) {
  const auto members = mapped(versions, [](const auto& one) {
    return json_string(one.first) + ": " + text_or_null(one.second);
  });
  return "{" + text::join(members, ", ") + "}";
}

std::string import_json(const ImportResult& import) {
  JsonObject object;
  object.add_json("error", import.succeeded() ? "null" : json_string(import.error));
  object.add_json("error_types", json_strings(import.error_types));
  object.add_json("gpus", import.succeeded() && import.device_error.empty()
                              ? json_strings(import.gpus)
                              : "null");
  object.add_json("device_error", text_or_null(import.device_error));
  object.add_json("providers", json_strings(import.providers));
  object.add_json("output", json_string(import.output));
  return object.finish();
}

std::string framework_json(const Framework& framework) {
  JsonObject object;
  object.add_json("name", json_string(framework.module));
  object.add_json("distribution", text_or_null(framework.distribution));
  object.add_json("version", text_or_null(framework.version));
  object.add_json("built_for", text_or_null(framework.built_for()));
  object.add_json("architectures", json_strings(framework.architectures));
  object.add_json("needed_libraries", json_strings(framework.needed));
  object.add_json("import", framework.import ? import_json(*framework.import) : "null");
  return object.finish();
}

std::string gpu_json(const MachineInfo& machine, const Gpu& one) {
  using enum GpuField;
  JsonObject object;
  for (const GpuField field :
       {gpu, name, vendor, state, uuid, pci_address, driver, compute_capability, mem_total,
        mem_scope, mig_mode, pcie_gen, pcie_gen_max, pcie_width, pcie_width_max}) {
    object.add(info_of(field).name, one[field]);
  }
  object.add("numa_node", machine.numa_node_of(one));
  return object.finish();
}

std::string system_json(const MachineInfo& machine) {
  const SystemInfo& system = machine.system;
  JsonObject object;
  add_all({{"os", system.os},
           {"kernel", system.kernel},
           {"libc", system.libc},
           {"board", machine.snapshot.host[HostField::board]}},
          object);
  object.add_json("container", text_or_null(system.container.text_or("")));
  object.add_bool("wsl", system.is_wsl);
  return object.finish();
}

}  // namespace

void add_cpu_keys(const Processor& processor, JsonObject& object) {
  const auto& [cpu, topology] = processor;
  add_all({{"vendor", cpu.vendor},
           {"vendor_id", cpu.vendor_id},
           {"vendor_model", cpu.model},
           {"architecture", cpu.architecture},
           {"isa", cpu.isa}},
          object);
  for (const char* name : {"VNNI", "BF16", "dotprod", "i8mm"})
    object.add_bool(text::lower(name), cpu.has(name));
  object.add_bool("vbmi", cpu.has_vbmi);
  object.add_bool("vbmi2", cpu.has_vbmi2);
  object.add_bool("zen1", cpu.is_zen1);
  for (const auto& [prefix, counts] :
       {std::pair{"", &topology.online}, {"available_", &topology.available}}) {
    for (const auto& [name, count] : JsonMembers{{"num_sockets", counts->sockets},
                                                 {"num_cores", counts->cores},
                                                 {"num_hw_threads", counts->threads},
                                                 {"num_numa", counts->numa_nodes},
                                                 {"cores_per_socket", counts->cores_per_socket},
                                                 {"threads_per_core", counts->threads_per_core}}) {
      object.add(prefix + std::string(name), count);
    }
  }
  add_all({{"available_sockets", topology.available.sockets},
           {"l1_instruction_cache_size", topology.l1_instruction},
           {"l1_data_cache_size", topology.l1_data},
           {"l2_cache_size", topology.l2},
           {"l3_cache_size", topology.l3}},
          object);
  const std::string capitals = text::upper(cpu.isa.text_or(""));
  object.add_json("available_instructions", capitals.empty() ? "[]" : json_strings({capitals}));
}

void add_engine_keys(const PythonEnvironment& environment, JsonObject& object) {
  std::vector<std::pair<std::string, std::string>> versions;
  for (const std::string name : {"sparseml", "onnxruntime", "deepsparse", "onnx"}) {
    const Distribution* const plain =
        environment.python.installed(text::join({name, name + "-nightly", name + "-weekly"}, " "));
    const Framework* const framework = environment.find(name);
    versions.emplace_back(name, framework != nullptr ? framework->version
                                : plain != nullptr   ? plain->version
                                                     : "");
  }
  object.add_json("available_engines", json_strings(available_engines(environment)));
  object.add_json("version_info", pairs_json(versions));
}

std::string python_json(const PythonEnvironment& environment) {
  const PythonInterpreter& python = environment.python;
  if (python.executable.empty()) return "null";
  const auto packages = mapped(python.distributions,
                               [](const auto& one) { return std::pair(one.name, one.version); });
  JsonObject object;
  object.add_json("executable", json_string(python.executable));
  object.add_json("version", text_or_null(python.version));
  object.add_json("problem", text_or_null(python.problem));
  object.add_json("packages", pairs_json(packages));
  object.add_json("frameworks", json_array(environment.frameworks, framework_json));
  return object.finish();
}

std::string info_json(const MachineInfo& machine, const Value& ip_address,
                      const PythonEnvironment& environment) {
  const auto& [cpu, topology] = machine.processor;
  const Toolkits& toolkits = machine.toolkits;
  const Host& host = machine.snapshot.host;
  JsonObject object;
  add_engine_keys(environment, object);
  object.add("ip_address", ip_address);
  add_cpu_keys(machine.processor, object);
  object.add("hostname", machine.snapshot.hostname);
  object.add_bool("simulated", machine.snapshot.simulated);
  object.add_json("instruction_sets", json_strings(cpu.instruction_sets));
  object.add_json("core_types", json_array(cpu.core_types, [](const CoreType& type) {
                    return object_of({{"name", type.name},
                                      {"count", static_cast<double>(type.cpus.size())},
                                      {"cpus", text::number_ranges(type.cpus)}});
                  }));
  object.add_json("numa_nodes", json_array(topology.nodes, [](const NumaNode& node) {
                    return object_of({{"node", node.number},
                                      {"cpus", text::number_ranges(node.cpus)},
                                      {"ram_total", node.ram_total}});
                  }));
  object.add_json("limits", object_of({{"usable_cpus", usable_cpus(topology, machine.limits)},
                                       {"affinity", text::number_ranges(topology.affinity)},
                                       {"cpu_quota", machine.limits.cpu_quota},
                                       {"usable_ram", machine.usable_ram()},
                                       {"ram_total", host[HostField::ram_total]},
                                       {"ram_limit", machine.limits.ram_limit},
                                       {"shm_size", machine.system.shm_size}}));
  object.add_json("system", system_json(machine));
  object.add_json("versions", object_of({{"driver", machine.driver_version()},
                                         {"driver_cuda", machine.of_nvidia(GpuField::cuda_version)},
                                         {"cuda", toolkits.cuda},
                                         {"cudnn", toolkits.cudnn},
                                         {"nccl", toolkits.nccl},
                                         {"tensorrt", toolkits.tensorrt},
                                         {"rocm", toolkits.rocm},
                                         {"jetpack", toolkits.jetpack},
                                         {"l4t", host[HostField::l4t_release]}}));
  object.add_json("gpus", json_array(machine.snapshot.gpus,
                                     [&](const Gpu& gpu) { return gpu_json(machine, gpu); }));
  object.add_json("python", python_json(environment));
  return object.finish();
}

}  // namespace gwatt::sysinfo
