#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "monitor/settings.hpp"
#include "owners/owners.hpp"
#include "sources/source.hpp"

namespace gwatt {

/// Reads a live machine through all its sources. For one thread at a time.
class Monitor {
 public:
  /// Throws Error if the settings name something that is not there.
  explicit Monitor(const Settings& settings);

  /// Fields that are rates are `pending` in the first sample.
  Snapshot sample(const Query& query);

  /// Starts the driver and takes the first sample of each rate, so that the next `sample` of this
  /// query is complete and quick. Takes 0.1 s if the query has a rate.
  void warm_up(Query query);

 private:
  bool demo_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::optional<Owners> owners_;
  std::vector<XidEvent> early_events_;  ///< From the warm-up, for the next sample.
};

}  // namespace gwatt
