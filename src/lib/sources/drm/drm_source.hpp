#pragma once

#include <memory>
#include <vector>

#include "lib/sources/drm/card.hpp"
#include "lib/sources/drm/process_lister.hpp"
#include "lib/sources/drm/sensor_files.hpp"
#include "lib/sources/rescan.hpp"
#include "lib/sources/sleep_policy.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

/// AMD and Intel GPUs, through the files of their kernel drivers.
class DrmSource : public Source {
 public:
  DrmSource(const SystemRoot& root, std::function<std::string()> find_probe)
      : root_(root), helper_{std::move(find_probe)}, processes_(root) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  struct Slot {
    PciDevice pci;
    std::unique_ptr<drm::SensorFiles> files;
    std::unique_ptr<drm::Card> card;
    Gpu identity;
    std::vector<std::string> nodes;  ///< Its names in /dev/dri.
    bool was_read = false;           ///< In this sample: it was wanted, and awake.
    bool gone = false;
    os::Instant confirmed_at;
    bool can_sleep = false;
    SleepPolicy sleep_policy;
  };

  void rediscover(os::Instant now);
  bool is_gone(Slot& slot, const Value& runtime_status, os::Instant now) const;
  Gpu read(Slot& slot, const Query& query, os::Instant now);

  SystemRoot root_;
  drm::FileHelper helper_;
  Rescan rescan_;
  std::vector<Slot> slots_;  ///< By PCI address; then those that came later. None ever leaves.
  drm::ProcessLister processes_;
};

}  // namespace gwatt
