// The source for AMD and Intel GPUs, which reads the files of their kernel drivers.
#pragma once

#include <memory>
#include <vector>

#include "lib/sources/drm/card.hpp"
#include "lib/sources/drm/process_lister.hpp"
#include "lib/sources/drm/sensor_files.hpp"
#include "lib/sources/rescan_timer.hpp"
#include "lib/sources/sleep_policy.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

class DrmSource : public Source {
 public:
  DrmSource(const SystemRoot& root, std::function<std::string()> find_probe)
      : root_(root), helper_{std::move(find_probe)}, processes_(root) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  struct CardState {
    PciDevice pci;
    std::unique_ptr<drm::SensorFiles> files;
    std::unique_ptr<drm::DrmCard> card;
    Gpu identity;
    std::vector<std::string> nodes;  ///< These are the card's names in /dev/dri.
    bool was_read = false;           ///< True if the card was wanted and awake in this sample.
    bool gone = false;
    os::Instant confirmed_at;
    bool can_sleep = false;
    SleepPolicy sleep_policy;
  };

  void rediscover(os::Instant now);
  bool is_gone(CardState& state, const Value& runtime_status, os::Instant now) const;
  Gpu read(CardState& state, const Query& query, os::Instant now);

  SystemRoot root_;
  drm::FileHelper helper_;
  RescanTimer rescan_;
  /// The cards are sorted by PCI address, followed by those that appeared later. None is ever
  /// removed.
  std::vector<CardState> cards_;
  drm::ProcessLister processes_;
};

}  // namespace gwatt
