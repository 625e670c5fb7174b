// A target gives any bytes to one parser, and checks what comes of them.
#pragma once

#include <string>
#include <string_view>

#include "lib/model/error.hpp"
#include "lib/model/throttle.hpp"
#include "lib/monitor/cuda_order.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/monitor/hidden_gpus.hpp"
#include "lib/os/ancestry.hpp"
#include "lib/owners/job_processes.hpp"
#include "lib/sources/attribute_file.hpp"
#include "lib/sources/drm/drm_source.hpp"
#include "lib/sources/host/host_source.hpp"
#include "lib/sources/jetson/jetson_source.hpp"
#include "lib/sources/nvml/nvml_source.hpp"
#include "lib/sources/power/power_source.hpp"
#include "lib/text/json.hpp"

namespace gwatt::app {}

namespace gwatt::fuzz {

using namespace app;

// Each tells whether the parser took the input, and aborts if a property does not hold.

bool recording(std::string_view input);
bool segment(std::string_view input);
bool other_log(std::string_view input);
bool named_csv(std::string_view input);
bool kernel_log(std::string_view input);

bool gpu_metrics(std::string_view input);
bool fdinfo(std::string_view input);
bool cgroup(std::string_view input);
bool elf(std::string_view input);
bool prometheus_reply(std::string_view input);

bool seat(std::string_view input);
bool job(std::string_view input);
bool sections(std::string_view input);
bool journal(std::string_view input);
bool guard_request(std::string_view input);
bool guard_answer(std::string_view input);
bool probe_packet(std::string_view input);

bool exposition(std::string_view input);
bool hook_file(std::string_view input);
bool profiler_trace(std::string_view input);
bool stored_summary(std::string_view input);

/// Aborts unless it holds.
void require(bool holds, std::string_view property, std::string_view evidence = {});

/// Lines of valid UTF-8 that a terminal only shows.
void require_printable(std::string_view lines);

/// Printable lines, each a JSON object.
void require_json(std::string_view lines);

/// This process's own, and removed at its end.
const std::string& scratch_directory();

/// Makes a new file there, and returns its path.
std::string scratch_file(const std::string& name, std::string_view content);

}  // namespace gwatt::fuzz
