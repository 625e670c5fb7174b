#pragma once

#include <compare>
#include <set>

#include "fleet/cluster/subject.hpp"

namespace gwatt::fleet {

/// A GPU as one scrape target has it.
struct Address {
  std::string instance;
  int gpu = 0;
  std::string uuid;

  auto operator<=>(const Address&) const = default;
};

/// Absent for a series that is of no GPU.
std::optional<Address> address_of(const Series& series);

/// What one set of a payer's counters has gained within the window.
struct Stay {
  Address address;                  ///< The newest.
  std::set<Address> all_addresses;  ///< A target may be renamed, or scraped in two ways.
  std::string user;
  double since = 0;  ///< When the counters were 0.
  analysis::Period period;
  Usage used;
  double doubt = 0;  ///< Joules by which it may be off, beside the sensor's error.
  bool has_gap = false;
  bool is_running = false;  ///< At the end of the window, and not only at its last scrape.

  [[nodiscard]] double joules() const {
    return used.energy.value_or(0) + used.idle_energy.value_or(0);
  }
  [[nodiscard]] double measured_seconds() const {
    return used.held.value_or(0) - used.unmeasured.value_or(0);
  }
  [[nodiscard]] double mean_power() const {
    return measured_seconds() > 0 ? joules() / measured_seconds() : 0;
  }
};

/// By their beginnings. Throws Error if a pod's name is in several namespaces.
std::vector<Stay> find_stays(Prometheus& server, const Subject& subject);

/// Matchers that together take these targets, each short enough for a query.
std::vector<std::string> among_instances(const std::set<Address>& addresses);

}  // namespace gwatt::fleet
