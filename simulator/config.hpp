// Parses GWATT_SIM, which chooses the simulated machine, its load and its faults.
#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "claims.hpp"
#include "curve.hpp"
#include "machines.hpp"
#include "work_kinds.hpp"

namespace gwatt::sim {

inline constexpr unsigned max_gpus = 64;

/// The GPUs that a fault affects.
struct FaultTargets {
  bool all = false;
  std::optional<unsigned> one;

  [[nodiscard]] bool include(unsigned gpu) const { return all || one == gpu; }
};

/// What can be wrong with a GPU that still answers.
enum class Defect : std::uint8_t {
  ecc,
  remap_pending,
  remap_failure,
  repair_pending,
  repair_failure,
  sram,
  retired_pages,
  nvlink_down,
  nvlink_errors,
  fabric_unhealthy,
  fabric_limited,
  fabric_pending,
  pcie_fatal,
  pcie_narrow,
  pcie_replays,
  hot,
  power_brake,
  power_spike,
  prohibited,
  exclusive,
};
inline constexpr auto defect_names = std::to_array<std::string_view>({"ecc",
                                                                      "remap_pending",
                                                                      "remap_failure",
                                                                      "repair_pending",
                                                                      "repair_failure",
                                                                      "sram",
                                                                      "retired_pages",
                                                                      "nvlink_down",
                                                                      "nvlink_errors",
                                                                      "fabric_unhealthy",
                                                                      "fabric_limited",
                                                                      "fabric_pending",
                                                                      "pcie_fatal",
                                                                      "pcie_narrow",
                                                                      "pcie_replays",
                                                                      "hot",
                                                                      "power_brake",
                                                                      "power_spike",
                                                                      "prohibited",
                                                                      "exclusive"});

struct Faults {
  FaultTargets lost, hang, crash, denied;
  unsigned lost_status = 15;
  unsigned denied_status = 4;
  /// These GPUs have the Xid, the recovery action and the defects.
  FaultTargets on{false, 0};
  unsigned xid = 0, xid_repeats = 1, recovery_action = 0;
  std::bitset<defect_names.size()> defects;
  unsigned init_status = 0;
  std::string only_in;
};

/// GWATT_SIM, as docs/reference/simulator.md describes it.
struct Config {
  Machine machine;
  std::string driver;
  std::optional<unsigned> processes;
  std::vector<unsigned> real_pids;
  std::string claims_file;
  std::optional<unsigned> steady_load;  ///< The load is in percent.
  bool load_follows_claims = false;
  std::shared_ptr<ClaimedLoad> claimed_load;  ///< This is null unless `load_follows_claims` is set.
  WorkKind work = work_kinds.front();
  std::optional<Curve> curve;  ///< A curve takes the place of `work`.
  double step_noise = 0.02;    ///< This is the standard deviation, as a share of a step's time.
  double heat_drift = 0;       ///< The work's power swings by this share to either side.
  double switch_delay = 0.05;  ///< A new setting acts after this many seconds.
  std::optional<double> frozen_at;
  bool costs = true;
  bool serial = false;
  std::string call_log;

  Faults faults;
  std::string faults_file, while_file, block_file;
  double after = 0;
  std::optional<double> duration;

  bool growing_lists = false;
  std::optional<unsigned> charged_pid;
  bool module_only = false;
  bool has_cuda = true;
  bool reports_clock_setting = true;
  bool unprivileged = false;
  bool unified_memory_answers = false;

  [[nodiscard]] bool has_mig(unsigned gpu) const {
    return machine.usage == Usage::partitioned && gpu == 0;
  }
};

/// Throws std::invalid_argument, naming the mistake and what is allowed.
Config parse_config(std::string_view text);

/// Returns the faults that the file names now. A missing file has none. Throws as `parse_config`
/// does.
Faults read_faults(const std::string& path);

/// Returns whether this library has the symbols of an early 535 driver.
bool is_early_535_library();

}  // namespace gwatt::sim
