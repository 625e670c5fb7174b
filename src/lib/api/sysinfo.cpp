#include "lib/api/common.hpp"
#include "lib/model/error.hpp"
#include "lib/sysinfo/info_json.hpp"

using namespace gwatt;

gwatt_text* gwatt_cpu_json(gwatt_error* error) {
  return api::catch_errors(error, [] {
    const SystemRoot root(MonitorSettings::from_environment().sysroot);
    JsonObject object;
    object.add("ip_address", root.is_real() ? sysinfo::own_ip_address() : Value());
    add_cpu_keys(sysinfo::Processor::read(root), object);
    return new gwatt_text{object.finish()};
  });
}

gwatt_text* gwatt_engines_json(const char* python, const char* const* search_path,
                               double import_seconds, gwatt_error* error) {
  return api::catch_errors(error, [&] {
    if (!range_checked(import_seconds, 0, 3600).present())
      throw Error(Failure::usage, "the timeout must be from 0 to 3600 seconds");
    sysinfo::PythonRequest request{{}, {}, os::from_seconds(import_seconds)};
    if (python != nullptr) request.program = python;
    for (; search_path != nullptr && *search_path != nullptr; ++search_path)
      request.search_path.emplace_back(*search_path);
    const sysinfo::PythonEnvironment environment = read_environment(
        request, import_seconds > 0 ? sysinfo::ImportPolicy::engines : sysinfo::ImportPolicy::none);
    JsonObject object;
    add_engine_keys(environment, object);
    object.add_json("python", python_json(environment));
    return new gwatt_text{object.finish()};
  });
}
