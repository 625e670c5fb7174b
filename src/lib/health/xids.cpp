#include "lib/health/xids.hpp"

namespace gwatt::health {
namespace {

using enum HealthStatus;
using Name = std::string_view;

constexpr XidInfo harmless(Name name) { return {name, ok, HealthAction::none}; }
constexpr XidInfo program(Name name) { return {name, ok, HealthAction::restart_job, true}; }
constexpr XidInfo contained(Name name) { return {name, warn, HealthAction::restart_job}; }
constexpr XidInfo suspect(Name name) { return {name, warn, HealthAction::inspect}; }
constexpr XidInfo reset(Name name) { return {name, fail, HealthAction::reset_gpu}; }
constexpr XidInfo reboot(Name name) { return {name, fail, HealthAction::reboot}; }
constexpr XidInfo broken(Name name) { return {name, fail, HealthAction::inspect}; }

struct XidRange {
  std::uint64_t first, last;
  XidInfo info;
};

// The actions follow the immediate actions in NVIDIA's catalogue of October 2025.
// clang-format off
constexpr auto xid_ranges = std::to_array<XidRange>({
    {0, 0, reset("the driver says that the GPU is unavailable")},
    {8, 8, program("work timed out")},
    {11, 11, program("invalid commands")},
    {13, 13, program("engine exception")},
    {25, 25, program("invalid commands")},
    {31, 31, program("bad memory access")},
    {32, 32, program("corrupt commands")},
    {37, 38, harmless("firmware notice")},
    {39, 41, program("copy engine error")},
    {43, 43, program("work stopped")},
    {44, 44, harmless("context switch fault")},
    {45, 45, harmless("work cancelled")},
    {46, 46, reset("stopped processing")},
    {48, 48, reset("uncorrected memory error")},
    {54, 54, broken("power cable not connected")},
    {60, 60, program("video engine error")},
    {62, 62, reset("microcontroller halted")},
    {63, 63, harmless("memory row remapped")},
    {64, 64, reset("memory row not remapped")},
    {66, 67, harmless("illegal access by the driver")},
    {68, 68, program("video engine error")},
    {69, 69, program("graphics engine error")},
    {70, 72, program("copy engine error")},
    {74, 74, reset("NVLink error")},
    {75, 77, program("copy engine error")},
    {78, 78, suspect("vGPU did not start")},
    {79, 79, reboot("fell off the bus")},
    {80, 80, program("corrupt commands")},
    {82, 84, program("video engine error")},
    {85, 86, program("copy engine error")},
    {88, 89, program("video engine error")},
    {92, 92, harmless("many corrected memory errors")},
    {93, 93, harmless("InfoROM wear notice")},
    {94, 94, contained("contained memory error")},
    {95, 95, reset("uncontained memory error")},
    {96, 105, program("video engine error")},
    {106, 107, harmless("test message")},
    {109, 109, reset("context switch timed out")},
    {110, 110, reset("security fault")},
    {119, 119, reset("GSP firmware timed out")},
    {120, 120, reset("GSP firmware error")},
    {121, 121, harmless("corrected error on the CPU link")},
    {126, 135, program("copy engine error")},
    {136, 136, reset("link training failed")},
    {137, 137, harmless("NVLink access refused")},
    {139, 139, program("video engine error")},
    {140, 140, reset("unrecovered memory error")},
    {141, 141, harmless("driver notice")},
    {142, 142, suspect("video engine error")},
    {143, 143, reset("initialisation failed")},
    {144, 150, suspect("NVLink error")},
    {151, 151, reboot("key rotation failed")},
    {152, 153, harmless("accelerator engine notice")},
    {154, 154, suspect("new recovery action")},
    {155, 155, reset("NVLink error")},
    {156, 156, reset("a unit was retired")},
    {157, 157, harmless("a unit was not retired")},
    {158, 158, reset("fatal timeout")},
    {160, 161, harmless("memory channel notice")},
    {171, 171, reset("uncorrected DRAM error")},
    {172, 172, reset("uncorrected SRAM error")},
});
// clang-format on

}  // namespace

XidInfo xid_info(std::uint64_t xid) {
  const auto* const range = std::ranges::lower_bound(xid_ranges, xid, {}, &XidRange::last);
  return range != xid_ranges.end() && range->first <= xid ? range->info
                                                          : suspect("not known to gwatt");
}

std::string xid_title(std::uint64_t xid) {
  return (xid == xid_unavailable ? "" : "Xid " + std::to_string(xid) + ", ")
      .append(xid_info(xid).name);
}

bool XidBurst::begins(double time) {
  constexpr double max_pause_seconds = 5, max_burst_seconds = 180;
  const bool is_new = !began_at_ || std::abs(time - last_at_) > max_pause_seconds ||
                      time - *began_at_ > max_burst_seconds;
  if (is_new) began_at_ = time;
  last_at_ = time;
  return is_new;
}

}  // namespace gwatt::health
